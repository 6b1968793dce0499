"""A note on screen. It is wrapped once for a width, and only the visible lines are styled."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from icdesk.db.charts.annotations import Note, Span
from icdesk.tui.widgets.control_characters import displayable
from icdesk.tui.widgets.lines import Lines

_LONE_RETURN = re.compile(r"\r(?!\n)")
_GUTTER = 1


class NotePane:
    def __init__(self, note: Note, width: int) -> None:
        self.note = note
        self.width = width
        # One character for each of the note's, so that its offsets hold on screen.
        self._text = displayable(_LONE_RETURN.sub("\n", note.text or ""))
        self._starts = line_starts(self._text, max(width - _GUTTER, 2))
        self._top = 0
        self.height = 1

    @property
    def place(self) -> str:
        total = len(self._starts)
        return f"{self._top + 1}-{min(self._top + self.height, total)}/{total}"

    def offset_from(self, offset: int, lines: int) -> int:
        """Where the line starts that is so many below the offset's."""
        line = max(self._line_of(offset) + lines, 0)
        return self._starts[line] if line < len(self._starts) else len(self._text)

    def scroll(self, lines: int) -> None:
        self._top += lines

    def lines(
        self, height: int, offset: int, focus: Sequence[Span], evidence: Sequence[Span]
    ) -> Lines:
        self.height = height
        self._bring_into_view(offset, focus)
        ends = [*self._starts[self._top + 1 : self._top + height + 1], len(self._text)]
        rows = list(zip(self._starts[self._top : self._top + height], ends, strict=False))
        return [self._line(row, focus, evidence) for row in rows]

    def _bring_into_view(self, offset: int, focus: Sequence[Span]) -> None:
        first = last = self._line_of(offset)
        if focus:
            whole = self._line_of(focus[0][0]), self._line_of(focus[-1][1] - 1)
            first, last = whole if whole[1] - whole[0] < self.height else (first, last)
        if first < self._top or last >= self._top + self.height:
            self._top = first - (self.height - (last - first)) // 3
        self._top = max(0, min(self._top, len(self._starts) - self.height))

    def _line(self, row: Span, focus: Sequence[Span], evidence: Sequence[Span]) -> Text:
        start, stop = row
        shown = self._text[start:stop].rstrip("\n ")
        in_focus = any(begin < stop and end > start for begin, end in focus)
        line = Text((">" if in_focus else " ") + shown)
        for spans, style in ((evidence, "bold underline"), (focus, "reverse")):
            for begin, end in spans:
                if begin < stop and end > start:
                    line.stylize(style, max(begin - start, 0) + _GUTTER, end - start + _GUTTER)
        return line

    def _line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1


def line_starts(text: str, width: int) -> list[int]:
    """The offset of each wrapped line. Rich's wrapping is too slow for a key, and drops offsets."""
    starts, start = [], 0
    while start < len(text):
        starts.append(start)
        start += _line_length(text[start : start + width + 2], width)
    return starts or [0]


def _line_length(ahead: str, width: int) -> int:
    line, newline, _ = ahead.partition("\n")
    fit = width
    while not line.isascii() and (over := cell_len(line[:fit]) - width) > 0:
        fit -= (over + 1) // 2
    if len(line.removesuffix(" ")) <= fit:
        return len(line) + len(newline)
    return line.rfind(" ", 0, fit + 1) + 1 or max(fit, 1)
