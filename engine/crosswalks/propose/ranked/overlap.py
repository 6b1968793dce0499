"""How far a source's names and its candidates' names say the same, word by word.

A word counts as covered by the same stem, or in part by a word with a near vector.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.names import NameKind, group_members
from icdesk.engine.crosswalks.propose.ranked.pairs import EPSILON
from icdesk.engine.crosswalks.propose.ranked.vector_space import IndexedSide, VectorSpace

_UNRELATED_COSINE = 0.3
_MOST_INHERITED_NAMES = 40
# The agreement above which two names, or two words, count as the same.
_SAME_NAME, _SAME_STEM = 0.9, 0.99
# A candidate this close to the best on one of the source's terms shares the win.
_TIE_MARGIN = 0.02

# The features that are also given for a candidate's parent, and for its category.
_OF_PARENT = (
    "nearest_name", "title_with_term", "best_terms", "source_terms_found", "inherited_best",
    "excluded",
)  # fmt: skip
_OF_CATEGORY = ("nearest_name", "best_terms", "source_terms_found", "inherited_best")


@dataclass(frozen=True)
class Overlap:
    features: dict[str, Floats]
    best_names: Indexes
    """For each candidate, the source's name and its own that agree best."""


class _Words:
    """The words of some names, end to end."""

    def __init__(self, side: IndexedSide, names: Indexes) -> None:
        places, self.starts = group_members(side.names.first_word, names)
        self.distinct, self.words = np.unique(side.signed_words[places], return_inverse=True)
        self.weights = side.word_weights[places]
        self.totals = np.add.reduceat(self.weights, self.starts)
        self.bounds = np.append(self.starts, len(places))

    def of_name(self, name: int) -> Indexes:
        """The words of one name. None past the last name."""
        if name >= len(self.starts):
            return self.words[:0]
        return self.words[self.bounds[name] : self.bounds[name + 1]]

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


def overlap(space: VectorSpace, source: int, targets: Indexes) -> Overlap:
    """Compares each name of the source with each name of the candidates and their headings.

    Matrices have a row for each target name and a column for each source name, titles first.
    """
    source_side, target_side = space.source, space.target
    source_names, own_count = _source_names(source_side, source)
    tree = target_side.tree
    parent_nodes = np.where(tree.depth[targets] > 0, tree.parent[targets], targets)
    nodes, places = np.unique([targets, parent_nodes, tree.category[targets]], return_inverse=True)
    candidates, parents, categories = places.reshape(3, -1)
    target_names, titles = group_members(target_side.names.first_name, nodes)
    source_words = _Words(source_side, source_names)
    target_words = _Words(target_side, target_names)
    likeness, contrast = _likeness(space, target_words.distinct, source_words.distinct)
    in_target = target_words.best_in_each(likeness)
    in_source = source_words.best_in_each(likeness.T)
    source_covered = source_words.covered(in_target).T
    target_covered = target_words.covered(in_source)
    agreement = 2 * source_covered * target_covered / (source_covered + target_covered + EPSILON)

    kinds = target_side.names.kind[target_names]
    is_synonym = (kinds != NameKind.EXCLUSION)[:, None]
    is_inclusion = (kinds <= NameKind.INCLUSION)[:, None]
    own_inclusions = source_side.names.kind[source_names[:own_count]] <= NameKind.INCLUSION
    best = np.maximum.reduceat(agreement * is_synonym, titles)
    own = best[:, :own_count]
    inherited = best[:, own_count:] if own_count < best.shape[1] else best
    by_inclusion = np.maximum.reduceat(agreement * is_inclusion, titles)[:, :own_count]
    best_by_target_name = agreement[:, :own_count].max(1) * is_synonym[:, 0]
    synonyms = np.add.reduceat(is_synonym[:, 0], titles, dtype=np.float32)
    candidate_titles = titles[candidates]
    own_vectors = source_side.name_vectors(source_names[:own_count])
    cosines = target_side.name_vectors(target_names) @ own_vectors.T
    nearest = np.maximum.reduceat(cosines * is_synonym, titles)
    by_node = {
        "nearest_name": nearest[:, 0],
        "nearest_names": nearest.max(1),
        "nearest_names_mean": nearest.mean(1),
        "title_in_term": np.maximum.reduceat(source_covered[:, 0] * is_synonym[:, 0], titles),
        "term_in_title": np.maximum.reduceat(target_covered[:, 0] * is_synonym[:, 0], titles),
        "title_with_term": own[:, 0],
        "best_terms": own.max(1),
        "best_inclusions": by_inclusion[:, own_inclusions].max(1),
        "source_terms_found": own.mean(1),
        "source_terms_same": (own > _SAME_NAME).mean(1),
        "source_terms_same_count": (own > _SAME_NAME).sum(1),
        "source_terms_won": (own >= own[candidates].max(0) - _TIE_MARGIN).mean(1),
        "target_terms_found": np.add.reduceat(best_by_target_name, titles) / synonyms,
        "target_terms_same": np.add.reduceat(best_by_target_name > _SAME_NAME, titles, dtype=int)
        / synonyms,
        "inherited_best": inherited.max(1),
        "inherited_found": inherited.mean(1),
        "excluded": np.maximum.reduceat(agreement[:, 0] * ~is_synonym[:, 0], titles),
    }
    features = {name: values[candidates] for name, values in by_node.items()}
    for name in _OF_PARENT:
        features[f"parent_{name}"] = by_node[name][parents]
    for name in _OF_CATEGORY:
        features[f"category_{name}"] = by_node[name][categories]
    features |= {
        "source_covered": source_covered[candidate_titles, 0],
        "target_covered": target_covered[candidate_titles, 0],
        "titles_agree": agreement[candidate_titles, 0],
        "term_with_title": agreement[candidate_titles, :own_count].max(1),
        "title_in_source_term": target_covered[candidate_titles, :own_count].max(1),
    }
    above = np.maximum(in_target[titles[parents]], in_target[titles[categories]])
    in_terms = np.maximum.reduceat(in_target * is_synonym, titles)[candidates]
    features |= _source_title_features(
        source_words, own_count, in_target[candidate_titles], above, in_terms
    )
    title_contrast = contrast[:, source_words.of_name(0)].max(1)
    features |= _target_title_features(
        target_words, candidate_titles, titles[parents], in_source, title_contrast
    )
    with_synonyms = agreement[:, :own_count] * is_synonym
    best_names = _best_names(with_synonyms, titles, candidates, source_names, target_names)
    return Overlap(features, best_names)


