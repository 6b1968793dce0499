"""Pages that show a text, a list or a menu, and then go back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text

from icdesk.tui.widgets.keys import Key, cursor_keys, keys, slow
from icdesk.tui.widgets.lines import Lines, rule, window, wrap
from icdesk.tui.widgets.page import Page

Action = Callable[[], object]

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


def paragraph_page(heading: str, texts: Sequence[str]) -> TextPage:
    return TextPage(heading, lambda width: paragraphs(texts, width))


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
    """A list of actions, above any facts on which to choose. An action of None only goes back."""

    KEYS = (
        cursor_keys("move", ListPage.move),
        slow(keys("enter", "choose", lambda page: page.choose(), "choose")),
        BACK,
    )

    def __init__(
        self, heading: str, actions: Mapping[str, Action | None], facts: Sequence[str] = ()
    ) -> None:
        super().__init__(heading)
        self._actions = list(actions.items())
        self._facts = facts

    def count(self) -> int:
        return len(self._actions)

    def item(self, index: int, width: int) -> Lines:
        return wrap(self._actions[index][0], width)

    def body(self, width: int, height: int) -> Lines:
        facts = [Text(), *paragraphs(self._facts, width)] if self._facts else []
        return super().body(width, max(height // 2, height - len(facts))) + facts

    def choose(self) -> object:
        self.close()
        action = self._actions[self.cursor][1]
        return action() if action else None


def help_page(page: Page) -> TextPage:
    def content(width: int) -> Lines:
        labels = [key.label.replace(" pagedown pageup", "") for key in page.KEYS]
        pad = max(map(len, labels)) + 2
        return [
            line
            for label, key in zip(labels, page.KEYS, strict=True)
            for line in wrap(key.help, width, label=label.ljust(pad))
        ]

    return TextPage("keys", content)


HELP: Key = keys("?", "show the keys", help_page, "help")
