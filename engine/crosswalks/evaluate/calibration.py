"""How well confidences match the share of answers that are right."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

BINS = 10


@dataclass(frozen=True, slots=True)
class Bin:
    low: float
    high: float
    n: int
    confidence: float
    right: float


@dataclass(frozen=True, slots=True)
class Calibration:
    error: float
    """The expected calibration error: the bins' gaps, weighted by their sizes."""
    bins: tuple[Bin, ...]


def calibration(answers: Iterable[tuple[float, bool]]) -> Calibration | None:
    """From each answer's confidence and whether it was right. None without answers."""
    grouped = defaultdict(list)
    for confidence, is_right in answers:
        grouped[min(int(confidence * BINS), BINS - 1)].append((confidence, is_right))
    bins = tuple(
        Bin(i / BINS, (i + 1) / BINS, len(held), *map(fmean, zip(*held, strict=True)))
        for i, held in sorted(grouped.items())
    )
    if not bins:
        return None
    gaps = [abs(held.confidence - held.right) for held in bins]
    return Calibration(fmean(gaps, [held.n for held in bins]), bins)
