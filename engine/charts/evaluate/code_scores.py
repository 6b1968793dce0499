"""Whether the right codes were given, with evidence in the right place."""

from dataclasses import dataclass
from typing import Self

from icdesk.db.charts.annotations import Annotation

CODIESP_MARGIN = 10
"""In characters, on each side."""


@dataclass(frozen=True, slots=True)
class MatchCounts:
    right: int
    predicted: int
    gold: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: int, predicted: int, gold: int) -> Self:
        return cls(
            right,
            predicted,
            gold,
            precision=right / max(predicted, 1),
            recall=right / max(gold, 1),
            f1=2 * right / max(predicted + gold, 1),
        )


def contains_gold_span(predicted: Annotation, gold: Annotation) -> bool:
    """The CodiEsp track's test: a span holds a gold span and little more."""
    return any(
        0 <= inner.extent[0] - outer.extent[0] <= CODIESP_MARGIN
        and 0 <= outer.extent[1] - inner.extent[1] <= CODIESP_MARGIN
        for outer in predicted.evidence
        for inner in gold.evidence
    )
