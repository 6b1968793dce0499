"""Showing, searching and browsing codes, for any screen that needs one chosen."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Code, CodeSet, Kind
from icdesk.db.store import Store
from icdesk.engine.codesets.context import context
from icdesk.engine.codesets.systems import profile
from icdesk.tui.widgets import searchers
from icdesk.tui.widgets.code_lines import code_label, notes, path
from icdesk.tui.widgets.dialogs import BACK, CANCEL, HELP, ListPage
from icdesk.tui.widgets.keys import cursor_keys, keys
from icdesk.tui.widgets.lines import Lines, fitted, plain, rule, wrap
from icdesk.tui.widgets.tasks import SlowTask
from icdesk.tui.widgets.text_input import TextInput

_SEARCH_RESULTS = 60
_PREVIEW_LINES = 5
_NOT_FOUND = "No code matches these words."


class CodeList(ListPage):
    def __init__(
        self, heading: str, store: Store, code_set: CodeSet, then: Callable[[Code], object]
    ) -> None:
        super().__init__(heading)
        self.store = store
        self.code_set = code_set
        self.then = then
        self.codes: list[Code] = []

    def count(self) -> int:
        return len(self.codes)

    def item(self, index: int, width: int) -> Lines:
        code = self.codes[index]
        return wrap(code.title, width, label=self.label(code))

    def label(self, code: Code) -> str:
        pad = max(8, *(len(other.value) for other in self.codes))
        return f"{code.value:<{pad}} {' ' if code.billable else '+'} "

    def body(self, width: int, height: int) -> Lines:
        listing = fitted(super().body(width, height - _PREVIEW_LINES), height - _PREVIEW_LINES)
        if not self.codes:
            return listing
        about = context(self.store, self.code_set, self.codes[self.cursor])
        title = rule(about.code.value, width, "" if about.code.billable else "+ has codes below")
        return [*listing, title, *path(about, width, 1), *notes(about, width, 1)]

    def choose(self) -> object:
        if not self.codes:
            return _NOT_FOUND
        code = self.codes[self.cursor]
        is_billable_only = profile(self.code_set.system).billable_only
        if code.kind is not Kind.CODE or (is_billable_only and not code.billable):
            self.descend()
            return None
        return self.take()

    def take(self) -> object:
        self.close()
        return self.then(self.codes[self.cursor])

    def descend(self) -> None:
        raise NotImplementedError


class Tree(CodeList):
    """One level of the hierarchy at a time, under the path that leads to it."""

    KEYS = (
        cursor_keys("move", ListPage.move),
        keys("enter", "use this code, or open it if it is a heading", CodeList.choose, "use"),
        keys("l right", "open the codes below", lambda page: page.descend(), "open"),
        keys("h left", "go up a level", lambda page: page.ascend(), "up"),
        keys("space", "use this code even though it has codes below", CodeList.take),
        BACK,
        HELP,
    )

    def __init__(
        self, store: Store, code_set: CodeSet, then: Callable[[Code], object], start: Code | None
    ) -> None:
        super().__init__("", store, code_set, then)
        self._show(start.parent if start else None, start)

    def descend(self) -> None:
        code = self.codes[self.cursor]
        if code_sets.children(self.store, self.code_set, code.value):
            self._show(code.value, None)

    def ascend(self) -> None:
        if self._above:
            self._show(self._above.parent, self._above)

    def _show(self, parent: str | None, current: Code | None) -> None:
        self._above = code_sets.get(self.store, self.code_set, parent) if parent else None
        self.heading = code_label(self._above) if self._above else self.code_set.label
        self.codes = code_sets.children(self.store, self.code_set, parent)
        self.cursor = self.codes.index(current) if current in self.codes and current else 0


class Search(CodeList):
    DEFAULT_CSS = "Search TextInput { margin: 0 2; }"
    AUTO_FOCUS = "TextInput"
    KEYS = (
        cursor_keys("move", ListPage.move, letters=False),
        keys("enter", "use this code, or open it if it is a heading", CodeList.choose, "use"),
        keys("tab", "show this code in the tree", lambda page: page.to_tree(), "tree"),
        CANCEL,
    )

    def __init__(self, store: Store, code_set: CodeSet, then: Callable[[Code], object]) -> None:
        super().__init__(f"search {code_set.label} by words or code", store, code_set, then)
        self.input = TextInput()
        self._reasons: list[tuple[str, ...]] = []

    def compose(self) -> ComposeResult:
        yield self.input
        yield self.canvas

    def on_mount(self) -> None:
        if searchers.ready(self.store, self.code_set):
            searchers.prepare_in_background(self, self.code_set)
        else:
            self._search()

    def item(self, index: int, width: int) -> Lines:
        """With the reasons that the result above does not share."""
        lines = super().item(index, width)
        said = self._reasons[index - 1] if index else ()
        if reasons := [reason for reason in self._reasons[index] if reason not in said]:
            indent = " " * len(self.label(self.codes[index]))
            lines += wrap(plain("; ".join(reasons), "italic"), width, 1, label=indent)
        return lines

    async def press(self, press: str) -> None:
        if any(press in key.presses for key in self.KEYS):
            await super().press(press)
        else:
            await self.input.edit(press)
            self._search()

    def paste(self, text: str) -> None:
        self.input.insert_typed(text)
        self._search()

    def _search(self) -> None:
        self.codes, self.cursor = [], 0
        searcher = searchers.ready(self.store, self.code_set)
        if searcher is None:
            prepare = partial(searchers.prepare, self.store, self.code_set)
            self.show(SlowTask("Preparing the search", prepare, lambda _: self._search(), None))
            return
        found = searcher.search(self.store, self.input.value, _SEARCH_RESULTS)
        self.codes = [match.code for match in found]
        self._reasons = [match.reasons for match in found]
        if self.input.value.strip() and not self.codes:
            self.message = _NOT_FOUND

    def descend(self) -> None:
        tree = self.to_tree()
        if tree:
            tree.descend()
            self.bench.open(tree)

    def to_tree(self) -> Tree | None:
        if not self.codes:
            return None
        self.close()
        return Tree(self.store, self.code_set, self.then, self.codes[self.cursor])
