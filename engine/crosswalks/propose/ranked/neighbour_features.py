"""The second look: where the first ranking sends a source's parent, siblings and children."""

import numpy as np
from scipy import sparse

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy, Indexes
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs

FINALISTS = 14


def finalists(
    pairs: Pairs, first: Floats, ours: Hierarchy, theirs: Hierarchy, merit: Floats | None = None
) -> tuple[Pairs, Indexes]:
    """The best of each slate with the features of kinship, and which rows of `pairs` they were."""
    ranks = pairs.ranks(first)
    rows = np.flatnonzero((ranks if merit is None else pairs.ranks(merit)) < FINALISTS)
    kept, first = pairs.take(rows), first[rows]
    total = np.add.reduceat(first, kept.starts)[kept.slate]
    best = kept.order(first)[kept.starts][kept.slate]
    t, t_best = kept.targets, kept.targets[best]
    features = {
        "first": first,
        "first_rank": ranks[rows],
        "first_total": total,
        "first_best": first[best],
        "first_share": first / total,
        "first_against_best": first / first[best],
        "sibling_of_best": theirs.parent[t] == theirs.parent[t_best],
        "kin_of_best": theirs.category[t] == theirs.category[t_best],
        "parent_of_best": t == theirs.parent[t_best],
        "child_of_best": theirs.parent[t] == t_best,
        **{
            f"{name}_against_best": kept[name] - kept[name][best]
            for name in ("meaning", "source_covered", "target_covered", "best_terms")
        },
    }
    share = first / np.maximum(total, 0.5)
    kin = _kin(kept.sources[kept.starts], ours)
    for level, groups in {
        "code": t,
        "parent": theirs.parent[t],
        "category": theirs.category[t],
    }.items():
        _, columns = np.unique(groups, return_inverse=True)
        mass = sparse.csr_array((share, (kept.slate, columns)))
        if level != "code":
            features[f"own_on_{level}"] = mass[kept.slate, columns]
        for relation, members in kin.items():
            counts = members.sum(1)[kept.slate]
            summed = (members @ mass)[kept.slate, columns]
            features[f"{relation}_on_{level}"] = np.where(
                counts, summed / np.maximum(counts, 1), -1
            )
            if level == "code" and relation in ("siblings", "family"):
                features[f"{relation}_claim"] = summed
    return kept.joined(features), rows


def _kin(sources: Indexes, shape: Hierarchy) -> dict[str, sparse.csr_array]:
    """For each relation, which slates are so related to each. All lie in the source's category."""
    _, category = np.unique(shape.category[sources], return_inverse=True)
    membership = sparse.csr_array((np.ones(len(sources)), (np.arange(len(sources)), category)))
    one, other = (membership @ membership.T).nonzero()
    one, other = one[one != other], other[one != other]
    a, b = sources[one], sources[other]
    siblings = shape.parent[a] == shape.parent[b]
    relations = {
        "family": np.ones(len(a), bool),
        "siblings": siblings,
        "neighbours": siblings & (np.abs(a - b) == 1),
        "residual_siblings": siblings & (shape.other[b] | shape.unspecified[b]),
        "parent": shape.parent[a] == b,
        "children": shape.parent[b] == a,
    }
    size = (len(sources), len(sources))
    return {
        name: sparse.csr_array((np.ones(holds.sum()), (one[holds], other[holds])), shape=size)
        for name, holds in relations.items()
    }
