"""Second-stage features: first-stage targets for a source's parent, siblings and children."""

import numpy as np
from scipy import sparse

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy, Indexes
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs

FINALISTS = 14
# A source whose chances sum to less than this gets less than a full vote.
_TOTAL_FOR_FULL_VOTE = 0.5
_NO_NEIGHBOURS = -1


def finalists(
    pairs: Pairs,
    first: Floats,
    source_tree: Hierarchy,
    target_tree: Hierarchy,
    select_by: Floats | None = None,
) -> tuple[Pairs, Indexes]:
    """The best of each shortlist with these features added, and which rows of `pairs` they were.

    `first` is the first stage's chance, which also picks the finalists unless `select_by` is given.
    """
    ranks = pairs.ranks(first)
    rows = np.flatnonzero((ranks if select_by is None else pairs.ranks(select_by)) < FINALISTS)
    kept, first = pairs.take(rows), first[rows]
    total = np.add.reduceat(first, kept.starts)[kept.shortlist]
    best = kept.order(first)[kept.starts][kept.shortlist]
    targets, best_targets = kept.targets, kept.targets[best]
    features = {
        "first": first,
        "first_rank": ranks[rows],
        "first_total": total,
        "first_best": first[best],
        "first_share": first / total,
        "first_against_best": first / first[best],
        "sibling_of_best": target_tree.parent[targets] == target_tree.parent[best_targets],
        "category_of_best": target_tree.category[targets] == target_tree.category[best_targets],
        "parent_of_best": targets == target_tree.parent[best_targets],
        "child_of_best": target_tree.parent[targets] == best_targets,
    }
    for name in ("meaning", "source_covered", "target_covered", "best_terms"):
        features[f"{name}_against_best"] = kept[name] - kept[name][best]
    share = first / np.maximum(total, _TOTAL_FOR_FULL_VOTE)
    neighbours = _neighbours(kept.sources[kept.starts], source_tree)
    levels = {
        "code": targets,
        "parent": target_tree.parent[targets],
        "category": target_tree.category[targets],
    }
    for level, groups in levels.items():
        _, columns = np.unique(groups, return_inverse=True)
        share_by_group = sparse.csr_array((share, (kept.shortlist, columns)))
        if level != "code":
            features[f"own_on_{level}"] = share_by_group[kept.shortlist, columns]
        for relation, members in neighbours.items():
            counts = members.sum(1)[kept.shortlist]
            summed = (members @ share_by_group)[kept.shortlist, columns]
            features[f"{relation}_on_{level}"] = np.where(
                counts, summed / np.maximum(counts, 1), _NO_NEIGHBOURS
            )
            if level == "code" and relation in ("siblings", "family"):
                features[f"{relation}_votes"] = summed
    return kept.with_features(features), rows


def _neighbours(sources: Indexes, tree: Hierarchy) -> dict[str, sparse.csr_array]:
    """For each relation within a category, a matrix of which sources are so related."""
    _, category = np.unique(tree.category[sources], return_inverse=True)
    membership = sparse.csr_array((np.ones(len(sources)), (np.arange(len(sources)), category)))
    one, other = (membership @ membership.T).nonzero()
    one, other = one[one != other], other[one != other]
    nodes, others = sources[one], sources[other]
    siblings = tree.parent[nodes] == tree.parent[others]
    relations = {
        "family": np.ones(len(nodes), bool),
        "siblings": siblings,
        "neighbours": siblings & (np.abs(nodes - others) == 1),
        "residual_siblings": siblings & (tree.other[others] | tree.unspecified[others]),
        "parent": tree.parent[nodes] == others,
        "children": tree.parent[others] == nodes,
    }
    size = (len(sources), len(sources))
    return {
        name: sparse.csr_array((np.ones(holds.sum()), (one[holds], other[holds])), shape=size)
        for name, holds in relations.items()
    }
