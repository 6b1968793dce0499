"""First-stage features: how a source and a candidate compare in meaning, words and position."""

from collections.abc import Iterable, Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.names import group_members
from icdesk.engine.crosswalks.propose.ranked.overlap import overlap
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.retrieval import Retrieval, row_products
from icdesk.engine.crosswalks.propose.ranked.vector_space import IndexedSide, VectorSpace

_THREADS = ThreadpoolController()
# The first batch is small, so that it is out soon. Later ones grow, which saves work.
_FIRST_BATCH, _LARGEST_BATCH = 128, 512
# These are also given as the gap to the best value in the shortlist.
_ALSO_RELATIVE = (
    "blend", "meaning", "names_meaning", "title_words", "all_words", "nearest_name", "same_names",
    "titles_agree", "best_terms", "best_inclusions", "title_with_term", "term_with_title",
    "source_terms_found", "target_terms_found", "source_covered", "target_covered",
    "source_in_context", "source_anywhere", "target_anywhere", "parents_meaning",
    "parents_words", "categories_branch", "with_target_parent", "with_source_parent",
    "parent_best_terms", "inherited_best", "source_distinctive", "reverse_gap",
    "nearest_names_mean", "with_target_category",
)  # fmt: skip


def category_batches(side: IndexedSide, wanted: Iterable[int]) -> Iterator[Indexes]:
    """Batches of whole categories, since the second stage looks at a code's neighbours.

    The most used categories come first, so that their review can begin at once.
    """
    tree = side.tree
    chosen = np.flatnonzero(tree.is_code & np.isin(tree.category, tree.category[list(wanted)]))
    usage = [sum(code.usage or 0 for code in node.members) for node in side.nodes]
    categories = tree.category[chosen]
    chosen = chosen[np.lexsort((categories, -np.bincount(tree.category, usage)[categories]))]
    start, size = 0, _FIRST_BATCH
    for end in [*(np.flatnonzero(np.diff(tree.category[chosen])) + 1), len(chosen)]:
        if end - start >= size or end == len(chosen):
            yield chosen[start:end]
            start, size = end, min(2 * size, _LARGEST_BATCH)


def pair_features(space: VectorSpace, retrieval: Retrieval, batch: Indexes) -> Pairs:
    shortlists = [retrieval.candidates(source) for source in batch.tolist()]
    # These products are too small to gain from threads, and waiting on a busy core is costly.
    with _THREADS.limit(limits=1, user_api="blas"):
        overlaps = [overlap(space, *pair) for pair in zip(batch.tolist(), shortlists, strict=True)]
    sizes = [len(shortlist) for shortlist in shortlists]
    sources = np.repeat(batch, sizes)
    targets = np.concatenate(shortlists)
    features = {
        name: np.concatenate([each.features[name] for each in overlaps])
        for name in overlaps[0].features
    }
    features |= _similarities(space.source, space.target, sources, targets)
    features["blend"] = retrieval.blend(sources, targets)
    rivals = _reverse(space.source, retrieval, sources, targets, features["blend"])
    # A list's rows say nothing about each other, and may well say the same.
    features |= dict.fromkeys(rivals, np.zeros(len(sources))) if space.is_list else rivals
    features |= retrieval.votes(sources, targets)
    features |= _agreement(space.source, space.target, sources, targets)
    features |= _structure("source", space.source, sources)
    features |= _structure("target", space.target, targets)
    features["source_unknown_words"] = np.repeat(_unknown_words(space, batch), sizes)
    tree = space.target.tree
    features["headings_offered"] = np.full(len(targets), tree.child_count[tree.in_scope].any())
    best_names = np.concatenate([each.best_names for each in overlaps])
    pairs = Pairs(sources, targets, best_names, (), np.empty((len(sources), 0), np.float32))
    features |= {f"{name}_behind": pairs.behind_best(features[name]) for name in _ALSO_RELATIVE}
    return pairs.with_features(features | {"blend_rank": pairs.ranks(features["blend"])})


def _unknown_words(space: VectorSpace, sources: Indexes) -> Floats:
    """For each source, the share of its title's words that the word model has never met."""
    names = space.source.names
    places, starts = group_members(names.first_word, names.first_name[sources])
    unknown = np.add.reduceat(~space.is_known_word[names.words[places]], starts, dtype=np.float32)
    return np.asarray(unknown / np.diff(starts, append=len(places)))


