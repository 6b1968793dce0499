"""The rows of a list that say the same as the open one, and that its reviewer may decide."""

import time
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

from icdesk.db.codesets import abbreviations, code_sets
from icdesk.db.codesets.codes import ENGLISH, UNKNOWN_LANGUAGE
from icdesk.db.crosswalks import maps, queues
from icdesk.db.crosswalks.rows import Role, Row, Status
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks.review import blind
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.review.wording import wordings
from icdesk.engine.text.normalise import base_language
from icdesk.engine.text.term_reading import TermReader

_TITLES_A_QUERY = 200


@dataclass(frozen=True, slots=True)
class Duplicate:
    row: Row
    """As the reviewer may see it."""
    caution: str
    """Why it may need another entry all the same. Empty for most."""


class DuplicateFinder:
    """It reads the list's titles a few at a time, so that a screen can do so between keys."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        # In a classification, two codes with one title differ by their headings.
        self._applies = desk.map.role is Role.WORKING and profile(desk.map.source.system).is_local
        self.is_complete = not self._applies
        self._fetched: deque[tuple[int, str]] = deque()
        self._last_position = 0
        self._read = 0
        self._first: dict[int, int] = {}
        """By a wording's hash, the position of the first title that has it."""
        self._later: dict[int, list[int]] = {}

    def read_on(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.is_complete and time.monotonic() < until:
            if self._fetched:
                self._add(*self._fetched.popleft())
            else:
                self._fetched += maps.source_titles(
                    self._desk.store, self._desk.map, self._last_position, _TITLES_A_QUERY
                )
                self.is_complete = not self._fetched

    def count(self) -> int:
        """How many `find` would give. It is 0 until every title has been read."""
        desk = self._desk
        positions = self._positions(desk.row) if desk.row and self.is_complete else set()
        return len(queues.decidable(desk.store, desk.map, desk.user, positions))

    def find(self) -> list[Duplicate]:
        desk = self._desk
        row = desk.open_row()
        if not self._applies:
            raise IcdeskError("Rows are decided together only in a working map of your own list.")
        if not self.is_complete:
            raise IcdeskError(
                f"The list's titles are still being compared ({self._read:,} so far). "
                "Try again in a moment."
            )
        sources = queues.decidable(desk.store, desk.map, desk.user, self._positions(row))
        if not sources:
            raise IcdeskError("No other row that awaits your decision says the same.")
        others = (
            replace(other, state=blind.seen_by(other.state, desk.user))
            for other in maps.rows_of(desk.store, desk.map, sources)
        )
        return [Duplicate(other, self._caution(row, other)) for other in others]

    def _caution(self, row: Row, other: Row) -> str:
        state, parent = other.state, other.source.parent
        signs = [
            "flagged" if state.status is Status.FLAGGED else "",
            f"drafted as {state.entry}" if state.entry else "",
            f"rejected {', '.join(state.rejected)}" if state.rejected else "",
            f'"{state.comment}"' if state.comment else "",
        ]
        if parent != row.source.parent:
            heading = parent and code_sets.get(self._desk.store, self._desk.map.source, parent)
            signs.append(f"under {heading.title if heading else 'no heading'}")
        return "; ".join(filter(None, signs))

    def _add(self, position: int, title: str) -> None:
        self._last_position = position
        self._read += 1
        for key in self._keys(title):
            if self._first.setdefault(key, position) != position:
                self._later.setdefault(key, []).append(position)

    def _positions(self, row: Row) -> set[int]:
        shared = self._keys(row.source.title) & self._later.keys() if self._later else set()
        found = {other for key in shared for other in (self._first[key], *self._later[key])}
        return found - {row.position}

    def _keys(self, title: str) -> set[int]:
        found = wordings(title)
        readings = self._reader.readings(title) if self._reader else []
        # "MS" says the same as "ms", but as none of its several meanings.
        if len(readings) == 1 and readings[0].changes:
            found |= wordings(readings[0].text)
        return set(map(hash, found))

    @cached_property
    def _reader(self) -> TermReader | None:
        if base_language(self._desk.map.source.language) not in (ENGLISH, UNKNOWN_LANGUAGE):
            return None
        return TermReader(abbreviations.all_pairs(self._desk.store))
