"""Whether the right codes were given, with evidence in the right place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from icdesk.db.charts.annotations import Annotation

ByNote = Mapping[int, Sequence[Annotation]]
Pair = tuple[int, str, str]
"""A note, a system and a code."""

_MARGIN = 10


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
        shares = (
            right / max(predicted, 1),
            right / max(gold, 1),
            2 * right / max(predicted + gold, 1),
        )
        return cls(right, predicted, gold, *shares)


def pairs(by_note: ByNote, note_ids: Iterable[int]) -> dict[Pair, Annotation]:
    return {
        (note, *annotation.key): annotation for note in note_ids for annotation in by_note[note]
    }


def holds_gold(predicted: Annotation, gold: Annotation) -> bool:
    """The CodiEsp track's test: a span holds a gold span and little more."""
    return any(
        0 <= theirs.extent[0] - ours.extent[0] <= _MARGIN
        and 0 <= ours.extent[1] - theirs.extent[1] <= _MARGIN
        for ours in predicted.evidence
        for theirs in gold.evidence
    )
