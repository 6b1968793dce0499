"""A table of translated titles or a site's synonyms, for the codes of a stored set."""

from collections.abc import Sequence
from dataclasses import dataclass

from icdesk.db.codesets.codes import Classification, Kind, System
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_title
from icdesk.engine.codesets.extract import cell_text, visible
from icdesk.engine.codesets.formats.retired import without_retired
from icdesk.engine.codesets.formats.user_table import CodeColumns, dagger_code, listed_code
from icdesk.engine.codesets.formats.user_table_headers import (
    LANGUAGE,
    TERM,
    headers,
    other_systems_headers,
)
from icdesk.engine.codesets.lookup import CodeLookup, refuse_damaged
from icdesk.engine.codesets.systems import profile
from icdesk.engine.files.column_words import is_blank
from icdesk.engine.files.columns import ColumnRules
from icdesk.engine.files.listing import on_one_line
from icdesk.engine.files.members import Member
from icdesk.engine.files.tables import TableRow, read_table
from icdesk.engine.text.language_names import language_name, language_tag, own_name

# A translation is often made from `codes export`, and keeps that file's other columns.
_UNUSED_ROLES = ("parent", "count", "chapter", "billable")


@dataclass(frozen=True, slots=True)
class TermTable:
    terms: tuple[tuple[str, str], ...]
    """Each term's code, in its stored spelling, and its text."""
    language: str | None
    """As the user or the table's own column states it."""
    lacking: tuple[str, ...]
    """The code of each row that was left out because the set lacks it."""
    untitled: int
    summary: tuple[str, ...]
    warnings: tuple[str, ...]


def read_term_table(
    member: Member,
    content: Classification,
    columns: CodeColumns,
    language: str | None,
    encoding: str | None,
) -> TermTable:
    system, lookup = content.system, CodeLookup(content)
    wanted = _headers(system, columns, language)
    table = read_table(
        member, wanted, ("code", "title"), columns.named, encoding, ignored=columns.ignored
    )
    in_use = without_retired(member.name, table)
    # Beside a column of synonyms or translations, the titles are the code set's own.
    text_role, unused = ("term", ["title"]) if "term" in table.roles else ("title", [])
    account = table.account(_column_rules(lookup), [*unused, *in_use.unread])
    rows = [row for row in in_use.rows if not is_blank(row[text_role])]
    if not rows:
        raise IcdeskError(f"No row of {member.name} has a {text_role}. Check its columns.")
    headings = {code.value for code in content.codes if code.kind is not Kind.CODE}
    terms, lacking = [], []
    for row in rows:
        text = cell_text(row.place, check_title(row[text_role], row.place))
        code = _code(row, lookup)
        if stored := code if code in headings else lookup.find(code):
            terms.append((stored, text))
        else:
            lacking.append(code[:40])
    written = [(row.place, visible(row["code"])) for row in in_use.rows]
    titled = {(row["code"], row["title"]) for row in in_use.rows}
    refuse_damaged(member.name, lookup.damaged(written, titled))
    return TermTable(
        tuple((code, text) for code, text in terms if text),
        _one_language(member, rows, language),
        tuple(lacking),
        len(in_use.rows) - len(rows),
        tuple(account.lines()),
        (*account.warnings(), *in_use.warnings),
    )


def _headers(
    system: System, columns: CodeColumns, language: str | None
) -> dict[str, tuple[str, ...]]:
    wanted = {role: names for role, names in headers(system).items() if role not in _UNUSED_ROLES}
    terms: tuple[str, ...] = TERM
    if language:
        # Such as title_es, Spanish and "Spanish title".
        marks = (language, language_name(language), own_name(language))
        marked = [(mark, title) for mark in marks for title in wanted["title"]]
        terms = (*(f"{t} {m}" for m, t in marked), *(f"{m} {t}" for m, t in marked), *marks, *TERM)
    wanted["title"] += terms
    return wanted | {"language": LANGUAGE} | ({} if columns.title else {"term": terms})


def _column_rules(lookup: CodeLookup) -> ColumnRules:
    usual = headers(lookup.system)
    harmless = other_systems_headers(lookup.system).union(*(usual[r] for r in _UNUSED_ROLES))

    def is_code(word: str) -> bool:
        # Where local codes are numbers, any column of small numbers would pass for them.
        is_local_number = profile(lookup.system).is_local and word.isdigit()
        return not is_local_number and lookup.resembles_code(word)

    return ColumnRules("codes", is_code, harmless, "--code-column or --title-column")


def _code(row: TableRow, lookup: CodeLookup) -> str:
    """The row's code without its marks. Of a dagger-asterisk pair, the dagger code."""
    written = dagger_code(row["code"], lookup.system) or row["code"]
    code = listed_code(row.with_cells(code=written), "code", lookup.system)
    if not code:
        raise IcdeskError(
            f"{row.place} has no code. Fill it in on every row, also below a merged cell."
        )
    if lookup.find(code) is None:
        if "," in written and lookup.find(written.replace(",", ".")):
            raise IcdeskError(
                f"{row.place}: a spreadsheet seems to have made the number {written} of a code. "
                "Format the column as text and paste the codes in again."
            )
        if not profile(lookup.system).is_local and lookup.holds_several(written):
            raise IcdeskError(
                f"{row.place}: {written[:40]!r} holds several codes. Give each code a row."
            )
    return code


def _one_language(member: Member, rows: Sequence[TableRow], stated: str | None) -> str | None:
    """Refuses a table whose own column gives several languages, or another than the stated one."""
    tags = {stated} if stated else set()
    for cell, place in {row["language"]: row.place for row in reversed(rows)}.items():
        try:
            tags.update([] if is_blank(cell) else [language_tag(cell)])
        except IcdeskError as error:
            raise IcdeskError(f"{place}: {error}") from None
    if len(tags) > 1:
        raise IcdeskError(
            f"The terms of {member.name} are said to be in several languages "
            f"({on_one_line(sorted(tags))}). Give each language a file of its own, "
            "or name the column of languages with --ignore-column."
        )
    return next(iter(tags), None)
