"""A site's own abbreviations: importing a table of them, and removing some."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from icdesk.db.codesets import abbreviations
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.extract import cell_text, visible
from icdesk.engine.files.columns import Account, ColumnRules
from icdesk.engine.files.listing import on_one_line
from icdesk.engine.files.members import read_members
from icdesk.engine.files.tables import TableRow, read_table
from icdesk.engine.text.vocabulary_files import key_of

MAX_ROWS = 100_000
MAX_MEANINGS = 50
MAX_CHARACTERS = {"short": 100, "long": 500}

_HEADERS = {
    "short": ("short", "short form", "abbreviation", "abbreviations", "abbrev", "abbr", "acronym"),
    "long": ("long", "long form", "meaning", "expansion", "full form", "definition", "description"),
}


@dataclass(frozen=True)
class AbbreviationTable:
    pairs_by_key: dict[str, list[tuple[str, str]]]
    """Pairs of short form and meaning, in the file's order and without repeats."""
    account: Account


def read_abbreviations(
    path: Path, encoding: str | None = None, ignored: Collection[str] = ()
) -> AbbreviationTable:
    member, *others = read_members(path)
    if others:
        raise IcdeskError(f"{path} holds several files. Name the one table to import.")
    table = read_table(member, _HEADERS, _HEADERS, encoding=encoding, ignored=ignored)
    if len(table.rows) > MAX_ROWS:
        raise IcdeskError(
            f"{member.name} has {len(table.rows):,} rows, and the limit is {MAX_ROWS:,}. Split it."
        )
    pairs_by_key: dict[str, list[tuple[str, str]]] = {}
    for row in table.rows:
        short, long = _cell(row, "short"), _cell(row, "long")
        pairs = pairs_by_key.setdefault(key_of(short), [])
        if all(long.casefold() != earlier.casefold() for _, earlier in pairs):
            pairs.append((short, long))
        if len(pairs) > MAX_MEANINGS:
            raise IcdeskError(
                f"{row.place}: {short!r} has over {MAX_MEANINGS} meanings. Keep the likeliest."
            )
    return AbbreviationTable(pairs_by_key, table.account(ColumnRules("codes")))


def add(store: Store, table: AbbreviationTable) -> int:
    """Store the table, and return how many of its short forms the site had already."""
    with store.writing():
        replaced = abbreviations.all_keys(store) & table.pairs_by_key.keys()
        abbreviations.replace(store, table.pairs_by_key)
    return len(replaced)


def remove(store: Store, shorts: Sequence[str]) -> int:
    """Remove these short forms with all their meanings, and return how many there were."""
    keys = set(map(key_of, shorts))
    with store.writing():
        known = abbreviations.all_keys(store)
        if unknown := [repr(short) for short in shorts if key_of(short) not in known]:
            raise IcdeskError(
                f"The site has no abbreviation {on_one_line(unknown)}, so nothing was removed. "
                "See them with `icdesk abbreviations list`."
            )
        abbreviations.remove(store, keys)
    return len(keys)


def _cell(row: TableRow, role: str) -> str:
    if len(row[role]) > MAX_CHARACTERS[role]:
        raise IcdeskError(
            f"{row.place}: the {role} form has {len(row[role]):,} characters, and the limit is "
            f"{MAX_CHARACTERS[role]}. Shorten it."
        )
    text = cell_text(row.place, visible(row[role]))
    if not key_of(text):
        raise IcdeskError(f"{row.place} has no {role} form. Fill it in, or take out the row.")
    return text
