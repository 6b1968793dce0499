"""Pages that ask one thing or show one text, and then go back."""

from collections.abc import Callable, Iterable, Mapping
from os.path import expanduser
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.output import STDOUT
from icdesk.tui.widgets.keys import Key, cursor_keys, keys, slow
from icdesk.tui.widgets.lines import Lines, plain, rule, window, wrap
from icdesk.tui.widgets.page import Page

BACK = keys("q escape", "go back", Page.close, "back")
CANCEL = keys("escape", "go back without a change", Page.close, "cancel")


class TextPage(Page):
    """A text to scroll through."""

    KEYS: ClassVar[tuple[Key, ...]] = (
        cursor_keys("scroll", lambda page, by: page.scroll_lines(by)),
        BACK,
    )

    def __init__(self, heading: str, content: Callable[[int], Lines]) -> None:
        super().__init__()
        self._heading = heading
        self._content = content
        self._top = 0

    def scroll_lines(self, by: int) -> None:
        self._top = max(0, self._top + by)

    def body(self, width: int, height: int) -> Lines:
        lines = self._content(width)
        self._top = min(self._top, max(0, len(lines) - height + 1))
        more = "j for more" if self._top + height - 1 < len(lines) else ""
        return [rule(self._heading, width, more), *lines[self._top : self._top + height]]


def paragraphs(texts: Iterable[str], width: int) -> Lines:
    """A command's report on a screen. An indented text keeps its indent where it wraps."""
    return [
        line
        for text in texts
        for line in wrap(text.lstrip(), width, label="  " if text.startswith(" ") else "")
    ]


class ListPage(Page):
    """A list with a cursor."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading
        self.cursor = 0

    def count(self) -> int:
        raise NotImplementedError

    def item(self, index: int, width: int) -> Lines:
        raise NotImplementedError

    def move(self, by: int) -> None:
        self.cursor = max(0, min(self.count() - 1, self.cursor + by))

    def body(self, width: int, height: int) -> Lines:
        room = max(height - 1, 1)
        first = self.cursor - self.cursor % room
        items = [
            pointed(self.item(index, width - 2), index == self.cursor)
            for index in range(first, min(first + room, self.count()))
        ]
        place = f"{self.cursor + 1}/{self.count()}" if self.count() else ""
        return [rule(self.heading, width, place), *window(items, self.cursor - first, room)]


def pointed(lines: Lines, is_current: bool) -> Lines:
    first = Text.assemble((">", "bold reverse") if is_current else " ", " ", lines[0])
    return [first, *(Text.assemble("  ", line) for line in lines[1:])]


class Menu(ListPage):
    KEYS = (
        cursor_keys("move", ListPage.move),
        slow(keys("enter", "choose", lambda page: page.choose(), "choose")),
        BACK,
    )

    def __init__(self, heading: str, options: Mapping[str, Any], then: Callable[[Any], object]):
        super().__init__(heading)
        self._options = list(options.items())
        self._then = then

    def count(self) -> int:
        return len(self._options)

    def item(self, index: int, width: int) -> Lines:
        return wrap(self._options[index][0], width)

    def choose(self) -> object:
        self.close()
        return self._then(self._options[self.cursor][1]) if self._options else None


class Confirmation(Menu):
    """A choice of actions under a warning that is shown whole. The first is the harmless one."""

    def __init__(self, warning: str, actions: Mapping[str, Callable[[], object] | None]) -> None:
        super().__init__("go on?", actions, lambda action: action and action())
        self._warning = warning

    def body(self, width: int, height: int) -> Lines:
        warning = wrap(self._warning, width, max(height - self.count() - 1, 1))
        return [*warning, *super().body(width, height - len(warning))]


class Field(Page):
    """A page with a line of text input at its top."""

    # Textual's own cursor is a white cell, which a white terminal and NO_COLOR both hide.
    DEFAULT_CSS = """
    Field Input, Field Input:focus { height: 1; border: none; padding: 0 2; }
    Field Input:ansi > .input--cursor, Field Input:ansi > .input--selection {
        background: ansi_default;
        color: ansi_default;
        text-style: reverse;
    }
    """
    AUTO_FOCUS = "Input"
    _EDITS: ClassVar[dict[str, str]] = {
        binding.key: binding.action
        for binding in Binding.make_bindings(Input.BINDINGS)
        if binding.action != "submit"
    }

    initial = ""

    def compose(self) -> ComposeResult:
        self.input = Input(plain(self.initial).plain, select_on_focus=False)
        self.input.cursor_blink = False
        self.input.cursor_position = len(self.initial)
        yield self.input
        yield self.canvas

    def edited(self) -> None:
        """Called after each change to the text."""

    async def press(self, press: str) -> None:
        # Edits are applied here, not posted to the input, or Enter could overtake them.
        if any(press in key.presses for key in self.KEYS):
            await super().press(press)
        elif press in self._EDITS:
            await self.input.run_action(self._EDITS[press])
            self.edited()
        elif len(press) == 1 or press == "space":
            self.paste(" " if press == "space" else press)

    def paste(self, text: str) -> None:
        self.input.replace(plain(text).plain, *self.input.selection)
        self.edited()


class TextPrompt(Field):
    KEYS = (
        slow(keys("enter", "confirm", lambda page: page.submit(), "confirm")),
        keys("ctrl+u", "clear the answer", lambda page: page.input.clear(), "clear"),
        CANCEL,
    )

    def __init__(self, question: str, then: Callable[[str], object], initial: str = "") -> None:
        super().__init__()
        self._question = question
        self._then = then
        self.initial = initial

    def body(self, width: int, height: int) -> Lines:
        return [Text("─" * width), *wrap(self._question, width)]

    def submit(self) -> object:
        self.close()
        try:
            return self._then(self.input.value.strip())
        except IcdeskError:
            # The answer can be mended, and keys typed ahead decide nothing on the page below.
            self.bench.open(TextPrompt(self._question, self._then, self.input.value))
            raise


def ask_file_to_read(page: Page, question: str, read: Callable[[Path], object]) -> None:
    def with_name(name: str) -> object:
        path = typed_path(name)
        if not path.exists():
            raise IcdeskError(f"There is no file {path}. Check the path.")
        return read(path)

    page.bench.open(TextPrompt(question, with_name))


def ask_file_to_write(
    page: Page, question: str, initial: str, write: Callable[[Path], str | None]
) -> None:
    """`write` returns the message to show. A file that exists is replaced only after asking."""

    def with_name(name: str) -> str | None:
        path = typed_path(name)
        if not path.exists():
            return write(path)
        choices = {"keep it": False, "replace it": True}
        page.bench.open(Menu(f"{path} exists", choices, lambda yes: write(path) if yes else None))
        return None

    page.bench.open(TextPrompt(question, with_name, initial))


def typed_path(name: str) -> Path:
    if not name or Path(name) == STDOUT:
        raise IcdeskError("Nothing was done. Give a file name.")
    # Path.expanduser raises on a name such as ~draft.csv.
    return Path(expanduser(name))  # noqa: PTH111


def show_help(page: Page) -> None:
    def content(width: int) -> Lines:
        labels = [key.label.replace(" pagedown pageup", "") for key in page.KEYS]
        pad = max(map(len, labels)) + 2
        return [
            line
            for label, key in zip(labels, page.KEYS, strict=True)
            for line in wrap(key.help, width, label=label.ljust(pad))
        ]

    page.bench.open(TextPage("keys", content))


HELP: Key = keys("?", "show the keys", show_help, "help")
