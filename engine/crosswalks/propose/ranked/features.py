"""What the ranker knows about each pair before it has ranked any."""

from collections.abc import Iterable, Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.overlap import overlap
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.retrieval import Retrieval, dots
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space, View

_THREADS = ThreadpoolController()
_SOURCES_A_BATCH = 128
_ALSO_RELATIVE = (
    *("blend", "meaning", "gist", "title_words", "all_words", "spelling", "same_names"),
    *("titles_agree", "best_terms", "best_inclusions", "title_with_term", "term_with_title"),
    *("source_terms_found", "target_terms_found", "source_covered", "target_covered"),
    *("source_in_context", "source_anywhere", "target_anywhere", "parents_meaning"),
    *("parents_words", "categories_branch", "with_their_parent", "with_our_parent"),
    *("parent_best_terms", "inherited_best", "source_distinctive", "reverse_gap"),
)


def families(view: View, wanted: Iterable[int]) -> Iterator[Indexes]:
    """Batches of whole categories, since a code is ranked in the light of its kin."""
    shape = view.shape
    chosen = np.flatnonzero(shape.is_code & np.isin(shape.category, shape.category[list(wanted)]))
    chosen = chosen[np.argsort(shape.category[chosen], kind="stable")]
    start = 0
    for end in [*(np.flatnonzero(np.diff(shape.category[chosen])) + 1), len(chosen)]:
        if end - start >= _SOURCES_A_BATCH or end == len(chosen):
            yield chosen[start:end]
            start = end


def describe(space: Space, retrieval: Retrieval, batch: Indexes) -> Pairs:
    slates = [retrieval.candidates(source) for source in batch.tolist()]
    # These products are too small to gain from threads, and waiting on a busy core is costly.
    with _THREADS.limit(limits=1, user_api="blas"):
        overlaps = [overlap(space, *pair) for pair in zip(batch.tolist(), slates, strict=True)]
    sources, targets = np.repeat(batch, [len(slate) for slate in slates]), np.concatenate(slates)
    features = {
        name: np.concatenate([o.features[name] for o in overlaps]) for name in overlaps[0].features
    }
    features |= _similarities(space.source, space.target, sources, targets)
    features |= _reverse(space.source, retrieval, sources, targets)
    features |= retrieval.votes(sources, targets)
    features |= _agreement(space.source, space.target, sources, targets)
    features |= _structure("source", space.source, sources)
    features |= _structure("target", space.target, targets)
    shape = space.target.shape
    features["headings_offered"] = np.full(len(targets), shape.child_count[shape.in_play].any())
    best_names = np.concatenate([o.best_names for o in overlaps])
    pairs = Pairs(sources, targets, best_names, (), np.empty((len(sources), 0), np.float32))
    features |= {f"{name}_behind": pairs.behind_best(features[name]) for name in _ALSO_RELATIVE}
    return pairs.joined(features | {"blend_rank": pairs.ranks(features["blend"])})


def _similarities(ours: View, theirs: View, s: Indexes, t: Indexes) -> dict[str, Floats]:
    s_parent, t_parent = ours.shape.parent[s], theirs.shape.parent[t]
    s_category, t_category = ours.shape.category[s], theirs.shape.category[t]
    comparisons = {
        **{name: (name, s, t) for name in ("meaning", "gist", "branch", "spelling")},
        **{name: (name, s, t) for name in ("title_words", "all_words", "same_names")},
        "with_their_parent": ("meaning", s, t_parent),
        "words_with_their_parent": ("title_words", s, t_parent),
        "with_their_category": ("branch", s, t_category),
        "with_our_parent": ("meaning", s_parent, t),
        "words_with_our_parent": ("title_words", s_parent, t),
        "parents_meaning": ("meaning", s_parent, t_parent),
        "parents_branch": ("branch", s_parent, t_parent),
        "parents_words": ("all_words", s_parent, t_parent),
        "categories_meaning": ("meaning", s_category, t_category),
        "categories_branch": ("branch", s_category, t_category),
        "blocks_branch": ("branch", ours.shape.block[s], theirs.shape.block[t]),
    }
    return {
        name: dots(getattr(ours, matrix)[rows], getattr(theirs, matrix)[columns])
        for name, (matrix, rows, columns) in comparisons.items()
    }


def _reverse(ours: View, retrieval: Retrieval, s: Indexes, t: Indexes) -> dict[str, np.ndarray]:
    """Whether the target would choose this source too."""
    blend, rival = retrieval.blend(s, t), retrieval.best_source[t]
    first, second = retrieval.best_score[t].T
    return {
        "blend": blend,
        "reverse_best": first,
        "reverse_gap": blend - np.where(rival == s, second, first),
        "rival_is_sibling": ours.shape.parent[rival] == ours.shape.parent[s],
        "rival_is_parent": rival == ours.shape.parent[s],
        "rival_is_kin": ours.shape.category[rival] == ours.shape.category[s],
    }


def _agreement(ours: View, theirs: View, s: Indexes, t: Indexes) -> dict[str, np.ndarray]:
    a, b = ours.shape, theirs.shape
    s_one, s_other, t_one, t_other = a.one_side[s], a.other_side[s], b.one_side[t], b.other_side[t]
    opposed = (s_one & ~s_other & t_other & ~t_one) | (s_other & ~s_one & t_one & ~t_other)
    s_any, t_any = s_one | s_other, t_one | t_other
    return {
        "opposed": np.bitwise_count(opposed),
        "qualifier_lost": np.bitwise_count(s_any & ~t_any),
        "qualifier_added": np.bitwise_count(t_any & ~s_any),
        "setting_lost": np.bitwise_count(a.settings[s] & ~b.settings[t]),
        "setting_added": np.bitwise_count(b.settings[t] & ~a.settings[s]),
        "other_agrees": a.other[s] == b.other[t],
        "unspecified_agrees": a.unspecified[s] == b.unspecified[t],
        "with_agrees": a.has_with[s] == b.has_with[t],
        "level_agrees": (a.child_count[s] > 0) == (b.child_count[t] > 0),
        "place_gap": np.abs(a.place[s] - b.place[t]),
    }


def _structure(side: str, view: View, nodes: Indexes) -> dict[str, np.ndarray]:
    shape = view.shape
    parents = shape.parent[nodes]
    flags = ("other", "unspecified", "has_with", "has_without", "ends_other", "ends_unspecified")
    features = {
        name: getattr(shape, name)[nodes] for name in (*flags, "depth", "child_count", "place")
    }
    features |= {
        "siblings": shape.child_count[parents],
        "parent_other": shape.other[parents],
        "terms": view.names.synonym_count[nodes],
        "length": np.diff(view.names.first_word)[view.names.first_name[nodes]],
        "like_parent": dots(view.meaning[nodes], view.meaning[parents]),
    }
    return {f"{side}_{name}": values for name, values in features.items()}
