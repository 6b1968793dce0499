"""The cases behind a figure, one at a time, and the queue of no-match cases to confirm."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text

from icdesk.db.charts.annotations import Evidence
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate.meaning import MeaningQueue, MeaningVerdict, meaning_of
from icdesk.engine.charts.evaluate.report import Case, CaseSide
from icdesk.engine.charts.formats.titles import CodeTitles
from icdesk.tui.widgets.dialogs import BACK, HELP
from icdesk.tui.widgets.keys import Key, cursor_keys, keys
from icdesk.tui.widgets.lines import Lines, plain, rule, wrap
from icdesk.tui.widgets.page import Page

_CONTEXT_CHARACTERS = 60

_MOVES = (
    keys("] l right", "next case", lambda page: page.go(page.place + 1), "next"),
    keys("[ h left", "previous case", lambda page: page.go(page.place - 1), "previous"),
    cursor_keys("scroll", lambda page, by: page.scroll_lines(by)),
)


class CasesPage(Page):
    KEYS: ClassVar[tuple[Key, ...]] = (*_MOVES, BACK, HELP)

    def __init__(self, store: Store, heading: str, cases: Sequence[Case]) -> None:
        super().__init__()
        self._store, self._heading, self._cases = store, heading, cases
        self.place = 0
        self._top = 0

    def go(self, place: int) -> None:
        self.place, self._top = max(0, min(len(self._cases) - 1, place)), 0

    def scroll_lines(self, by: int) -> None:
        self._top = max(0, self._top + by)

    def summary(self, width: int) -> Lines:
        case = self._cases[self.place]
        given = ((side.source, side.annotation) for side in case.sides if side.annotation)
        titles = (CodeTitles(self._store, source).of(code) for source, code in given)
        return [
            *wrap(f"{case.label} {next(filter(None, titles), '')}", width, 2, label="code "),
            *wrap(f"{case.note.name}  {case.note.category}", width, 1, label="note "),
        ]

    def body(self, width: int, height: int) -> Lines:
        case, summary = self._cases[self.place], self.summary(width)
        lines = [line for side in reversed(case.sides) for line in _side(case, side, width)]
        room = height - 1 - len(summary)
        self._top = min(self._top, max(0, len(lines) - room))
        more = "j for more  " if self._top + room < len(lines) else ""
        place = f"{more}{self.place + 1:,}/{len(self._cases):,}"
        heading = plain(self._heading, "bold")
        heading.truncate(max(width - len(place) - 8, 1), overflow="ellipsis")
        return [rule(heading, width, place), *summary, *lines[self._top :]]


class MeaningPage(CasesPage):
    KEYS = (
        keys("y", "they mean the same", lambda page: page.decide(MeaningVerdict.SAME), "same"),
        keys("n", "they differ", lambda page: page.decide(MeaningVerdict.DIFFERENT), "different"),
        *_MOVES,
        keys("u", "undo your last verdict", lambda page: page.undo(), "undo"),
        keys("U", "redo it", lambda page: page.redo()),
        BACK,
        HELP,
    )

    def __init__(self, store: Store, user: str, cases: Sequence[Case]) -> None:
        super().__init__(store, "Does the evidence mean the same as gold's?", cases)
        self._queue = MeaningQueue(store, cases, user)
        self.go(self._queue.next_open(0) or 0)

    def go(self, place: int) -> None:
        super().go(place)
        self._shown = meaning_of(self._store, self._cases[self.place])

    def summary(self, width: int) -> Lines:
        shown = self._shown
        estimates = f"lemmas {'agree' if shown.same_lemmas else 'differ'}"
        if shown.similarity:
            estimates += f", SBERT cosine {shown.similarity.cosine:.2f}"
        verdict = f"{shown.verdict or 'none yet'} (estimates: {estimates})"
        return [*super().summary(width), *wrap(verdict, width, label="verdict ")]

    def decide(self, verdict: MeaningVerdict) -> str | None:
        try:
            self._queue.decide(self._shown, verdict)
        finally:
            # After a refusal, this shows the other person's verdict.
            self.go(self.place)
        following = self._queue.next_open(self.place)
        if following is None:
            return "Every case has a verdict. Press q for the report."
        self.go(following)
        return None

    def undo(self) -> str:
        return self._reverted("Undone.", self._queue.undo())

    def redo(self) -> str:
        return self._reverted("Redone.", self._queue.redo())

    def _reverted(self, message: str, place: int | None) -> str:
        self.go(self.place if place is None else place)
        return "That case has changed since, or is in another report." if place is None else message


def _side(case: Case, side: CaseSide, width: int) -> Lines:
    code = side.annotation
    if code is None:
        return [rule(side.source.label, width), Text("does not give this code")]
    state = code.status + ("" if code.confidence is None else f" {code.confidence:.2f}")
    pieces = [
        line
        for piece in code.evidence
        for line in wrap(_in_context(piece, case.note.text), width, label=f"{_offsets(piece)} ")
    ]
    return [rule(side.source.label, width, state), *(pieces or [Text("no evidence")])]


def _offsets(piece: Evidence) -> str:
    return "{}-{}".format(*piece.extent)


def _in_context(piece: Evidence, text: str | None) -> Text:
    """Marked with signs as well as style, for terminals without either colour or bold."""
    if text is None:
        return plain("(the note has no text)")
    begin, end = piece.extent
    position = max(begin - _CONTEXT_CHARACTERS, 0)
    line = Text("…" if position else "")
    for start, stop in piece.spans:
        line += plain(text[position:start]) + plain(f"«{text[start:stop]}»", "bold reverse")
        position = max(position, stop)
    ellipsis = "…" if end + _CONTEXT_CHARACTERS < len(text) else ""
    return line + plain(text[end : end + _CONTEXT_CHARACTERS] + ellipsis)
