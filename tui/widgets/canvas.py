"""A widget that shows lines of text, and repaints only what changed."""

from collections.abc import Callable
from itertools import takewhile
from operator import eq

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from icdesk.tui.widgets.lines import CONSOLE, Lines, fitted


class Canvas(Widget):
    """`draw` gives the lines for a width and a height. A slow link needs the small repaints."""

    DEFAULT_CSS = "Canvas { height: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int, int], Lines], classes: str = "") -> None:
        super().__init__(classes=classes)
        self._draw = draw
        self.lines: Lines = []
        self._drawn_size = Size()

    def on_resize(self) -> None:
        self.redraw()
        self.refresh()

    def redraw(self) -> None:
        width, height = self._drawn_size = self.size
        if not width or not height:
            return
        old, self.lines = fitted(self.lines, height), fitted(self._draw(width, height), height)
        for y, (before, after) in enumerate(zip(old, self.lines, strict=True)):
            if before != after:
                start, end = _changed_cells(before, after)
                self.refresh(Region(start, y, min(end, width) - start, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual paints a new layout before it tells the widgets, which would show the old lines.
        if self.size != self._drawn_size:
            self.redraw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else Text()
        segments = (Segment(part.text, part.style or Style()) for part in line.render(CONSOLE))
        return Strip(segments).adjust_cell_length(self.size.width, Style())


def _changed_cells(before: Text, after: Text) -> tuple[int, int]:
    """The first cell that differs, and the end of the longer line."""
    end = max(before.cell_len, after.cell_len)
    restyled = set(before.spans) ^ set(after.spans)
    same = sum(takewhile(bool, map(eq, before.plain, after.plain)))
    start = min([same, *(span.start for span in restyled)])
    return after[:start].cell_len, end
