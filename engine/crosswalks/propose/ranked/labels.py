"""Slates whose right answers are known."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from icdesk.db.codesets.codes import Code
from icdesk.db.crosswalks.entries import Entry
from icdesk.engine.codesets.variants import closest
from icdesk.engine.crosswalks.propose.ranked.entry_options import leading_rows
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats
from icdesk.engine.crosswalks.propose.ranked.nodes import Node
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space


@dataclass(frozen=True)
class Marks:
    """By row of some pairs."""

    is_known: np.ndarray
    belongs: np.ndarray
    """Some variant of the candidate is in the entry."""
    is_right: np.ndarray
    """The variant that would be proposed is."""
    entry_size: np.ndarray
    is_combination: np.ndarray

    def take(self, rows: np.ndarray) -> "Marks":
        return Marks(**{name: values[rows] for name, values in vars(self).items()})

    def exact_options(self, pairs: Pairs, chance: Floats) -> np.ndarray:
        """Slates by sizes: whether that many leading candidates are just the entry."""
        rows, is_filled = leading_rows(pairs, chance)
        right = self.is_right[rows] & is_filled
        sizes = np.arange(rows.shape[1])
        are_all_right = np.cumsum(right, 1) - right == sizes
        return np.asarray(are_all_right & (self.entry_size[pairs.starts][:, None] == sizes))


def mark(space: Space, pairs: Pairs, entries: Mapping[str, Entry]) -> Marks:
    """Targets that are not in play, such as those of another chapter, do not count."""
    targets = space.target.nodes
    in_play = {code.value for node in targets for code in node.members}
    marks = Marks(*(np.zeros(len(pairs), kind) for kind in (bool, bool, bool, int, bool)))
    for rows in pairs.slates():
        source = known_member(space.source.nodes[pairs.sources[rows.start]], entries)
        if source is None:
            continue
        entry = entries[source.value]
        right = in_play.intersection(entry.codes)
        marks.is_known[rows], marks.entry_size[rows] = True, len(right)
        marks.is_combination[rows] = not entry.singles
        for row in range(rows.start, rows.stop):
            members = targets[pairs.targets[row]].members
            if any(code.value in right for code in members):
                marks.belongs[row] = True
                marks.is_right[row] = closest(members, source).value in right
    return marks


def known_member(node: Node, entries: Mapping[str, Entry]) -> Code | None:
    return next((code for code in node.members if code.value in entries), None)
