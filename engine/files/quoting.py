"""Whether the quotes in a delimited text enclose cells, or are part of them.

Spreadsheets quote a tab-separated cell as they do in CSV. Databases and scripts often do not, and
then a note may begin with a quoted complaint, or end with a height in inches.
"""

import re

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.delimited import LINE_BREAK, Line, split_text

_QUOTED_CELL = re.compile(r'(?:^|\t)"(?:[^\t\r\n]*|(?:[^"]++|"")*+)"(?:[\t\r]|$)', re.MULTILINE)
# What only a program that quotes would write: a quoted header, or a doubled quote inside quotes.
_QUOTED_BY_PROGRAM = re.compile(r'\A\s*"|(?:^|\t)"[^"\t\r\n]*+""', re.MULTILINE)
_OPEN_AT_LINE_END = re.compile(r'(?:^|\t)"[^"\r\n]*+[\r\n]', re.MULTILINE)
_LONGEST_ID = 64


def is_quoted(name: str, text: str, separator: str, header: Line, *, is_whole: bool = True) -> bool:
    """Raises if quotes enclose cells but one is not closed. `text` may be a file's first lines."""
    broken = _first_broken_quote(text, separator)
    if broken and not is_whole and not _first_broken_quote(f'{text}"', separator):
        broken = None
    if broken is None:
        return separator != "\t" or not _only_inches_close_quotes(text, header)
    is_cut_short = not text.endswith(("\r", "\n")) and not _first_broken_quote(f'{text}"', "\t")
    if separator == "\t" and not is_cut_short:
        is_plain = not _QUOTED_BY_PROGRAM.search(text) and _has_a_row_on_each_line(text, header)
        if is_plain or not _QUOTED_CELL.search(text):
            return False
    raise IcdeskError(
        f"{name}, line {broken}: a quoted cell does not end with a quote. "
        "Mend the line or, if the file is cut short, get it again."
    )


def seems_several_rows(line: Line, separator: str) -> bool:
    """Whether each line inside a quoted cell has the cells of a row, and an id like this row's."""
    if len(line.cells) < 2 or not any("\n" in cell or "\r" in cell for cell in line.cells):
        return False
    pattern = _pattern(line.cells[0])
    return "9" in pattern and all(
        part.count(separator) == len(line.cells) - 1
        and _pattern(part.partition(separator)[0]) == pattern
        for part in LINE_BREAK.split(separator.join(line.cells))
    )


def _pattern(cell: str) -> str:
    """Ids of one table look alike: N-7 and N-12 are both a-9."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell[:_LONGEST_ID]))


def _only_inches_close_quotes(text: str, header: Line) -> bool:
    """Whether every cell that runs over lines is really rows, up to one that ends as 5 ft 3"."""
    if not _OPEN_AT_LINE_END.search(text) or _QUOTED_BY_PROGRAM.search(text):
        return False
    if not _has_a_row_on_each_line(text, header):
        return False
    return all(
        seems_several_rows(line, "\t") and cell[-1].isdigit()
        for line in split_text(text, "\t")
        for cell in line.cells
        if LINE_BREAK.search(cell)
    )


def _has_a_row_on_each_line(text: str, header: Line) -> bool:
    lines = split_text(text, "\t", quoted=False)
    return all(
        len(line.cells) == len(header.cells) for line in lines if line.number > header.number
    )


def _first_broken_quote(text: str, separator: str) -> int | None:
    """The line of the first cell that opens a quote and does not end by closing it."""
    if '"' not in text:
        return None
    mark = re.escape(separator)
    cell = rf'(?: *+"(?:[^"]++|"")*+" *+| *+(?!")[^{mark}\r\n]*+)'
    sound = re.match(rf"(?:{cell}(?:[{mark}\r\n]|\Z))*+", text)
    end = sound.end() if sound else 0
    return None if end == len(text) else sum(1 for _ in LINE_BREAK.finditer(text, 0, end)) + 1
