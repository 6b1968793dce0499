"""How often two blind reviewers agreed, as they first answered: adjudication changes nothing."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Agreement:
    pairs: int
    agreeing: int
    share: float
    kappa: float | None
    """Cohen's, of first against second opinions. None where all answers are of one kind."""
    conflicts: int
    """Disagreements that still await adjudication."""


def measure(pairs: Sequence[Sequence[Hashable]], conflicts: int) -> Agreement | None:
    """The agreement within pairs of answers, or None without any."""
    if not pairs:
        return None
    count = len(pairs)
    agreeing = sum(first == second for first, second in pairs)
    firsts = Counter(first for first, _ in pairs)
    seconds = Counter(second for _, second in pairs)
    by_chance = sum(times * seconds[answer] for answer, times in firsts.items()) / count
    kappa = (agreeing - by_chance) / (count - by_chance) if by_chance < count else None
    return Agreement(count, agreeing, agreeing / count, kappa, conflicts)


def in_words(found: Agreement | None) -> str:
    if found is None:
        return "Nothing has two opinions yet."
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.2f}"
    return (
        f"{found.agreeing:,} of {found.pairs:,} pairs of opinions agree ({found.share:.1%}), "
        f"kappa {kappa}. Conflicts to adjudicate: {found.conflicts:,}."
    )