def _similarities(
    source: IndexedSide, target: IndexedSide, sources: Indexes, targets: Indexes
) -> dict[str, Floats]:
    """Cosines between the two codes, and between the headings above them."""
    source_parents, target_parents = source.tree.parent[sources], target.tree.parent[targets]
    source_categories = source.tree.category[sources]
    target_categories = target.tree.category[targets]
    comparisons = {
        "meaning": ("meaning", sources, targets),
        "names_meaning": ("names_meaning", sources, targets),
        "branch": ("branch", sources, targets),
        "title_words": ("title_words", sources, targets),
        "all_words": ("all_words", sources, targets),
        "same_names": ("same_names", sources, targets),
        "with_target_parent": ("meaning", sources, target_parents),
        "words_with_target_parent": ("title_words", sources, target_parents),
        "with_target_category": ("branch", sources, target_categories),
        "with_source_parent": ("meaning", source_parents, targets),
        "words_with_source_parent": ("title_words", source_parents, targets),
        "parents_meaning": ("meaning", source_parents, target_parents),
        "parents_branch": ("branch", source_parents, target_parents),
        "parents_words": ("all_words", source_parents, target_parents),
        "categories_meaning": ("meaning", source_categories, target_categories),
        "categories_branch": ("branch", source_categories, target_categories),
        "blocks_branch": ("branch", source.tree.block[sources], target.tree.block[targets]),
    }
    return {
        name: row_products(getattr(source, matrix)[rows], getattr(target, matrix)[columns])
        for name, (matrix, rows, columns) in comparisons.items()
    }


def _reverse(
    source: IndexedSide, retrieval: Retrieval, sources: Indexes, targets: Indexes, blend: Floats
) -> dict[str, np.ndarray]:
    """Whether this source is also the target's nearest, and if not, how the rival is related."""
    rival = retrieval.best_source[targets]
    first, second = retrieval.best_score[targets].T
    return {
        "reverse_best": first,
        "reverse_gap": blend - np.where(rival == sources, second, first),
        "rival_is_sibling": source.tree.parent[rival] == source.tree.parent[sources],
        "rival_is_parent": rival == source.tree.parent[sources],
        "rival_in_category": source.tree.category[rival] == source.tree.category[sources],
    }


def _agreement(
    source: IndexedSide, target: IndexedSide, sources: Indexes, targets: Indexes
) -> dict[str, np.ndarray]:
    """Whether the titles' qualifiers ("acute", "other", "with") and the codes' levels match."""
    source_tree, target_tree = source.tree, target.tree
    source_first = source_tree.qualifiers[sources]
    source_second = source_tree.opposite_qualifiers[sources]
    target_first = target_tree.qualifiers[targets]
    target_second = target_tree.opposite_qualifiers[targets]
    in_source, in_target = source_first | source_second, target_first | target_second
    # Each title has just one word of a pair of opposites, and not the same one.
    opposed = (source_first ^ source_second) & (target_first ^ target_second)
    opposed &= source_first ^ target_first
    return {
        "opposed": np.bitwise_count(opposed),
        "qualifier_lost": np.bitwise_count(in_source & ~in_target),
        "qualifier_added": np.bitwise_count(in_target & ~in_source),
        "setting_lost": np.bitwise_count(
            source_tree.settings[sources] & ~target_tree.settings[targets]
        ),
        "setting_added": np.bitwise_count(
            target_tree.settings[targets] & ~source_tree.settings[sources]
        ),
        "other_agrees": source_tree.other[sources] == target_tree.other[targets],
        "unspecified_agrees": source_tree.unspecified[sources] == target_tree.unspecified[targets],
        "with_agrees": source_tree.has_with[sources] == target_tree.has_with[targets],
        "level_agrees": (source_tree.child_count[sources] > 0)
        == (target_tree.child_count[targets] > 0),
        "place_gap": np.abs(source_tree.place[sources] - target_tree.place[targets]),
    }


def _structure(prefix: str, side: IndexedSide, nodes: Indexes) -> dict[str, np.ndarray]:
    tree = side.tree
    parents = tree.parent[nodes]
    flags = ("other", "unspecified", "has_with", "has_without", "ends_other", "ends_unspecified")
    features = {
        name: getattr(tree, name)[nodes] for name in (*flags, "depth", "child_count", "place")
    }
    features |= {
        "siblings": tree.child_count[parents],
        "parent_other": tree.other[parents],
        "terms": side.names.synonym_count[nodes],
        "length": np.diff(side.names.first_word)[side.names.first_name[nodes]],
        "vector_length": side.title_length[nodes],
        "is_circumstance": tree.is_circumstance[nodes],
        "has_setting": tree.settings[nodes] > 0,
        "like_parent": row_products(side.meaning[nodes], side.meaning[parents]),
    }
    return {f"{prefix}_{name}": values for name, values in features.items()}
