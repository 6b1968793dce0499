"""The titles of a set's codes, and the Excludes1 notes that forbid two of them together."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from icdesk.db.codesets import code_sets, exclusions
from icdesk.db.codesets.codes import Code, CodeSet
from icdesk.db.store import Store
from icdesk.engine.charts.review.chart import CodeKey

_CODE = r"([A-Z]\d[0-9A-Z](?:\.[0-9A-Z]+)?)[-. ]*"
_REFERENCE = re.compile(rf"{_CODE}(?:-\s*{_CODE})?(?:with (\.[0-9A-Z]+)-?)?")
_BRACKETED = re.compile(r"\(([^()]*)\)")


@dataclass(frozen=True, slots=True)
class Excluded:
    """A run of codes with their descendants."""

    first: str
    last: str
    ending: str
    """What must follow the category, as in "E08-E13 with .52"."""
    note: str

    def among(self, ordered: list[str]) -> Iterator[str]:
        for code in ordered[bisect_left(ordered, self.first) :]:
            if code[: len(self.last)] > self.last:
                return
            if code[3:].startswith(self.ending):
                yield code


@dataclass(frozen=True, slots=True)
class Conflict:
    code: CodeKey
    other: CodeKey
    note: str


def excluded_by(note: str) -> Iterator[Excluded]:
    """A list with a condition that is not understood ("with 5th character 9") gives nothing."""
    for listed in _BRACKETED.findall(note):
        parts = {part: _REFERENCE.fullmatch(part.strip()) for part in listed.split(",")}
        if not any("with" in part for part, found in parts.items() if not found):
            for found in filter(None, parts.values()):
                yield Excluded(found[1], found[2] or found[1], found[3] or "", note)


class CodeBook:
    """The codes of an annotation set. Code sets never change, so each is read once."""

    def __init__(self, store: Store, by_system: Mapping[str, CodeSet]) -> None:
        self._store = store
        self.code_sets = by_system
        self.code = cache(self._code)
        self._parsed = cache(lambda note: tuple(excluded_by(note)))
        self._exclusions = cache(self._read_exclusions)

    def conflicts(self, keys: Iterable[CodeKey]) -> list[Conflict]:
        """Each pair once."""
        ordered = sorted(set(keys))
        values = {system: [c for s, c in ordered if s == system] for system in self.code_sets}
        found: dict[frozenset[CodeKey], Conflict] = {}
        for key in ordered:
            for excluded in self._exclusions(key):
                for value in excluded.among(values[key[0]]):
                    if (other := (key[0], value)) != key:
                        pair = frozenset([key, other])
                        found.setdefault(pair, Conflict(key, other, excluded.note))
        return list(found.values())

    def _code(self, key: CodeKey) -> Code | None:
        code_set = self.code_sets.get(key[0])
        return code_sets.get(self._store, code_set, key[1]) if code_set else None

    def _read_exclusions(self, key: CodeKey) -> tuple[Excluded, ...]:
        code_set = self.code_sets.get(key[0])
        notes = exclusions.excludes1(self._store, code_set, key[1]) if code_set else []
        return tuple(excluded for note in notes for excluded in self._parsed(note))