def _source_names(side: IndexedSide, source: int) -> tuple[Indexes, int]:
    """The source's own synonyms, then those that it inherits, beginning with its parent's title."""
    names, _ = group_members(
        side.names.first_name, np.array([source, *side.tree.ancestors(source)])
    )
    names = names[side.names.is_synonym[names]]
    own_count = int(side.names.synonym_count[source]) + 1
    return names[: own_count + _MOST_INHERITED_NAMES], own_count


def _likeness(space: VectorSpace, rows: Indexes, columns: Indexes) -> tuple[Floats, Floats]:
    """Between signed words: where both are affirmed or both negated, and where only one is."""
    cosines = space.word_vectors[rows // 2] @ space.word_vectors[columns // 2].T
    near = np.clip((cosines - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE), 0, 1)
    agree = (rows % 2)[:, None] == columns % 2
    return near * agree, near * ~agree


def _source_title_features(
    source_words: _Words, own_count: int, in_title: Floats, above: Floats, in_terms: Floats
) -> dict[str, Floats]:
    """What of the source's title each candidate leaves unsaid."""
    words = source_words.of_name(0)
    weights = source_words.weights[: len(words)]
    in_context = np.maximum(in_title, above)[:, words]
    anywhere = np.maximum(in_context, in_terms[:, words])
    parent_words = source_words.of_name(own_count)
    distinctive = weights * ~np.isin(words, parent_words) + EPSILON
    return {
        "source_same_stems": (in_title[:, words] > _SAME_STEM) @ weights / weights.sum(),
        "source_in_context": in_context @ weights / weights.sum(),
        "source_anywhere": anywhere @ weights / weights.sum(),
        "source_worst_gap": ((1 - in_context) * weights).max(1),
        "source_worst_gap_anywhere": ((1 - anywhere) * weights).max(1),
        "source_distinctive": in_title[:, words] @ distinctive / distinctive.sum(),
        "source_distinctive_anywhere": anywhere @ distinctive / distinctive.sum(),
    }


def _target_title_features(
    target_words: _Words,
    titles: Indexes,
    parent_titles: Indexes,
    in_source: Floats,
    contrast: Floats,
) -> dict[str, Floats]:
    """What each candidate's title says that the source does not."""
    places, starts = group_members(target_words.bounds, titles)
    words, weights = target_words.words[places], target_words.weights[places]
    owners = np.repeat(np.arange(len(titles)), np.diff(starts, append=len(places)))
    parent_places, parent_starts = group_members(target_words.bounds, parent_titles)
    in_parent = np.zeros((len(titles), len(target_words.distinct)), bool)
    lengths = np.diff(parent_starts, append=len(parent_places))
    in_parent[np.repeat(np.arange(len(titles)), lengths), target_words.words[parent_places]] = True
    distinctive = weights * ~in_parent[owners, words] + EPSILON
    in_title, anywhere = in_source[0, words], in_source.max(0)[words]

    def share(values: Floats, of: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values * of, starts) / np.add.reduceat(of, starts))

    return {
        "target_same_stems": share((in_title > _SAME_STEM).astype(np.float32), weights),
        "target_anywhere": share(anywhere, weights),
        "target_worst_gap": np.maximum.reduceat((1 - in_title) * weights, starts),
        "target_worst_gap_anywhere": np.maximum.reduceat((1 - anywhere) * weights, starts),
        "target_distinctive": share(in_title, distinctive),
        "target_distinctive_anywhere": share(anywhere, distinctive),
        "target_distinctive_weight": np.add.reduceat(distinctive, starts),
        "contradiction": np.maximum.reduceat(contrast[words] * (1 - in_title), starts),
    }


def _best_names(
    agreement: Floats,
    titles: Indexes,
    candidates: Indexes,
    source_names: Indexes,
    target_names: Indexes,
) -> Indexes:
    owners = np.repeat(np.arange(len(titles)), np.diff(titles, append=len(agreement)))
    rows = np.lexsort((-agreement.max(1).round(2), owners))[titles[candidates]]
    return np.column_stack([source_names[agreement[rows].argmax(1)], target_names[rows]])
