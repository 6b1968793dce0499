"""One set's side of each case, held against another's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from icdesk.db.charts.annotations import Span
from icdesk.engine.charts.evaluate.matching import (
    CHARACTERS_A_TOKEN,
    TOKENIZER,
    Match,
    Ruler,
    match_type,
)
from icdesk.engine.charts.evaluate.report import Case, CaseSide, Cell, counted

WINDOW = 10


@dataclass(frozen=True, slots=True)
class Judged:
    case: Case
    ours: CaseSide
    gold: CaseSide
    predicted: bool
    """False also where the set holds the code with a confidence under the threshold."""
    our_ranges: Sequence[Span]
    gold_ranges: Sequence[Span]
    match: Match | None
    """None without gold evidence."""

    @property
    def in_gold(self) -> bool:
        return self.gold.annotation is not None

    @property
    def right(self) -> bool:
        return self.predicted and self.in_gold

    @property
    def has_text(self) -> bool:
        return self.case.note.text is not None


def judge(
    cases: Iterable[Case], window: int, threshold: float = 0, *, ours: int = 0, gold: int = -1
) -> list[Judged]:
    """`ours` and `gold` are places among each case's sides."""
    judged = []
    for note, group in groupby(cases, lambda case: case.note):
        ruler = Ruler(note.text)
        for case in group:
            sides = case.sides[ours], case.sides[gold]
            found, wanted = (ruler.ranges(side.evidence) for side in sides)
            match = match_type(found, wanted, ruler.window(window)) if wanted else None
            code = sides[0].annotation
            predicted = code is not None and (
                code.confidence is None or code.confidence >= threshold
            )
            judged.append(Judged(case, *sides, predicted, found, wanted, match))
    return judged


def tally(judged: Iterable[Judged]) -> Cell:
    return counted(one.case for one in judged)


def units_remark(judged: Sequence[Judged], window: int) -> str:
    bare = len({one.case.note.name for one in judged if not one.has_text})
    tokens = f"Tokens are {TOKENIZER}; the window is {window} tokens."
    offsets = (
        f"Notes without text: {bare:,}. There, matches go by characters, and the window is taken "
        f"as {window * CHARACTERS_A_TOKEN}, so proximate against partial is an estimate."
    )
    return f"{tokens} {offsets}" if bare else tokens
