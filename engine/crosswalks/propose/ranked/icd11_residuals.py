"""Two habits of mapping to and from ICD-11, which the GEMs cannot teach.

Both send a source to the code that contains it. They are rules, not fitted weights.
"""

import numpy as np

from icdesk.db.codesets.codes import System
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space

_SHARE_HANDED_OVER = 0.7


def handed_over(space: Space, pairs: Pairs, chance: Floats) -> Floats:
    """The chances, after each residual candidate has passed most of its own to its container."""
    heirs = _heirs(space, pairs)
    if heirs is None:
        return chance
    width = len(space.target.nodes)
    keys, wanted = pairs.slate * width + pairs.targets, pairs.slate * width + heirs
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    gift = _SHARE_HANDED_OVER * chance * ((keys[rows] == wanted) & (heirs != pairs.targets))
    received = np.bincount(rows, gift, len(keys))
    return np.asarray(1 - (1 - chance + gift) * np.clip(1 - received, 0.01, 1), np.float32)


def _heirs(space: Space, pairs: Pairs) -> Indexes | None:
    ours, theirs, s, t = space.source.shape, space.target.shape, pairs.sources, pairs.targets
    systems = (space.source.system, space.target.system)
    if systems.count(System.ICD11) != 1:
        return None
    if space.target.system is System.ICD11:
        # ICD-11 names more, so its "other" is narrower than the source's. "Unspecified" is not.
        unspecified = np.full(len(theirs.parent), -1)
        unspecified[theirs.parent[theirs.ends_unspecified]] = np.flatnonzero(
            theirs.ends_unspecified
        )
        sibling = unspecified[theirs.parent[t]]
        return np.where(theirs.ends_other[t] & (sibling >= 0), sibling, t)
    # A Z code is its heading under another name, and a named code is new detail within a heading.
    is_unspecified = theirs.unspecified[t] & theirs.ends_unspecified[t]
    is_other = theirs.other[t] & theirs.ends_other[t]
    goes_up = np.where(ours.ends_unspecified[s], is_unspecified, is_other & ~ours.ends_other[s])
    return np.where(goes_up, theirs.parent[t], t)
