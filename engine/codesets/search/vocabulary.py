"""Which of a code set's words a typed word may stand for, and how well."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from icdesk.engine.codesets.search.index import Index, Numbers
from icdesk.engine.codesets.search.title_words import EVERYDAY, SIDES, UNSPACED
from icdesk.engine.text.word_vectors import Vectors, WordVectors, unit
from icdesk.engine.text.words import stem

# How well a word of the set matches, where the typed word itself matches by 1.
_SAME_STEM = 0.95
_COMPLETION = 0.85
_EVERYDAY_COMPLETION = 0.97
_LONGER_WORD = 0.55
_INSIDE_WORD = 0.55
_SYNONYM = 0.9

# The cosines from which two words count as related, and as synonyms.
_RELATED_FROM, _SYNONYM_FROM = 0.45, 0.88
# Letters alone place a word that the model has never seen, so it must come closer.
_UNKNOWN_RELATED_FROM = 0.7
_FEWEST_LETTERS_BEGINNING = 3
_FEWEST_LETTERS_INSIDE = 5
_MOST_WORDS_AROUND = 2000
_MOST_STEMS_COMPARED = 100
_WORDS_REMEMBERED = 256
_LAST_LETTER = chr(0x10FFFF)


@dataclass(frozen=True)
class WordMatches:
    words: Numbers
    qualities: Vectors
    by_letters: frozenset[int]
    by_meaning: dict[int, float]
    """The other words, with their qualities."""
    weight: float
    """That of the best match. A word without any weighs as a rare one does."""


class Vocabulary:
    def __init__(self, index: Index, model: WordVectors) -> None:
        self._index = index
        self._model = model
        self._text = index.spellings.tobytes().decode()
        self.words = self._text.split("\n")[:-1]
        self._ends = np.cumsum([len(word) + 1 for word in self.words])
        self._is_everyday = np.array([word in EVERYDAY for word in self.words], bool)
        self._vectors = index.vectors.astype(np.float32)
        self.matches = lru_cache(_WORDS_REMEMBERED)(self._matches)

    def has(self, word: str) -> bool:
        number = self.number(word)
        return self.words[number : number + 1] == [word]

    def number(self, word: str) -> int:
        return bisect_left(self.words, word)

    def begins_a_word(self, letters: str) -> bool:
        longer = self._beginning_with(letters)
        return longer.stop > longer.start

    def _matches(self, typed: str, may_be_unfinished: bool) -> WordMatches:
        """A finished word still matches the words that it begins, but less well."""
        is_whole = self.has(typed)
        is_begun = not is_whole and self.begins_a_word(typed)
        qualities = np.zeros(len(self.words), np.float32)

        def raise_to(words: slice | Numbers, quality: ArrayLike) -> None:
            qualities[words] = np.maximum(qualities[words], quality)

        longer = self._beginning_with(typed)
        if is_begun and (may_be_unfinished or len(typed) >= _FEWEST_LETTERS_BEGINNING):
            raise_to(longer, np.where(self._is_everyday[longer], _EVERYDAY_COMPLETION, _COMPLETION))
        elif may_be_unfinished and not typed.isdigit():
            raise_to(longer, _LONGER_WORD)
        if UNSPACED.fullmatch(typed):
            raise_to(self._around(typed), 1)
        elif len(typed) >= _FEWEST_LETTERS_INSIDE:
            raise_to(self._around(typed), _INSIDE_WORD)
        raise_to(self._with_stem_of(typed), _SAME_STEM)
        if is_whole:
            qualities[longer.start] = 1

        by_letters = frozenset(np.flatnonzero(qualities).tolist())
        if not is_begun or typed in self._model.counts:
            raise_to(slice(None), self._by_meaning(typed))

        words = np.flatnonzero(qualities)
        related = {word: qualities.item(word) for word in words.tolist() if word not in by_letters}
        best = qualities == qualities.max(initial=0)
        weight = self._index.word_weights[best].min() if len(words) else 1
        return WordMatches(words, qualities[words], by_letters, related, float(weight))

    def _beginning_with(self, letters: str) -> slice:
        return slice(self.number(letters), self.number(letters + _LAST_LETTER))

    def _around(self, letters: str) -> Numbers:
        found = islice(re.finditer(re.escape(letters), self._text), _MOST_WORDS_AROUND)
        return np.searchsorted(self._ends, [each.start() for each in found], side="right")

    def _with_stem_of(self, typed: str) -> Numbers:
        root = stem(typed)
        if len(root) <= _FEWEST_LETTERS_BEGINNING:
            forms = (form for form in (root, f"{root}s") if form.isalpha() and self.has(form))
            return np.array([self.number(form) for form in forms], np.intp)
        # A stem may end in another letter than its words, as "injuri" does.
        near = self._beginning_with(root.removesuffix("i"))
        words = range(near.start, near.stop)[:_MOST_STEMS_COMPARED]
        return np.array([word for word in words if stem(self.words[word]) == root], np.intp)

    def _by_meaning(self, typed: str) -> Vectors | float:
        if typed in SIDES or not typed.isalpha() or len(typed) < _FEWEST_LETTERS_BEGINNING:
            return 0
        cosines = self._vectors @ unit(self._model.of_tokens([typed]))[0]
        least = _RELATED_FROM if typed in self._model.counts else _UNKNOWN_RELATED_FROM
        nearness = np.clip((cosines - least) / (_SYNONYM_FROM - least), 0, 1)
        qualities: Vectors = _SYNONYM * nearness[self._index.vector_rows]
        return qualities
