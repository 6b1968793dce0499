"""Judging each case: whether the tested set gives the code, and how its evidence matches gold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from icdesk.db.charts.annotations import Span
from icdesk.engine.charts.evaluate.matching import (
    CHARACTERS_A_TOKEN,
    TOKENIZER,
    EvidenceUnits,
    Match,
    match_type,
)
from icdesk.engine.charts.evaluate.report import Case, CaseSide, Cell, counted

WINDOW = 10
"""How many tokens from gold evidence a proximate match may reach."""


@dataclass(frozen=True, slots=True)
class JudgedCase:
    case: Case
    tested: CaseSide
    gold: CaseSide
    predicted: bool
    """False also where the set holds the code with a confidence under the threshold."""
    tested_ranges: Sequence[Span]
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
    def false_positive(self) -> bool:
        return self.predicted and not self.in_gold

    @property
    def missed(self) -> bool:
        return self.in_gold and not self.predicted

    @property
    def has_text(self) -> bool:
        return self.case.note.text is not None


def judge(
    cases: Iterable[Case], window: int, threshold: float = 0, *, tested: int = 0, gold: int = -1
) -> list[JudgedCase]:
    """`tested` and `gold` are positions among each case's sides."""
    judged = []
    for note, group in groupby(cases, lambda case: case.note):
        units = EvidenceUnits(note.text)
        for case in group:
            sides = case.sides[tested], case.sides[gold]
            found, wanted = (units.ranges(side.evidence) for side in sides)
            match = match_type(found, wanted, units.window(window)) if wanted else None
            code = sides[0].annotation
            predicted = code is not None and (
                code.confidence is None or code.confidence >= threshold
            )
            judged.append(JudgedCase(case, *sides, predicted, found, wanted, match))
    return judged


def count_cell(judged: Iterable[JudgedCase]) -> Cell:
    return counted(one.case for one in judged)


def units_remark(judged: Sequence[JudgedCase], window: int) -> str:
    bare = len({one.case.note.name for one in judged if not one.has_text})
    tokens = f"Tokens are {TOKENIZER}; the window is {window} tokens."
    offsets = (
        f"Notes without text: {bare:,}. There, matches go by characters, and the window is taken "
        f"as {window * CHARACTERS_A_TOKEN}, so proximate against partial is an estimate."
    )
    return f"{tokens} {offsets}" if bare else tokens
