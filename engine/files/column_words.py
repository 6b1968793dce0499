"""What headers and cells say about a row. The words themselves are in `column_words.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from icdesk.engine.files.cell_artifacts import filled, whole

Subject = Literal["codes", "maps", "notes", "evidence"]
HeaderKind = Literal["titles", "numbers", "codes", "details"]

# Only this much of a header or cell is compared, so that a note costs no more than a word.
_COMPARED = 200
_PLACEHOLDERS = frozenset(
    ["", "-", "--", "\u2013", "\u2014", ".", "none", "null", "n/a", "n.a.", "nan", "<na>"]
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)")
_ACCENTS = re.compile(r"[\u0300-\u036f'\u2019]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")
_YEAR = re.compile(r"(?<!\d)(?:19|[2-9]\d)\d\d")


def header_key(header: str) -> str:
    """A header without case, accents, spaces and punctuation, for comparing."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", header[:_COMPARED])).casefold()


def truth(cell: str) -> bool | None:
    """What a cell says in yes or no, true or false, 1 or 0, or by a tick. None if neither."""
    return _truths().get(whole(cell.strip()).casefold())


def is_in_force(cell: str) -> bool:
    """Whether a cell says that its row stands as it is: "yes", "active", "approved"."""
    return truth(cell) is True or header_key(cell) in _keys("in_force")


def is_withdrawn(cell: str) -> bool:
    """Whether a cell is a word such as "retired" or "inactive"."""
    withdrawing = (marker for marker in _markers("codes") if marker.meaning == "withdrawn")
    return any(header_key(cell) in marker.cells for marker in withdrawing)


def marks_row(subject: Subject, cell: str) -> str:
    """What a cell's own words mark its row as, under any header: "rejected", "do not use"."""
    return "" if is_blank(cell) else _cell_test(subject).of(cell.strip())


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or only says that it is."""
    return filled(cell).strip().casefold() in _PLACEHOLDERS


def is_header_of(kind: HeaderKind, header: str) -> bool:
    return _has_words(header, _keys(kind))


@dataclass(frozen=True, slots=True)
class Marker:
    """One way of marking rows. The fields are explained in `column_words.toml`."""

    meaning: str
    if_set: frozenset[str]
    if_unset: frozenset[str]
    if_other: frozenset[str]
    if_no: frozenset[str]
    if_many: frozenset[str]
    if_past: frozenset[str]
    cells: frozenset[str]
    openings: tuple[str, ...]


class MarkTest:
    """Tells which cells of one column mark their row, and as what."""

    def __init__(self, subject: Subject, header: str) -> None:
        markers = _markers(subject)
        is_title = is_header_of("titles", header)
        is_detail = is_title or is_header_of("details", header)
        self._by_cell = () if is_title else markers
        self._if_set = self._if_unset = self._if_other = self._if_many = self._if_past = ""
        self._if_no = next((m.meaning for m in markers if _has_words(header, m.if_no)), "")
        for marker in markers:
            if _has_words(header, marker.if_past):
                self._if_past = marker.meaning
            elif _has_words(header, marker.if_set):
                self._if_set = marker.meaning
            elif _has_words(header, marker.if_many):
                self._if_many = marker.meaning
            elif _has_words(header, marker.if_other) and not is_detail:
                self._if_other = marker.meaning
            elif _has_words(header, marker.if_unset) and not is_detail:
                self._if_unset = marker.meaning

    @property
    def of_blank(self) -> str:
        """What an empty cell means beside filled ones, as under "approved". Mostly nothing."""
        return "" if self._if_past or self._if_set or self._if_other else self._if_unset

    def of(self, cell: str) -> str:
        """What a filled cell marks its row as, or ""."""
        if self._if_no and truth(cell) is False:
            return self._if_no
        return self._by_words(cell) or self._by_header(cell)

    def _by_words(self, cell: str) -> str:
        if not cell[0].isdigit():
            words = _words(cell)
            key, phrase = "".join(words), " ".join(words) + " "
            for marker in self._by_cell:
                if key in marker.cells or phrase.startswith(marker.openings):
                    return marker.meaning
        return ""

    def _by_header(self, cell: str) -> str:
        if self._if_past:
            year = _YEAR.search(cell)
            return "" if year and int(year[0]) > date.today().year else self._if_past
        if self._if_set:
            is_unset = truth(cell) is False or (truth(cell) is None and is_in_force(cell))
            return "" if is_unset else self._if_set
        if self._if_many:
            return "" if whole(cell) in ("0", "1") else self._if_many
        if self._if_unset and _DATE.match(cell):
            return ""
        meaning = self._if_other or self._if_unset
        return meaning if meaning and not is_in_force(cell) else ""


def _words(text: str) -> list[str]:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text[:_COMPARED]))
    return _NOT_LETTERS.sub(" ", _WORD_START.sub(" ", plain)).casefold().split()


def _has_words(header: str, keys: frozenset[str]) -> bool:
    """Whether up to three words in a row spell a key, as in "NoMapFlag" and "ISACTIVE"."""
    words = _words(header)
    runs = ("".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3))
    return any(run in keys or run.removeprefix("is") in keys for run in runs)


@cache
def _cell_test(subject: Subject) -> MarkTest:
    return MarkTest(subject, "")


@cache
def _vocabulary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("column_words.toml").read_text("utf-8"))


def _folded(phrases: Iterable[str]) -> frozenset[str]:
    return frozenset(map(header_key, phrases))


@cache
def _keys(name: str) -> frozenset[str]:
    return _folded(_vocabulary()[name])


@cache
def _truths() -> dict[str, bool]:
    words = _vocabulary()
    return dict.fromkeys(words["true"] + words["ticks"], True) | dict.fromkeys(
        words["false"], False
    )


@cache
def _markers(subject: Subject) -> tuple[Marker, ...]:
    lists = ("if_set", "if_unset", "if_other", "if_no", "if_many", "if_past", "cells")
    return tuple(
        Marker(
            meaning=marker["meaning"],
            openings=tuple(" ".join(_words(text)) + " " for text in marker.get("openings", ())),
            **{name: _folded(marker.get(name, ())) for name in lists},
        )
        for marker in _vocabulary()["marker"]
        if subject in marker["tables"]
    )
