"""What both review screens have for teams: the menu, and the line of notices."""

from collections.abc import Callable, Iterable

from icdesk.db import teams
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.charts.queues import ChartOrder, ChartQueue
from icdesk.db.crosswalks.queues import Queue
from icdesk.db.crosswalks.rows import Map, Status
from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.review import agreement, team
from icdesk.tui.widgets.dialogs import Menu, TextPrompt
from icdesk.tui.widgets.lines import Lines, plain, wrap
from icdesk.tui.widgets.page import Page


def ask_team(page: Page, desk: Desk) -> None:
    store, map_, order = desk.store, desk.map, desk.queue.order

    def assign(user: str) -> None:
        def with_chapters(typed: str) -> str:
            chapters = typed.replace(",", " ").split()
            if chapters:
                return team.assign(store, map_, user, chapters)
            return team.unassign(store, map_, user)

        question = f"Which chapters does {user} get? Give numbers, or nothing to take theirs back."
        page.bench.open(TextPrompt(question, with_chapters))

    def ask_whom() -> None:
        given = (f" {u} has {', '.join(c)}." for u, c in teams.assignments(store, map_).items())
        page.bench.open(TextPrompt(f"Assign chapters to whom?{''.join(given)}", assign))

    actions = {
        "adjudicate conflicts": lambda: desk.use_queue(Queue(order, frozenset([Status.CONFLICT]))),
        "agreement": lambda: agreement.in_words(agreement.map_agreement(store, map_)),
        "double review": lambda: _ask_share(page, map_, desk.reload),
        "assign chapters": ask_whom,
        "back to my queue": lambda: desk.use_queue(Queue(order)),
    }
    page.bench.open(Menu("team", actions, lambda action: action()))


def ask_chart_team(page: Page, desk: ChartDesk) -> None:
    store, annotation_set = desk.store, desk.annotation_set
    actions = {
        "adjudicate conflicts": lambda: desk.use_queue(ChartQueue(ChartOrder.CONFLICTS)),
        "agreement": lambda: agreement.in_words(agreement.chart_agreement(store, annotation_set)),
        "double review": lambda: _ask_share(page, annotation_set, desk.reload),
        "back to my queue": lambda: desk.use_queue(ChartQueue()),
    }
    page.bench.open(Menu("team", actions, lambda action: action()))


def notice_lines(notices: Iterable[str], width: int) -> Lines:
    text = "; ".join(filter(None, notices))
    return wrap(plain(text, "bold"), width, 2, label="team      ") if text else []


def _ask_share(page: Page, work: Map | AnnotationSet, reload: Callable[[], None]) -> None:
    store = page.bench.store

    def with_share(typed: str) -> str:
        try:
            share = float(typed.removesuffix("%").replace(",", "."))
        except ValueError:
            raise IcdeskError(f"{typed!r} is not a share. Give one such as 0.2.") from None
        outcome = team.review_twice(store, work, share / 100 if typed.endswith("%") else share)
        reload()
        return outcome

    present = teams.double_share(store, work.scope)
    question = f"What share needs two blind opinions, from 0 to 1? It is now {present:g}."
    page.bench.open(TextPrompt(question, with_share))
