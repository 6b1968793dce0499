"""Which columns of a map file were read, and whether the others may be left unread."""

from dataclasses import replace

from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.lookup import CodeLookup
from icdesk.engine.crosswalks.formats.map_file import STRUCK_OUT, MapFile
from icdesk.engine.crosswalks.formats.parsed_map import ParsedMap
from icdesk.engine.files.columns import Account, ColumnRules, UnreadColumnsError
from icdesk.engine.files.text import DecodedText

_ROLE_OPTION = "--column ROLE=C (such as and=C, or=C, approved=C, active=C)"


def column_account(
    file: MapFile, parsed: ParsedMap, sources: CodeLookup, targets: CodeLookup
) -> Account:
    """Raises UnreadColumnsError if an unread column could change what a row means."""
    layout, contents = parsed.layout, file.contents
    if file.columns.named and not (layout and layout.takes_roles):
        raise IcdeskError(
            f"{file.member.name} is in the format {parsed.format}, whose columns have fixed "
            "meanings. Leave out --column."
        )
    encoding = contents.assumed_encoding if isinstance(contents, DecodedText) else ""
    if layout is None:
        return Account(file.member.name, (), encoding=encoding)
    rules = ColumnRules(
        "maps",
        is_code=lambda word: targets.resembles_code(word) or sources.resembles_code(word),
        displayable=layout.displayable,
        options=_ROLE_OPTION if layout.takes_roles else "",
    )
    try:
        account = layout.table.account(rules, layout.unused)
    except UnreadColumnsError as refusal:
        raise UnreadColumnsError(f"{refusal}\n{layout.advice}".rstrip(), refusal.columns) from None
    left_out = {row.line for row in layout.table.rows if row["withdrawn"] == STRUCK_OUT}
    struck_out = tuple(line for line in account.struck_out if line not in left_out)
    return replace(account, encoding=encoding, struck_out=struck_out)
