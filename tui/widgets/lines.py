"""Laying text out as lines. Nothing here reads markup, so users' text shows as it is."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from icdesk.tui.widgets.control_characters import displayable

Lines = list[Text]

CONSOLE = Console(markup=False, highlight=False, emoji=False)

# Yellow, cyan and green are unreadable on a white terminal, and blue on a black one.
LABEL = "magenta"
ALERT = "bold red"


def plain(text: str, style: str = "") -> Text:
    return Text.assemble((displayable(text).replace("\n", " "), style))


def wrap(text: Text | str, width: int, most: int | None = None, *, label: str = "") -> Lines:
    """Wrapped lines, indented under a label. An ellipsis shows where `most` cut them short."""
    body = plain(text) if isinstance(text, str) else text
    room = max(width - len(label), 8)
    if most is not None:
        body = body[: (most + 1) * room]
    lines = [body] if body.cell_len <= room else list(body.wrap(CONSOLE, room))
    if most is not None and len(lines) > most:
        lines = lines[:most]
        lines[-1].truncate(room - 1)
        lines[-1].append("…")
    labels = [plain(label, LABEL), *[Text(" " * len(label))] * (len(lines) - 1)]
    return [start + line for start, line in zip(labels, lines, strict=True)]


def rule(title: Text | str, width: int, note: Text | str = "") -> Text:
    left, right = (plain(part, "bold") if isinstance(part, str) else part for part in (title, note))
    right = Text.assemble(" ", right, " ─") if right else Text()
    left = Text.assemble("─ ", left, " ")
    return Text.assemble(left, "─" * (width - left.cell_len - right.cell_len), right)


def fitted(lines: Sequence[Text], height: int) -> Lines:
    """Exactly this many lines."""
    return [*lines[: max(height, 0)], *[Text()] * (height - len(lines))]


def beside(left: Sequence[Text], right: Sequence[Text], left_width: int) -> Lines:
    joined = []
    for one, other in zip_longest(left, right, fillvalue=Text()):
        cell = one.copy()
        cell.truncate(left_width, overflow="ellipsis", pad=True)
        joined.append(Text.assemble(cell, " │ ", other))
    return joined


def window(items: Sequence[Lines], cursor: int, height: int) -> Lines:
    """Items of one or more lines, turned a page at a time so that the cursor's shows whole."""
    page: Lines = []
    for index, item in enumerate(items):
        if page and len(page) + len(item) > height:
            if index > cursor:
                break
            page = []
        page += item
    return page[:height]


class Scroller:
    """Shows a list of items of one or more lines, moving it only to keep the cursor's in view."""

    def __init__(self) -> None:
        self.first = 0
        self.hidden_below = 0

    def visible(self, items: Sequence[Lines], cursor: int, height: int) -> Lines:
        def lines_of(first: int, end: int) -> int:
            return sum(map(len, items[first:end]))

        first = min(self.first, cursor)
        while first < cursor and lines_of(first, cursor + 1) > height:
            first += 1
        while first > 0 and lines_of(first - 1, len(items)) <= height:
            first -= 1
        end = min(cursor + 1, len(items))
        while end < len(items) and lines_of(first, end + 1) <= height:
            end += 1
        self.first, self.hidden_below = first, len(items) - end
        return [line for item in items[first:end] for line in item][:height]


def bar(share: float, width: int = 8) -> str:
    filled = round(max(0, min(1, share)) * width)
    return "#" * filled + "." * (width - filled)


def packed(parts: Iterable[Text], width: int) -> Text:
    """As many of the parts as fit on one line."""
    line = Text()
    for part in parts:
        if line.cell_len + part.cell_len <= width:
            line += part + "  "
    return line
