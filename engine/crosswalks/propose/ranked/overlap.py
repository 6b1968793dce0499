"""How far a source's names and its candidates' names say the same, word by word.

A word counts as covered by the same stem, or in part by a word with a near vector.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.names import NameKind, ranges
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space, View

_UNRELATED_COSINE = 0.3
_MOST_INHERITED = 40
_SAME = 0.9


@dataclass(frozen=True)
class Overlap:
    features: dict[str, Floats]
    best_names: Indexes
    """For each candidate, the source's name and its own that agree best."""


class _Words:
    """The words of some names, end to end."""

    def __init__(self, view: View, names: Indexes) -> None:
        places, self.starts = ranges(view.names.first_word, names)
        self.distinct, self.words = np.unique(view.signed_words[places], return_inverse=True)
        self.weights = view.word_weights[places]
        self.totals = np.add.reduceat(self.weights, self.starts)
        self.bounds = np.append(self.starts, len(places))

    def best_in_each(self, likeness: Floats) -> Floats:
        """Names by the other side's words: how well each name covers each word."""
        # Every name's first word, then every second word: six times as fast as reduceat.
        lengths = np.diff(self.bounds)
        longest_first = np.argsort(-lengths)
        starts = self.starts[longest_first]
        best = likeness[self.words[starts]]
        longer = len(lengths) - np.cumsum(np.bincount(lengths))
        for place, count in enumerate(longer[1:-1].tolist(), 1):
            np.maximum(best[:count], likeness[self.words[starts[:count] + place]], out=best[:count])
        return np.asarray(best[np.argsort(longest_first)])

    def covered(self, best: Floats) -> Floats:
        """These names by the other side's: the share of each name's weight that is covered."""
        weights = sparse.csr_array((self.weights, self.words, self.bounds))
        return np.asarray(weights @ best.T / self.totals[:, None])


def overlap(space: Space, source: int, targets: Indexes) -> Overlap:
    ours, theirs = space.source, space.target
    source_names, own_count = _source_names(ours, source)
    parents, categories = theirs.shape.parent[targets], theirs.shape.category[targets]
    parents = np.where(theirs.shape.depth[targets] > 0, parents, targets)
    nodes, where = np.unique([targets, parents, categories], return_inverse=True)
    at, at_parent, at_category = where.reshape(3, -1)
    target_names, titles = ranges(theirs.names.first_name, nodes)
    left, right = _Words(ours, source_names), _Words(theirs, target_names)
    likeness, contrast = _likeness(space, right.distinct, left.distinct)
    in_target, in_source = right.best_in_each(likeness), left.best_in_each(likeness.T)
    source_covered, target_covered = left.covered(in_target).T, right.covered(in_source)
    both = 2 * source_covered * target_covered / (source_covered + target_covered + 1e-6)

    kinds = theirs.names.kind[target_names]
    is_synonym = (kinds != NameKind.EXCLUSION)[:, None]
    is_inclusion = (kinds <= NameKind.INCLUSION)[:, None]
    own_inclusions = ours.names.kind[source_names[:own_count]] <= NameKind.INCLUSION
    best = np.maximum.reduceat(both * is_synonym, titles)
    own, inherited = best[:, :own_count], best[:, own_count:] if own_count < best.shape[1] else best
    theirs_best = both[:, :own_count].max(1) * is_synonym[:, 0]
    synonyms = np.add.reduceat(is_synonym[:, 0], titles, dtype=np.float32)
    title_row = titles[at]
    by_node = {
        "title_in_term": np.maximum.reduceat(source_covered[:, 0] * is_synonym[:, 0], titles),
        "term_in_title": np.maximum.reduceat(target_covered[:, 0] * is_synonym[:, 0], titles),
        "title_with_term": own[:, 0],
        "best_terms": own.max(1),
        "best_inclusions": np.maximum.reduceat(both * is_inclusion, titles)[:, :own_count][
            :, own_inclusions
        ].max(1),
        "source_terms_found": own.mean(1),
        "source_terms_same": (own > _SAME).mean(1),
        "source_terms_same_count": (own > _SAME).sum(1),
        "source_terms_won": (own >= own[at].max(0) - 0.02).mean(1),
        "target_terms_found": np.add.reduceat(theirs_best, titles) / synonyms,
        "target_terms_same": np.add.reduceat(theirs_best > _SAME, titles, dtype=int) / synonyms,
        "inherited_best": inherited.max(1),
        "inherited_found": inherited.mean(1),
        "excluded": np.maximum.reduceat(both[:, 0] * ~is_synonym[:, 0], titles),
    }
    features = {name: values[at] for name, values in by_node.items()}
    for name in (
        "title_with_term",
        "best_terms",
        "source_terms_found",
        "inherited_best",
        "excluded",
    ):
        features[f"parent_{name}"] = by_node[name][at_parent]
    for name in ("best_terms", "source_terms_found", "inherited_best"):
        features[f"category_{name}"] = by_node[name][at_category]
    features |= {
        "source_covered": source_covered[title_row, 0],
        "target_covered": target_covered[title_row, 0],
        "titles_agree": both[title_row, 0],
        "term_with_title": both[title_row, :own_count].max(1),
        "title_in_source_term": target_covered[title_row, :own_count].max(1),
    }
    above = np.maximum(in_target[titles[at_parent]], in_target[titles[at_category]])
    in_terms = np.maximum.reduceat(in_target * is_synonym, titles)[at]
    features |= _source_title(left, own_count, in_target[title_row], above, in_terms)
    features |= _target_titles(
        right,
        title_row,
        titles[at_parent],
        in_source,
        contrast[:, left.words[: left.bounds[1]]].max(1),
    )
    return Overlap(
        features,
        _best_names(both[:, :own_count] * is_synonym, titles, at, source_names, target_names),
    )


