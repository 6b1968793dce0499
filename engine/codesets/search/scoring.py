"""How well each name answers a query.

A score is the share of the query that the name has, less what the name adds to the query, less
any setting that the query does not name, plus the code's own likelihood. The weights were chosen
on synthetic queries, but none of those that `tests/benchmarks/search_accuracy.py` holds out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from icdesk.engine.codesets.search.index import Index, Numbers
from icdesk.engine.codesets.search.title_words import UNSPACED
from icdesk.engine.codesets.search.vocabulary import WordMatches
from icdesk.engine.text.word_vectors import Vectors

# A name needs this share of the query, and this share of what the fullest name has.
_LEAST_COVERAGE, _LEAST_OF_FULLEST = 0.36, 0.55
# Numbers and short words match by chance, so a name that has only such needs more of the query.
_LEAST_COVERAGE_UNTELLING = 0.65
_FEWEST_TELLING_LETTERS = 4
_ADDED_PENALTY = 0.38
# The weight of added words that costs half of that penalty.
_HALF_PENALTY_WEIGHT = 1.0
_SETTING_PENALTY = 0.1
# A word of a name counts as typed from this quality of match.
_EXPLAINED_FROM = 0.8
# A code has several names, and its family several codes.
_NAMES_A_RESULT, _FEWEST_NAMES = 10, 600


@dataclass(frozen=True)
class QueryWord:
    text: str
    share: float
    matches: WordMatches

    @property
    def weight(self) -> float:
        return self.share * self.matches.weight

    @property
    def is_telling(self) -> bool:
        is_long = self.text.isalpha() and len(self.text) >= _FEWEST_TELLING_LETTERS
        return is_long or bool(UNSPACED.fullmatch(self.text))


@dataclass(frozen=True)
class Scored:
    names: Numbers
    scores: Vectors


def score(
    index: Index,
    query: Sequence[QueryWord],
    settings: int,
    priors: Vectors,
    allowed: NDArray[np.bool_] | None,
    limit: int,
) -> Scored:
    """The best of the names that have enough of the query. `priors` and `allowed` are by name."""
    matched = np.zeros(len(priors), np.float32)
    has_telling_word = np.zeros(len(priors), bool)
    for word in query:
        qualities = _qualities_by_name(index, word.matches)
        matched += word.weight * qualities
        if word.is_telling:
            has_telling_word |= qualities >= _EXPLAINED_FROM
    query_weight = sum(word.weight for word in query)
    if len(query) > 1:
        matched *= has_telling_word | (matched >= _LEAST_COVERAGE_UNTELLING * query_weight)
    if allowed is not None:
        matched *= allowed
    enough = max(_LEAST_COVERAGE * query_weight, _LEAST_OF_FULLEST * matched.max(initial=0))
    names = np.flatnonzero(matched >= enough)
    if not len(names):
        return Scored(names, np.zeros(0, np.float32))

    is_out_of_setting = index.settings[names] & ~np.uint16(settings) != 0
    scores = matched[names] / query_weight + priors[names] - _SETTING_PENALTY * is_out_of_setting
    most = max(_NAMES_A_RESULT * limit, _FEWEST_NAMES)
    if len(names) > most:
        roughly_added = np.maximum(index.name_weights[names] - matched[names], 0)
        best = np.argpartition(_penalty(roughly_added) - scores, most)[:most]
        names, scores = names[best], scores[best]
    return Scored(names, scores - _penalty(_added_weights(index, query, names)))


def _qualities_by_name(index: Index, matches: WordMatches) -> Vectors:
    """How well each name has one word of the query."""
    places, lengths = index.names_by_word.places(matches.words)
    qualities = np.zeros(len(index.positions), np.float32)
    np.maximum.at(qualities, index.word_names[places], np.repeat(matches.qualities, lengths))
    return qualities


def _added_weights(index: Index, query: Sequence[QueryWord], names: Numbers) -> Vectors:
    """For each name, the weight of its words that the query does not have."""
    typed = np.zeros(len(index.word_weights), np.float32)
    for word in query:
        np.maximum.at(typed, word.matches.words, word.matches.qualities)
    places, lengths = index.words_by_name.places(names)
    words = index.name_words[places]
    untyped = np.maximum(1 - typed[words] / _EXPLAINED_FROM, 0)
    added = index.word_weights[words] * index.name_shares[places] * untyped
    sums: Vectors = np.add.reduceat(added, np.cumsum(lengths) - lengths)
    return sums


def _penalty(added: Vectors) -> Vectors:
    return _ADDED_PENALTY * added / (added + _HALF_PENALTY_WEIGHT)
