"""CDC's conversion table, which says where each new ICD-10-CM code used to be coded."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from icdesk.db.codesets.codes import System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.extract import visible
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.files.members import Member, read_members
from icdesk.engine.files.tables import NoHeaderError, Table, TableRow, read_table

_COLUMNS = {
    "current code": (
        "Current code assignment",
        "current code",
        "Current code(s) assignment",
        "current codes",
        "new code",
        "new codes",
    ),
    "previous code": (
        "Previous Code(s) Assignment",
        "previous code",
        "Previous code assignment",
        "previous codes",
        "old code",
        "old codes",
    ),
}
_SUFFIXES = (".xlsx", ".csv", ".tsv", ".txt")
_CODE = r"[A-Z](?:\d[0-9A-Z]|[A-Z]\d)\.?[0-9A-Z]{0,4}"
# The cells are prose: "H02.101-H02.106; H02.109", "K31.89 and a code from R11-", "H02.101-106".
_UP_TO = r"-? ?[-\u2010-\u2014] ?|-? (?:TO|THROUGH|THRU) "
_RANGE = re.compile(rf"\b({_CODE})(?:(?:{_UP_TO})({_CODE}|\.?\d{{1,3}}[A-Z]?\b))?")
_AFTER_EVERY_CODE = "~"


@dataclass(frozen=True)
class Conversions:
    file: str
    previous: Mapping[str, Sequence[tuple[str, str]]]
    """For each code, the first and last code or category of each range that it came from."""

    def predecessors(self, code: str, old: Sequence[str]) -> set[str]:
        """Which of the sorted old codes this one came from, through any releases between."""
        found: set[str] = set()
        seen, waiting = {code}, [code]
        while waiting:
            for first, last in self.previous.get(waiting.pop(), ()):
                if direct := _between(old, first, last):
                    found.update(direct)
                else:
                    later = set(_between(self._added, first, last)) - seen
                    seen |= later
                    waiting += later
        return found

    @cached_property
    def _added(self) -> list[str]:
        return sorted(self.previous)


def _between(codes: Sequence[str], first: str, last: str) -> Sequence[str]:
    return codes[bisect_left(codes, first) : bisect_left(codes, last + _AFTER_EVERY_CODE)]


def read_conversions(path: Path, encoding: str | None = None) -> Conversions:
    member, table = _find_table(path, encoding)
    previous: dict[str, list[tuple[str, str]]] = {}
    for row in table.rows:
        code = _code(row["current code"])
        if not re.fullmatch(_CODE, code):
            raise IcdeskError(
                f"{row.place}: {row['current code'][:40]!r} is not an ICD-10-CM code. Mend the row."
            )
        previous.setdefault(code, []).extend(_ranges(row))
    return Conversions(member.name, previous)


def _find_table(path: Path, encoding: str | None) -> tuple[Member, Table]:
    """CMS's zip holds the table twice, as a workbook and as text, and may hold a manual."""
    members = read_members(path)
    if len(members) == 1:
        return members[0], read_table(members[0], _COLUMNS, _COLUMNS, encoding=encoding)
    tables = []
    for member in members:
        if member.name.lower().endswith(_SUFFIXES):
            with suppress(NoHeaderError):
                tables.append((member, read_table(member, _COLUMNS, _COLUMNS, encoding=encoding)))
    tables = [pair for pair in tables if pair[0].is_office_document] or tables
    if len(tables) != 1:
        raise IcdeskError(
            f"{path} holds {len(tables) or 'no'} conversion tables. "
            "Unpack it and name the table itself."
        )
    return tables[0]


def _ranges(row: TableRow) -> list[tuple[str, str]]:
    cell = visible(row["previous code"]).upper()
    found = [(_code(first), _end(_code(first), last)) for first, last in _RANGE.findall(cell)]
    if any(first > last + _AFTER_EVERY_CODE for first, last in found):
        raise IcdeskError(f"{row.place}: a range in {cell[:40]!r} runs backwards. Mend the row.")
    if not found and cell not in ("", "NONE"):
        raise IcdeskError(
            f"{row.place}: {row['previous code'][:40]!r} names no ICD-10-CM code. "
            "Give codes, or None."
        )
    return found


def _end(first: str, last: str) -> str:
    """The end of a range may give only the characters that differ from its start."""
    if last[:1].isalpha():
        return _code(last)
    if last.startswith("."):
        return first[:3] + last
    return first[: len(first) - len(last)] + last


def _code(text: str) -> str:
    return canonical(System.ICD10CM, text)
