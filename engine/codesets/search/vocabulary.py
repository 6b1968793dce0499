"""Which of a code set's words a typed word may stand for, and how well."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from icdesk.engine.codesets.search.index import Index, Numbers
from icdesk.engine.codesets.search.title_words import EVERYDAY, SIDES, UNSPACED
from icdesk.engine.text.spelling import is_known
from icdesk.engine.text.word_vectors import NEGATION_MARK, Vectors, WordVectors, unit
from icdesk.engine.text.words import stem

# How well a word of the set matches, where the typed word itself matches by 1.
_SAME_STEM = 0.95
_ONE_SLIP = 0.85
# For a rare and an everyday word that it begins: if it is no word itself, and if it is.
_COMPLETIONS = (0.85, 0.97)
_LONGER_WORDS = (0.55, 0.7)
_INSIDE_WORD = 0.55
_SYNONYM = 0.9

# The cosines from which two words count as related, and as synonyms.
_RELATED_FROM, _SYNONYM_FROM = 0.38, 0.8
# A word means two others if it is this near their sum, and by this much nearer than to either.
_BOTH_FROM, _BOTH_MARGIN = 0.78, 0.1
# Letters alone place a word that the model has never seen, so it must come closer.
_UNKNOWN_RELATED_FROM = 0.7
_SHORT_WORD_LETTERS = 3
_FEWEST_LETTERS_INSIDE = 5
_FEWEST_LETTERS_MENDED = 5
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

    def with_related(self, related: dict[int, float]) -> "WordMatches":
        """A word may then be listed twice, and its better quality counts."""
        return replace(
            self,
            words=np.append(self.words, list(related)),
            qualities=np.append(self.qualities, np.array(list(related.values()), np.float32)),
            by_meaning=self.by_meaning | related,
        )


class Vocabulary:
    def __init__(self, index: Index, model: WordVectors) -> None:
        self._index = index
        self._model = model
        self._text = index.spellings.tobytes().decode()
        self.words = self._text.split("\n")[:-1]
        self._ends = np.cumsum([len(word) + 1 for word in self.words])
        self._is_everyday = np.array([word in EVERYDAY for word in self.words], bool)
        negative = (NEGATION_MARK, "non")
        self._is_negative = np.array([word.startswith(negative) for word in self.words], bool)
        self._vectors = index.vectors.astype(np.float32)
        self.matches = lru_cache(_WORDS_REMEMBERED)(self._matches)
        self.meaning_both = lru_cache(_WORDS_REMEMBERED)(self._meaning_both)

    def has(self, word: str) -> bool:
        number = self.number(word)
        return self.words[number : number + 1] == [word]

    def number(self, word: str) -> int:
        return bisect_left(self.words, word)

    def begins_a_word(self, letters: str) -> bool:
        longer = self._beginning_with(letters)
        return bool(longer.stop > longer.start)

    def _matches(self, typed: str, may_be_unfinished: bool) -> WordMatches:
        qualities = self._by_letters(typed, may_be_unfinished)
        by_letters = frozenset(np.flatnonzero(qualities).tolist())
        is_in_set = self.begins_a_word(typed)
        if self.has(typed) or not is_in_set or typed in self._model.counts:
            np.maximum(qualities, self._by_meaning(typed), out=qualities)
        if not is_in_set:
            _raise_to(qualities, self._one_slip_from(typed), _ONE_SLIP)

        words = np.flatnonzero(qualities)
        related = {word: qualities.item(word) for word in words.tolist() if word not in by_letters}
        best = qualities == qualities.max(initial=0)
        weight = self._index.word_weights[best].min() if len(words) else 1
        return WordMatches(words, qualities[words], by_letters, related, float(weight))

    def _meaning_both(self, first: str, second: str) -> dict[int, float]:
        """The words that say two typed ones at once, as "cervicalgia" does "neck pain"."""
        if not (first in self._model.counts and second in self._model.counts):
            return {}
        apart = self._model.of_tokens([first, second])
        cosines = self._vectors @ unit(np.vstack([apart.sum(0), apart])).T
        both, either = cosines[:, 0], cosines[:, 1:].max(1)
        is_both = (both >= _BOTH_FROM) & (both >= either + _BOTH_MARGIN)
        words = np.flatnonzero(is_both[self._index.vector_rows]).tolist()
        return {word: _SYNONYM for word in words if not self._is_negative[word]}

    def _by_letters(self, typed: str, may_be_unfinished: bool) -> Vectors:
        qualities = np.zeros(len(self.words), np.float32)
        is_whole = self.has(typed)
        longer = self._beginning_with(typed)
        # People cut short any word of a query, as in "chr kid dis".
        if may_be_unfinished or (typed.isalpha() and len(typed) > 1):
            rare, everyday = _LONGER_WORDS if is_whole else _COMPLETIONS
            qualities[longer] = np.where(self._is_everyday[longer], everyday, rare)
        if UNSPACED.fullmatch(typed):
            _raise_to(qualities, self._around(typed), 1)
        elif len(typed) >= _FEWEST_LETTERS_INSIDE:
            around = self._around(typed)
            _raise_to(qualities, around[~self._is_negative[around]], _INSIDE_WORD)
        _raise_to(qualities, self._with_stem_of(typed), _SAME_STEM)
        if is_whole:
            qualities[longer.start] = 1
        return qualities

    def _one_slip_from(self, typed: str) -> Numbers:
        """For the words that the term reader cannot mend: another language's, and a site's own."""
        if len(typed) < _FEWEST_LETTERS_MENDED or not typed.isalpha() or is_known(typed):
            return np.zeros(0, np.intp)
        same_initial = self._beginning_with(typed[0])
        near = process.extract(typed, self.words[same_initial], scorer=OSA.distance, score_cutoff=1)
        return np.array([same_initial.start + place for _, _, place in near], np.intp)

    def _beginning_with(self, letters: str) -> slice:
        return slice(self.number(letters), self.number(letters + _LAST_LETTER))

    def _around(self, letters: str) -> Numbers:
        found = islice(re.finditer(re.escape(letters), self._text), _MOST_WORDS_AROUND)
        return np.searchsorted(self._ends, [each.start() for each in found], side="right")

    def _with_stem_of(self, typed: str) -> Numbers:
        root = stem(typed)
        if len(root) <= _SHORT_WORD_LETTERS:
            forms = (form for form in (root, f"{root}s") if form.isalpha() and self.has(form))
            return np.array([self.number(form) for form in forms], np.intp)
        # A stem may end in another letter than its words, as "injuri" does.
        near = self._beginning_with(root.removesuffix("i"))
        words = range(near.start, near.stop)[:_MOST_STEMS_COMPARED]
        return np.array([word for word in words if stem(self.words[word]) == root], np.intp)

    def _by_meaning(self, typed: str) -> Vectors | float:
        if typed in SIDES or not typed.isalpha() or len(typed) < _SHORT_WORD_LETTERS:
            return 0
        cosines = self._vectors @ unit(self._model.of_tokens([typed]))[0]
        least = _RELATED_FROM if typed in self._model.counts else _UNKNOWN_RELATED_FROM
        nearness = np.clip((cosines - least) / (_SYNONYM_FROM - least), 0, 1)
        qualities: Vectors = _SYNONYM * nearness[self._index.vector_rows]
        qualities[self._beginning_with(NEGATION_MARK)] = 0
        return qualities


def _raise_to(qualities: Vectors, words: Numbers, least: float) -> None:
    qualities[words] = np.maximum(qualities[words], least)
