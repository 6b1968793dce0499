"""The pages behind bulk accept."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rich.text import Text

from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.bulk_accept import (
    USUAL_SAMPLE,
    BatchReport,
    BatchStage,
    Preview,
)
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.review.error_bound import upper_bound
from icdesk.tui.crosswalks import bulk_accept_text as words
from icdesk.tui.widgets.dialogs import Menu, TextPrompt, paragraphs
from icdesk.tui.widgets.history import reversal_message
from icdesk.tui.widgets.lines import Lines
from icdesk.tui.widgets.page import Page

Action = Callable[[], object]


class ActionMenu(Menu):
    """A menu of actions, above the facts on which to choose."""

    def __init__(self, facts: Sequence[str], actions: Mapping[str, Action]) -> None:
        super().__init__("bulk accept", actions, lambda action: action())
        self._facts = facts

    def body(self, width: int, height: int) -> Lines:
        facts = paragraphs(self._facts, width)
        menu = super().body(width, max(height // 2, height - len(facts) - 1))
        return [*menu, Text(), *facts]


def ask_bulk(page: Page, desk: Desk) -> None:
    reports = bulk_accept.reports(desk)
    current = next((report for report in reports if report.stage is BatchStage.OPEN), None)
    take_backs: dict[str, Action] = {
        f"take back batch {r.batch.id} ({r.standing:,} rows)": partial(_take_back, desk, r.batch.id)
        for r in reversed(reports)
        if r.standing
    }
    start: Action = partial(_ask_confidence, page, desk)
    if current:
        facts = [words.report_line(current), *words.earlier_lines(bulk_accept.given_up(desk))]
        page.bench.open(ActionMenu(facts, _next_steps(desk, current) | take_backs))
    elif take_backs:
        facts = [words.report_line(report) for report in reversed(reports)]
        page.bench.open(ActionMenu(facts, {"start a new batch": start} | take_backs))
    else:
        start()


def _next_steps(desk: Desk, report: BatchReport) -> dict[str, Action]:
    steps: dict[str, Action] = {}
    if report.check.bound is not None:
        steps["accept the rest"] = lambda: (
            f"{words.acceptance_line(bulk_accept.finish(desk))} u undoes."
        )
    steps["review the sample"] = partial(bulk_accept.show_sample, desk)
    steps["abandon the batch (it stays on record)"] = lambda: words.report_line(
        bulk_accept.abandon(desk)
    )
    return steps


def _take_back(desk: Desk, number: int) -> str:
    return reversal_message("Took back", bulk_accept.take_back(desk, number))


def _ask_confidence(page: Page, desk: Desk) -> None:
    def show_preview(typed: str) -> None:
        preview = bulk_accept.preview(desk, _confidence(typed), desk.queue.chapter)
        page.bench.open(
            ActionMenu(words.preview_lines(desk, preview), _samples(page, desk, preview))
        )

    question = "Preview the rows with at least which confidence? Nothing is accepted yet."
    page.bench.open(TextPrompt(question, show_preview, "0.95"))


def _samples(page: Page, desk: Desk, preview: Preview) -> dict[str, Action]:
    def draw(size: int) -> str:
        bulk_accept.draw(desk, preview.above, size, preview.chapter)
        return f"The queue is now the sample of {size:,}. Decide every row, then press B again."

    def draw_typed(typed: str) -> str:
        if not typed.isdecimal():
            raise IcdeskError(f"{typed!r} is not a number of rows. Give one such as 100.")
        return draw(int(typed))

    def label(size: int) -> str:
        best = words.percent_up(upper_bound(0, size))
        return f"review a random {size} (if none is wrong, errors are at most {best})"

    sizes = [size for size in (USUAL_SAMPLE, 29, 149, 299) if size < preview.rows]
    question = f"Review how many of the {preview.rows:,} rows?"
    samples: dict[str, Action] = {label(size): partial(draw, size) for size in sizes}
    samples["review another number"] = lambda: page.bench.open(TextPrompt(question, draw_typed))
    return samples


def _confidence(typed: str) -> float:
    try:
        value = float(typed.removesuffix("%").replace(",", "."))
    except ValueError:
        raise IcdeskError(f"{typed!r} is not a confidence. Give one such as 0.95 or 95%.") from None
    return value / 100 if typed.endswith("%") else value
