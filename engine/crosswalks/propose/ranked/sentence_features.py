"""Second-stage features from the sentence encoder, which reads only the close contests.

Encoding is the slowest step of a run. A source whose first candidate is far ahead gains nothing
from it, and nor does a candidate that is far behind. Their features are missing (NaN).
"""

import numpy as np

from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.vector_space import VectorSpace
from icdesk.engine.models.encoders.encoder import Encoder

# A contender is among the first few, with at least this share of the best one's chance.
_MOST_CONTENDERS, _MOST_CONTENDERS_IN_A_LIST = 4, 6
_LEAST_SHARE, _LEAST_SHARE_IN_A_LIST = 0.3, 0.08


def contenders(space: VectorSpace, finalists: Pairs) -> np.ndarray:
    """Which rows are to be encoded: none of a shortlist, or at least two."""
    most = _MOST_CONTENDERS_IN_A_LIST if space.is_list else _MOST_CONTENDERS
    least = _LEAST_SHARE_IN_A_LIST if space.is_list else _LEAST_SHARE
    is_close = (finalists["first_rank"] < most) & (finalists["first_against_best"] >= least)
    is_contest = np.add.reduceat(is_close, finalists.starts, dtype=int) > 1
    return np.asarray(is_close & is_contest[finalists.shortlist])


def with_sentence_features(space: VectorSpace, finalists: Pairs, encoder: Encoder) -> Pairs:
    rows = np.flatnonzero(contenders(space, finalists))
    cosines = np.full(len(finalists), np.nan, np.float32)
    if len(rows):
        cosines[rows] = _title_cosines(space, finalists.take(rows), encoder)
    leaders = finalists.order(finalists["first"])[finalists.starts][finalists.shortlist]
    nearest = np.fmax.reduceat(cosines, finalists.starts)[finalists.shortlist]
    return finalists.with_features(
        {
            "sentence": cosines,
            "sentence_behind": cosines - nearest,
            "sentence_against_best": cosines - cosines[leaders],
        }
    )


def _title_cosines(space: VectorSpace, pairs: Pairs, encoder: Encoder) -> Floats:
    titles = [space.source.written_title(source) for source in pairs.sources.tolist()]
    titles += [space.target.written_title(target) for target in pairs.targets.tolist()]
    sources, targets = np.split(encoder.encode(titles), 2)
    return np.asarray(np.vecdot(sources, targets))
