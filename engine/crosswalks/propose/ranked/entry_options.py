"""The entries that a ranked shortlist could stand for: no map, or its first few candidates."""

from dataclasses import dataclass

import numpy as np

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy, Indexes
from icdesk.engine.crosswalks.propose.ranked.pairs import EPSILON, Pairs

MOST_TARGETS = 8

_CHANCE_MARGIN = 1e-5

# The pair features that an entry takes over from its first candidate, and from its last.
_FIRST_CANDIDATE_FEATURES = (
    "titles_agree", "meaning", "best_terms", "source_covered", "target_covered", "reverse_gap",
    "source_other", "source_unspecified", "source_child_count", "source_terms", "source_length",
    "target_other", "target_unspecified", "source_terms_won", "source_anywhere", "first",
    "source_has_with", "qualifier_added", "root_votes_root", "family_votes", "headings_offered",
    "nearest_name", "source_unknown_words", "source_worst_gap_anywhere", "target_worst_gap",
)  # fmt: skip
_LAST_CANDIDATE_FEATURES = (
    "source_covered", "target_covered", "target_distinctive", "with_target_parent", "first",
)  # fmt: skip


@dataclass(frozen=True)
class EntryOptions:
    """Arrays indexed by shortlist, then by the number of targets. Size 0 is no map."""

    values: Floats
    is_possible: np.ndarray
    expected_f1: Floats
    weakest: Floats
    """The chance of the last candidate that an entry of each size takes."""

    @property
    def rows(self) -> Floats:
        return np.asarray(self.values[self.is_possible])

    def spread(self, by_row: np.ndarray) -> Floats:
        """A value for each of `rows`, laid out by shortlist and size."""
        grid = np.zeros(self.is_possible.shape, np.float32)
        grid[self.is_possible] = by_row
        return grid


def best_rows(pairs: Pairs, chance: Floats) -> tuple[Indexes, np.ndarray]:
    """For each shortlist, its best rows in order, and which of those places it fills."""
    places = np.arange(MOST_TARGETS + 1)
    is_filled = places < np.diff(pairs.starts, append=len(pairs))[:, None]
    return pairs.order(chance)[pairs.starts[:, None] + places * is_filled], is_filled


def entry_options(pairs: Pairs, chance: Floats, target_tree: Hierarchy) -> EntryOptions:
    rows, is_filled = best_rows(pairs, chance)
    chances = np.clip(chance[rows] * is_filled, _CHANCE_MARGIN, 1 - _CHANCE_MARGIN)
    size = np.arange(MOST_TARGETS + 1)
    first, last = rows[:, :1], rows[:, np.maximum(size - 1, 0)]
    targets = pairs.targets[rows]
    parents = target_tree.parent[targets]
    total = np.add.reduceat(chance, pairs.starts)[:, None]
    expected_right = _sum_by_size(chances)
    expected_f1 = 2 * expected_right / (size + total + EPSILON)
    # That every candidate in the entry is right and every other is wrong, were they independent.
    log_wrong = np.log1p(-chances)
    log_exact = (
        _sum_by_size(np.log(chances)) + log_wrong.sum(1, keepdims=True) - _sum_by_size(log_wrong)
    )

    def count_like_first(groups: Indexes) -> Floats:
        return _sum_by_size(groups[targets] == groups[targets[:, :1]])

    siblings_of_first, divisor = count_like_first(target_tree.parent), np.maximum(size, 1)
    features = [
        size,
        log_exact,
        log_exact - log_exact.max(1, keepdims=True),
        expected_f1,
        expected_right,
        total,
        chances[:, :1],
        chances[:, 1:2],
        chance[last],
        chances,  # At each size, of the best candidate that is left out.
        chances / chance[last],
        total - expected_right,
        siblings_of_first / divisor,
        siblings_of_first / np.maximum(target_tree.child_count[parents[:, :1]], 1),
        count_like_first(target_tree.category) / divisor,
        count_like_first(target_tree.root) / divisor,
        parents == target_tree.parent[pairs.targets[last]],
        target_tree.variant_count[targets[:, :1]],
    ]
    features += [pairs[name][first] for name in _FIRST_CANDIDATE_FEATURES]
    features += [pairs[name][last] for name in _LAST_CANDIDATE_FEATURES]
    values = np.stack([np.broadcast_to(feature, chances.shape) for feature in features], -1)
    is_possible = _sum_by_size(is_filled) == size
    return EntryOptions(values.astype(np.float32), is_possible, expected_f1, chance[last])


def _sum_by_size(values: np.ndarray) -> Floats:
    """For each size, the sum over that many of the best candidates."""
    return np.asarray(np.cumsum(values, 1) - values, np.float32)
