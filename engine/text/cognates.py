"""The English word that a foreign word is spelt like: neumonía, Pneumonie and пневмония."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel

from icdesk.engine.text.glossary import RULES
from icdesk.engine.text.word_vectors import shipped

_SKELETON = [(re.compile(pattern), text) for pattern, text in RULES["skeleton"].items()]
_ADJECTIVE_ENDING = re.compile(RULES["adjective_ending"])
_GREEK = str.maketrans(RULES["greek"])
_SHORTEST_WORD = 4
# A shorter skeleton is within a letter of many words, so it must match exactly.
_SHORTEST_INEXACT_SKELETON = 5
_LEAST_LIKENESS = 0.8
# Of an adjective and its noun, as Russian's "aortal" and "aorta".
_ROOT_LIKENESS = 0.9
_SKELETONS_COMPARED = 8
# Among like skeletons, these decide: the likeness of the whole words, and the log of the count.
_SPELLING_WEIGHT, _FREQUENCY_WEIGHT = 0.3, 0.02


@dataclass(frozen=True)
class Cognate:
    english: str
    likeness: float
    """Of the two skeletons, from 0 to 1."""


def skeleton(text: str) -> str:
    """Each word of a text in lower-case ASCII, without the spelling that varies by language."""
    for pattern, replacement in _SKELETON:
        text = pattern.sub(replacement, text)
    return text


class Cognates:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        words = [word for word in counts if word.isalpha() and len(word) >= _SHORTEST_WORD]
        self._words: dict[str, list[str]] = {}
        # One pass over all the words is many times faster than one for each.
        for word, reduced in zip(words, skeleton(" ".join(words)).split(" "), strict=True):
            self._words.setdefault(reduced, []).append(word)
        self._by_initial: dict[str, list[str]] = {}
        for reduced in self._words:
            self._by_initial.setdefault(reduced[:1], []).append(reduced)

    def nearest(self, word: str) -> Cognate | None:
        latin = anyascii(word.translate(_GREEK)).lower().replace("'", "")
        if len(latin) < _SHORTEST_WORD:
            return None
        reduced = skeleton(latin)
        alike = process.extract(
            reduced,
            self._by_initial.get(reduced[:1], []),
            scorer=Indel.normalized_similarity,
            score_cutoff=_LEAST_LIKENESS if len(reduced) >= _SHORTEST_INEXACT_SKELETON else 1,
            limit=_SKELETONS_COMPARED,
        )
        found = [
            Cognate(english, likeness)
            for other, likeness, _ in alike
            for english in self._words[other]
        ]
        root = _ADJECTIVE_ENDING.sub("", reduced)
        found += [Cognate(english, _ROOT_LIKENESS) for english in self._words.get(root, ())]
        return max(found, key=lambda cognate: self._score(latin, cognate), default=None)

    def _score(self, latin: str, cognate: Cognate) -> float:
        return (
            cognate.likeness
            + _SPELLING_WEIGHT * Indel.normalized_similarity(latin, cognate.english)
            + _FREQUENCY_WEIGHT * math.log(self._counts[cognate.english])
        )


@cache
def english_cognates() -> Cognates:
    return Cognates(shipped().counts)
