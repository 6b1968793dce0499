"""The short runs of questions behind the chart screen's keys."""

from collections.abc import Callable
from functools import partial

from icdesk.db.charts.queues import ChartOrder, ChartQueue
from icdesk.db.codesets.codes import Code, CodeSet, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.review.changes import Rejection
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.codesets.notation import canonical
from icdesk.tui.charts.layout import queue_label
from icdesk.tui.widgets.code_search import Search, Tree
from icdesk.tui.widgets.dialogs import BACK, ListPage, Menu, TextPrompt
from icdesk.tui.widgets.keys import DIGITS, Key, cursor_keys, keys
from icdesk.tui.widgets.lines import Lines, wrap
from icdesk.tui.widgets.page import Page


class Reasons(ListPage):
    KEYS = (
        Key(DIGITS, "reject for that reason", lambda page, n: page.choose(int(n) - 1), "pick"),
        cursor_keys("move", ListPage.move),
        keys("enter", "choose", lambda page: page.choose(page.cursor), "choose"),
        BACK,
    )

    def __init__(self, desk: ChartDesk) -> None:
        super().__init__(f"why reject {desk.open_code().key[1]}?")
        self._desk = desk

    def count(self) -> int:
        return len(Rejection)

    def item(self, index: int, width: int) -> Lines:
        return wrap(list(Rejection)[index].value, width, label=f"{index + 1} ")

    def choose(self, index: int) -> str:
        self.close()
        return self._desk.reject(list(Rejection)[index])


def ask_code(
    page: Page, desk: ChartDesk, then: Callable[[CodeSet, Code], object], *, by_tree: bool
) -> None:
    current, code_sets = desk.open_view().code, desk.book.code_sets
    system = current.key[0] if current else None
    if not code_sets:
        raise IcdeskError(
            f"{desk.annotation_set.label} has no code set. Import it again with --codes."
        )

    def within(code_set: CodeSet) -> None:
        chosen = partial(then, code_set)
        start = desk.book.code(current.key) if current and system == code_set.system else None
        if by_tree:
            page.bench.open(Tree(desk.store, code_set, chosen, start))
        else:
            page.bench.open(Search(desk.store, code_set, chosen))

    ordered = sorted(code_sets.values(), key=lambda code_set: code_set.system != system)
    if len(ordered) == 1:
        within(ordered[0])
    else:
        page.bench.open(Menu("code set", {found.name: found for found in ordered}, within))


def ask_queue(page: Page, desk: ChartDesk) -> None:
    current = desk.view.code if desk.view else None

    def follow(typed: str) -> None:
        systems = dict.fromkeys([*([current.key[0]] if current else []), *desk.book.code_sets])
        known = {system.value: system for system in System}
        readings = [(s, canonical(known.get(s, System.OTHER), typed)) for s in systems]
        key = next(filter(desk.book.code, readings), readings[0] if readings else ("", typed))
        desk.use_queue(ChartQueue(ChartOrder.CODE, *key))

    def ask_which() -> None:
        question = "Follow which code across charts?"
        page.bench.open(TextPrompt(question, follow, current.key[1] if current else ""))

    actions = {
        "by chart": partial(desk.use_queue, ChartQueue(ChartOrder.CHART)),
        "least sure": partial(desk.use_queue, ChartQueue(ChartOrder.LEAST_SURE)),
        "one code across charts": ask_which,
    }
    page.bench.open(Menu(f"queue: {queue_label(desk.queue)}", actions, lambda action: action()))