def _source_names(view: View, source: int) -> tuple[Indexes, int]:
    """The source's own synonyms, then those that it inherits, beginning with its parent's title."""
    names, _ = ranges(view.names.first_name, np.array([source, *view.shape.lineage(source)]))
    names = names[view.names.is_synonym[names]]
    own_count = int(view.names.synonym_count[source]) + 1
    return names[: own_count + _MOST_INHERITED], own_count


def _likeness(space: Space, rows: Indexes, columns: Indexes) -> tuple[Floats, Floats]:
    """Between signed words: where both are affirmed or both negated, and where only one is."""
    cosines = space.word_vectors[rows // 2] @ space.word_vectors[columns // 2].T
    near = np.clip((cosines - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE), 0, 1)
    agree = (rows % 2)[:, None] == columns % 2
    return near * agree, near * ~agree


def _source_title(
    left: _Words, own_count: int, in_title: Floats, above: Floats, in_terms: Floats
) -> dict[str, Floats]:
    """What of the source's title each candidate leaves unsaid."""
    words, weights = left.words[: left.bounds[1]], left.weights[: left.bounds[1]]
    in_context = np.maximum(in_title, above)[:, words]
    anywhere = np.maximum(in_context, in_terms[:, words])
    parent_words = left.words[left.bounds[own_count] : left.bounds[own_count:][:2][-1]]
    distinctive = weights * ~np.isin(words, parent_words) + 1e-6
    return {
        "source_same_stems": (in_title[:, words] > 0.99) @ weights / weights.sum(),
        "source_in_context": in_context @ weights / weights.sum(),
        "source_anywhere": anywhere @ weights / weights.sum(),
        "source_worst_gap": ((1 - in_context) * weights).max(1),
        "source_worst_gap_anywhere": ((1 - anywhere) * weights).max(1),
        "source_distinctive": in_title[:, words] @ distinctive / distinctive.sum(),
        "source_distinctive_anywhere": anywhere @ distinctive / distinctive.sum(),
    }


def _target_titles(
    right: _Words, titles: Indexes, parent_titles: Indexes, in_source: Floats, contrast: Floats
) -> dict[str, Floats]:
    """What each candidate's title says that the source does not."""
    places, starts = ranges(right.bounds, titles)
    words, weights = right.words[places], right.weights[places]
    owners = np.repeat(np.arange(len(titles)), np.diff(starts, append=len(places)))
    parent_places, parent_starts = ranges(right.bounds, parent_titles)
    in_parent = np.zeros((len(titles), len(right.distinct)), bool)
    lengths = np.diff(parent_starts, append=len(parent_places))
    in_parent[np.repeat(np.arange(len(titles)), lengths), right.words[parent_places]] = True
    distinctive = weights * ~in_parent[owners, words] + 1e-6
    in_title, anywhere = in_source[0, words], in_source.max(0)[words]

    def share(values: Floats, of: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values * of, starts) / np.add.reduceat(of, starts))

    return {
        "target_same_stems": share((in_title > 0.99).astype(np.float32), weights),
        "target_anywhere": share(anywhere, weights),
        "target_worst_gap": np.maximum.reduceat((1 - in_title) * weights, starts),
        "target_worst_gap_anywhere": np.maximum.reduceat((1 - anywhere) * weights, starts),
        "target_distinctive": share(in_title, distinctive),
        "target_distinctive_anywhere": share(anywhere, distinctive),
        "target_distinctive_weight": np.add.reduceat(distinctive, starts),
        "contradiction": np.maximum.reduceat(contrast[words] * (1 - in_title), starts),
    }


def _best_names(
    agreement: Floats, titles: Indexes, at: Indexes, source_names: Indexes, target_names: Indexes
) -> Indexes:
    owners = np.repeat(np.arange(len(titles)), np.diff(titles, append=len(agreement)))
    rows = np.lexsort((-agreement.max(1).round(2), owners))[titles[at]]
    return np.column_stack([source_names[agreement[rows].argmax(1)], target_names[rows]])
