"""The whole entries that a ranked shortlist could stand for: no map, or its first few candidates."""

from dataclasses import dataclass

import numpy as np

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy, Indexes
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs

MOST_TARGETS = 8

_CHANCE_MARGIN = 1e-5

# The pair features that an entry takes over from its first candidate, and from its last.
_FIRST_CANDIDATE_FEATURES = [
    "titles_agree",
    "meaning",
    "best_terms",
    "source_covered",
    "target_covered",
    "reverse_gap",
    "source_other",
    "source_unspecified",
    "source_child_count",
    "source_terms",
    "source_length",
    "target_other",
    "target_unspecified",
    "source_terms_won",
    "source_anywhere",
    "first",
    "source_has_with",
    "qualifier_added",
    "root_votes_root",
    "family_claim",
    "headings_offered",
]
_LAST_CANDIDATE_FEATURES = [
    "source_covered",
    "target_covered",
    "target_distinctive",
    "with_their_parent",
    "first",
]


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


def entry_options(pairs: Pairs, chance: Floats, theirs: Hierarchy) -> EntryOptions:
    rows, is_filled = best_rows(pairs, chance)
    p = np.clip(chance[rows] * is_filled, 1e-5, 1 - 1e-5)
    size = np.arange(MOST_TARGETS + 1)
    last = rows[:, np.maximum(size - 1, 0)]
    targets = pairs.targets[rows]
    parents = theirs.parent[targets]
    total = np.add.reduceat(chance, pairs.starts)[:, None]
    inside = _before(p)
    log_joint = _before(np.log(p)) + np.log1p(-p).sum(1, keepdims=True) - _before(np.log1p(-p))
    expected_f1 = 2 * inside / (size + total + 1e-6)
    with_best = _before(parents == parents[:, :1])
    features = [
        *(size, log_joint, log_joint - log_joint.max(1, keepdims=True), expected_f1, inside, total),
        *(p[:, :1], p[:, 1:2], chance[last], p, p / chance[last], total - inside),
        with_best / np.maximum(size, 1),
        with_best / np.maximum(theirs.child_count[parents[:, :1]], 1),
        _before(theirs.category[targets] == theirs.category[targets[:, :1]]) / np.maximum(size, 1),
        _before(theirs.root[targets] == theirs.root[targets[:, :1]]) / np.maximum(size, 1),
        parents == theirs.parent[pairs.targets[last]],
        theirs.variant_count[targets[:, :1]],
        *(pairs[name][rows[:, :1]] for name in _OF_BEST),
        *(pairs[name][last] for name in _OF_LAST),
    ]
    values = np.stack([np.broadcast_to(f, p.shape) for f in features], -1).astype(np.float32)
    return EntryOptions(values, _before(is_filled) == size, expected_f1, chance[last])


def _before(values: np.ndarray) -> Floats:
    """For each size, the sum over that many leading places."""
    return np.asarray(np.cumsum(values, 1) - values, np.float32)
