"""WHO's simple tabulation of ICD-11, as text or as a workbook."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from icdesk.db.codesets.codes import ENGLISH, UNKNOWN_LANGUAGE, Kind, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code, stems
from icdesk.engine.codesets.extract import Extract, ListedCode, cell_text, chapter_value
from icdesk.engine.codesets.systems import profile
from icdesk.engine.files.columns import ColumnRules
from icdesk.engine.files.members import Member
from icdesk.engine.files.tables import NoHeaderError, Table, TableRow, read_table

SYSTEM = System.ICD11

_COLUMNS = {
    "code": ["Code", "icd11Code"],
    "title": ["Title", "icd11Title", "TitleEN"],
    "kind": ["ClassKind", "11ClassKind"],
    "chapter": ["ChapterNo", "ChapterNumber", "Chapter", "icd11Chapter"],
}
_DASHES = re.compile(r"(?:[-\u2013]\s)*")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LANGUAGE_IN_NAME = re.compile(r"mms-([a-z]{2})(?![a-z])[^/]*$")
_VERSION = re.compile(rf"(\d{{4}})\W({'|'.join(_MONTHS)})", re.IGNORECASE)


def read_tabulation(
    member: Member, encoding: str | None, ignored: Collection[str] = ()
) -> Extract | None:
    """None if the file is some other table."""
    try:
        table = read_table(member, _COLUMNS, required=_COLUMNS, encoding=encoding, ignored=ignored)
    except NoHeaderError:
        return None
    account = table.account(ColumnRules("codes"))
    ancestors = _ancestors(table.rows)
    values = _values(table.rows, ancestors)
    entries = []
    for place, row in enumerate(table.rows):
        if place in values:
            parent = values.get(ancestors[place][-1]) if ancestors[place] else None
            title = cell_text(row.place, row["title"][2 * _depth(row) :])
            entries.append(ListedCode(values[place], title, parent, _kind(row), place=row.place))
    _refuse_reordered_rows(entries)
    return Extract(
        tuple(entries),
        release=_release(table),
        language=_language(member, table),
        warnings=tuple(account.warnings()),
        summary=tuple(account.lines()),
    )


def _refuse_reordered_rows(entries: Sequence[ListedCode]) -> None:
    """Only the order of the rows tells the tree, so a sorted sheet gives a wrong one."""
    codes = {entry.value for entry in entries if entry.kind is Kind.CODE}
    for entry in entries:
        if entry.kind is Kind.CODE:
            stem = next((s for s in stems(SYSTEM, entry.value) if s in codes), None)
            if entry.parent is None or stem != (entry.parent if entry.parent in codes else None):
                raise IcdeskError(
                    f"{entry.place}: {entry.value} does not follow its parent. The rows were "
                    "sorted or filtered, or lost their dashes: use WHO's file as downloaded."
                )


def _release(table: Table) -> str:
    version = _VERSION.search(" ".join(table.header))
    return f"{version[1]}-{_MONTHS.index(version[2].casefold().title()) + 1:02}" if version else ""


def _language(member: Member, table: Table) -> str:
    """WHO ends the file's name with it. A translation has the English titles in TitleEN."""
    headers = {header.casefold() for header in table.header}
    if "titleen" in headers and headers.isdisjoint(["title", "icd11title"]):
        return ENGLISH
    stated = _LANGUAGE_IN_NAME.search(member.name.casefold())
    return stated[1] if stated else UNKNOWN_LANGUAGE


def _depth(row: TableRow) -> int:
    dashes = _DASHES.match(row["title"])
    return len(dashes[0]) // 2 if dashes else 0


def _kind(row: TableRow) -> Kind:
    kind = row["kind"].casefold()
    if kind in ("chapter", "block"):
        return Kind(kind)
    if "code" in row.numeric or not is_code(SYSTEM, row["code"]) or not row["title"]:
        raise IcdeskError(
            f"{row.place} lacks an ICD-11 code or its title (the code reads {row['code'][:40]!r}). "
            "Use WHO's file as downloaded: a spreadsheet reads codes such as 1E50 as numbers."
        )
    return Kind.EXTENSION if profile(SYSTEM).is_extension(row["code"]) else Kind.CODE


def _ancestors(rows: Sequence[TableRow]) -> list[tuple[int, ...]]:
    """For each row, the places of the rows above it, outermost first."""
    ancestors = []
    open_rows: list[tuple[int, int]] = []
    for place, row in enumerate(rows):
        depth = _depth(row)
        open_rows = [
            (outer, outer_depth)
            for outer, outer_depth in open_rows
            if outer_depth < depth and rows[outer]["chapter"] == row["chapter"]
        ]
        ancestors.append(tuple(outer for outer, _ in open_rows))
        open_rows.append((place, depth))
    return ancestors


def _values(rows: Sequence[TableRow], ancestors: Sequence[tuple[int, ...]]) -> dict[int, str]:
    """A block has no code: it is named by the range of those in it, or left out if it has none."""
    values: dict[int, str] = {}
    ranges: dict[int, tuple[str, str]] = {}
    for place, row in enumerate(rows):
        kind = _kind(row)
        if kind is Kind.CHAPTER:
            values[place] = chapter_value(row["chapter"].lstrip("0"))
        elif kind is not Kind.BLOCK:
            values[place] = row["code"]
            category = row["code"].partition(".")[0]
            for outer in ancestors[place]:
                ranges[outer] = (ranges.get(outer, (category,))[0], category)
    seen: Counter[str] = Counter()
    for place in sorted(ranges.keys() - values.keys()):
        block = "-".join(ranges[place])
        seen[block] += 1
        values[place] = block if seen[block] == 1 else f"{block}/{seen[block]}"
    return values
