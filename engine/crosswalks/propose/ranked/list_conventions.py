"""Corrections for lists that are mapped to a system on which nothing was trained, such as WHO's.

They are round figures in log odds, chosen on the term lists of the accuracy benchmark.
"""

import numpy as np
from scipy.special import expit, logit

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats
from icdesk.engine.crosswalks.propose.ranked.pairs import EPSILON, Pairs
from icdesk.engine.crosswalks.propose.ranked.vector_space import VectorSpace

# The word model has not met these titles, so the encoder's cosine counts for more than in training.
_SENTENCE_WEIGHT = 5
_ASSUMED_COSINE_GAP = -0.3
# Coders give the unspecified code more readily than an index does, above all if it has every word.
_UNSPECIFIED_BONUS, _COVERING_UNSPECIFIED_BONUS = 0.5, 1
_SUPPLEMENTARY_PENALTY = 5


def with_list_conventions(space: VectorSpace, pairs: Pairs, chance: Floats) -> Floats:
    """The chances in their corrected order. A shortlist's best is no surer than it was."""
    chapters = [space.target.nodes[target].code.chapter for target in pairs.targets.tolist()]
    is_supplementary = np.isin(chapters, space.target.profile.supplementary_chapters)
    unspecified_bonus = _UNSPECIFIED_BONUS + _COVERING_UNSPECIFIED_BONUS * pairs["source_covered"]
    odds = logit(np.clip(chance, EPSILON, 1 - EPSILON))
    corrected = (
        odds
        + _SENTENCE_WEIGHT * np.nan_to_num(pairs["sentence_behind"], nan=_ASSUMED_COSINE_GAP)
        + unspecified_bonus * pairs["target_unspecified"]
        - _SUPPLEMENTARY_PENALTY * is_supplementary
    )
    best_before = np.maximum.reduceat(odds, pairs.starts)[pairs.shortlist]
    return np.asarray(expit(best_before + pairs.behind_best(corrected)), np.float32)
