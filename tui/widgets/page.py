"""The base of every screen: a grid of lines, redrawn only where it changed."""

from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING, ClassVar, cast

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.message import Message
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from icdesk.db.errors import EXPECTED
from icdesk.tui.widgets.keys import Key
from icdesk.tui.widgets.lines import CONSOLE, Lines, fitted, packed, plain, wrap

if TYPE_CHECKING:
    from icdesk.tui.app import Workbench


class Canvas(Widget):
    """Sends the terminal only the cells that changed, which is what a slow link needs."""

    DEFAULT_CSS = "Canvas { height: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int, int], Lines]) -> None:
        super().__init__()
        self._draw = draw
        self.lines: Lines = []

    def on_resize(self) -> None:
        self.redraw()
        self.refresh()

    def redraw(self) -> None:
        width, height = self.size
        if not width or not height:
            return
        old, self.lines = fitted(self.lines, height), fitted(self._draw(width, height), height)
        for y, (before, after) in enumerate(zip(old, self.lines, strict=True)):
            if before != after:
                start, end = _changed_cells(before, after)
                self.refresh(Region(start, y, min(end, width) - start, 1))

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else Text()
        segments = (Segment(part.text, part.style or Style()) for part in line.render(CONSOLE))
        return Strip(segments).adjust_cell_length(self.size.width, Style())


def _changed_cells(before: Text, after: Text) -> tuple[int, int]:
    end = max(before.cell_len, after.cell_len)
    restyled = set(before.spans) ^ set(after.spans)
    same = sum(takewhile(bool, map(eq, before.plain, after.plain)))
    start = min([same, *(span.start for span in restyled)])
    return after[:start].cell_len, end


class Page(Screen[None]):
    """Subclasses declare KEYS and draw a body. Their actions run one at a time, in order."""

    KEYS: ClassVar[tuple[Key, ...]] = ()
    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.message = ""
        self.canvas = Canvas(self._draw)

    @property
    def bench(self) -> "Workbench":
        return cast("Workbench", self.app)

    def compose(self) -> ComposeResult:
        yield self.canvas

    def body(self, width: int, height: int) -> Lines:
        raise NotImplementedError

    def poll(self) -> bool:
        """Look at what other processes have done, and say whether the page must be redrawn."""
        return False

    def show_new(self, job_name: str) -> None:
        """Called after a map or set was made from this page, with the name of its jobs."""

    async def press(self, press: str) -> None:
        for key in self.KEYS:
            if press in key.presses:
                if key.may_be_slow:
                    await self._show_working()
                outcome = key.action(self, press)
                if isinstance(outcome, str):
                    self.bench.page.message = outcome
                return

    def paste(self, text: str) -> None:
        """Only a text field takes pasted text: anywhere else its letters would be commands."""

    def close(self) -> None:
        self.bench.close_page()

    async def _on_message(self, message: Message) -> None:
        # A page must close even if it cannot give back its lease, which then expires.
        with suppress(*(EXPECTED if isinstance(message, events.Unmount) else ())):
            await super()._on_message(message)

    async def _show_working(self) -> None:
        """Nothing is painted while an action runs, and a still screen invites the key again."""
        self.message = "Working…"
        self.canvas.redraw()
        await self.wait_for_refresh()
        self.message = ""

    def _draw(self, width: int, height: int) -> Lines:
        message = wrap(plain(self.message, "reverse"), width, 4) if self.message else [Text()]
        room = height - 1 - len(message)
        body = fitted(self.body(width, room), room)
        return [*body, *message, self._footer(width)]

    def _footer(self, width: int) -> Text:
        hints = [
            Text.assemble(
                (key.label if "-" in key.label else key.presses[0], "bold"), " ", key.hint
            )
            for key in self.KEYS
            if key.hint
        ]
        # The last hint is the way to help or back, and always shows.
        return packed(hints[:-1], width - hints[-1].cell_len - 2) + hints[-1]
