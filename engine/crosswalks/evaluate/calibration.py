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
    bins = []
    for number, group in sorted(grouped.items()):
        confidences, outcomes = zip(*group, strict=True)
        low, high = number / BINS, (number + 1) / BINS
        bins.append(Bin(low, high, len(group), fmean(confidences), fmean(outcomes)))
    if not bins:
        return None
    gaps = [abs(bin_.confidence - bin_.right) for bin_ in bins]
    return Calibration(fmean(gaps, [bin_.n for bin_ in bins]), tuple(bins))
