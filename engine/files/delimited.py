"""Delimited text as numbered lines of cells, before any header is known."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import MAX_FILE_BYTES

SEPARATORS = ",\t;|"
LINE_BREAK = re.compile(r"\r\n?|\n")
MAX_COLUMNS = 16_384
MAX_LINES = 5_000_000
MAX_TEXT_CELLS = 50_000_000
MAX_STREAMED_CELL = 20_000_000
MAX_STREAMED_LINE = 50_000_000
# Far above the columns of a table, because a quoted note may hold separators of its own.
MAX_SEPARATORS_IN_A_LINE = 1_000_000

LINE_WITH_END = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    cells: list[str]
    numeric: frozenset[int] = frozenset()
    """The columns that a worksheet holds as numbers or dates."""
    struck_out: frozenset[int] = frozenset()
    """The columns whose text a worksheet shows with a line through it."""
    is_hidden: bool = False

    @property
    def last_number(self) -> int:
        """In a text, where a quoted cell may hold line breaks."""
        return self.number + len(LINE_BREAK.findall(" ".join(self.cells)))


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    is_quoted: bool
    """False if a quote is a character like any other."""


def check_size(name: str, text: str) -> None:
    """Refuse a text whose lines and cells would not fit in memory, before any of them is made."""
    if (
        max(map(text.count, "\r\n")) > MAX_LINES
        or sum(map(text.count, SEPARATORS)) > MAX_TEXT_CELLS
    ):
        raise IcdeskError(
            f"{name} has over {MAX_LINES:,} lines or {MAX_TEXT_CELLS:,} cells. Split it."
        )
    for found in LINE_WITH_END.finditer(text):
        if found.end() - found.start() > MAX_SEPARATORS_IN_A_LINE:
            _check_line(
                name, text[found.start() : min(found.end(), found.start() + MAX_STREAMED_LINE)]
            )


def _check_line(name: str, line: str) -> None:
    if len(line) >= MAX_STREAMED_LINE:
        excess = f"{MAX_STREAMED_LINE:,} characters or more"
    elif max(map(line.count, SEPARATORS)) > MAX_SEPARATORS_IN_A_LINE:
        excess = f"over {MAX_SEPARATORS_IN_A_LINE:,} separators"
    else:
        return
    raise IcdeskError(f"{name} has a line of {excess}. Save it with one record on each line.")


def split_text(text: str, separator: str, *, quoted: bool = True) -> Iterator[Line]:
    """The lines of a delimited text that are not blank."""
    # A cell may hold a whole clinical note.
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(
        # A StringIO would copy the text, at four bytes a character.
        (found[0] for found in LINE_WITH_END.finditer(text)),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    number = 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield Line(number, cells)
        number = reader.line_num + 1


def bounded_lines(name: str, file: IO[str]) -> Iterator[str]:
    """A file's lines, without ever reading an endless one into memory."""
    while line := file.readline(MAX_STREAMED_LINE):
        if len(line) == MAX_STREAMED_LINE:
            _check_line(name, line)
        yield line


def stream_lines(
    name: str,
    text: Iterable[str],
    separator: str,
    *,
    first: int,
    is_padded: bool,
    quoted: bool = True,
) -> Iterator[Line]:
    """The lines that are not blank, numbered from `first`, without holding the whole text."""
    # A quote that is never closed must not pull gigabytes into one cell.
    csv.field_size_limit(MAX_STREAMED_CELL)
    reader = csv.reader(
        _checked(name, text),
        delimiter=separator,
        skipinitialspace=is_padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    number = first
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Line(number, cells)
            number = first + reader.line_num
    except csv.Error as error:
        raise IcdeskError(
            f"{name}, line {number}: a quoted cell does not end with a quote, or a cell has over "
            f"{MAX_STREAMED_CELL:,} characters. Mend the line or, if the file is cut short, "
            "get it again."
        ) from error


def _checked(name: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if len(line) > MAX_SEPARATORS_IN_A_LINE:
            _check_line(name, line)
        yield line
