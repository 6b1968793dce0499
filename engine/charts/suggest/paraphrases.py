"""Finding titles and terms that a note says in other words."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property

import numpy as np

from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.lexicon import Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.scoring import chapter_penalty
from icdesk.engine.charts.suggest.sentences import Sentence, Word, bag_of
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.runtime.progress import Progress, silent
from icdesk.engine.text.normalise import folded
from icdesk.engine.text.word_vectors import Vectors, shipped

_LEAST_COSINE = 0.78
_MOST_WORDS_IN_A_RUN = 4
_MOST_CONCEPTS_IN_A_WORDING = 3
_RUNS_PER_BATCH = 128
_SHORTLIST = 8

Run = tuple[Word, ...]


class Paraphrases:
    """The word model finds the nearest wordings. An encoder, if one is given, chooses among them.

    The word model knows only English, so in another language the encoder reads every wording.
    """

    def __init__(
        self, dictionary: Dictionary, encoder: Encoder | None = None, progress: Progress = silent
    ) -> None:
        self._dictionary, self._encoder, self._progress = dictionary, encoder, progress
        self._foreign_encoder = encoder if dictionary.language.name != "en" else None

    def mentions(
        self, text: str, sentences: Sequence[Sentence], matched: Set[int]
    ) -> Iterator[tuple[int, Mention]]:
        """For the runs that hold no word in `matched`, each with the number of its sentence."""
        occurrences = defaultdict(list)
        for number, sentence in enumerate(sentences):
            for run in _runs(text, sentence):
                if self._is_complaint(run) and matched.isdisjoint(word.begin for word in run):
                    occurrences[self._reworded(text, run)].append((number, run))
        for quote, wording, cosine in self._nearest(list(occurrences)):
            if cosine >= _LEAST_COSINE:
                for number, run in occurrences[quote]:
                    mention = _mention(run, wording, cosine)
                    yield number, self._dictionary.made_billable(mention, sentences[number])

    def closest(
        self, text: str, sentences: Sequence[Sentence], codes: Collection[str]
    ) -> Iterator[Mention]:
        """For each code, the run of words that is nearest to its title, however far that is."""
        runs = [run for sentence in sentences for run in _runs(text, sentence)]
        if not runs or not codes:
            return
        titles = [self._dictionary.codes[code].title for code in codes]
        quotes = [self._reworded(text, run) for run in runs]
        # The titles would tell which codes a patient has, so they stay out of the cache too.
        cosines = self._encode(titles) @ self._encode(quotes).T
        bags = list(map(bag_of, runs))
        for code, title, row in zip(codes, titles, cosines, strict=True):
            said = frozenset(self._dictionary.language.concepts(title))
            # A mere part is no paraphrase: "left kidney" is near to every disease of it.
            if others := [number for number, bag in enumerate(bags) if not bag < said]:
                best, cosine = self._choose(title, row[others], [quotes[n] for n in others])
                phrase = Phrase(said, code, PhraseOrigin.TITLE, title)
                yield _mention(runs[others[best]], phrase, cosine)

    def _nearest(self, quotes: Sequence[str]) -> Iterator[tuple[str, Phrase, float]]:
        if not quotes or not self._phrases:
            return
        for start in range(0, len(quotes), _RUNS_PER_BATCH):
            batch = quotes[start : start + _RUNS_PER_BATCH]
            for quote, row in zip(batch, (self._vectors @ self._encode(batch).T).T, strict=True):
                best, cosine = self._choose(quote, row, self._wordings)
                yield quote, self._phrases[best], cosine

    def _choose(self, text: str, cosines: Vectors, candidates: Sequence[str]) -> tuple[int, float]:
        """The number of the candidate that is nearest to a text, and its cosine."""
        if self._encoder is None or self._foreign_encoder:
            return int(cosines.argmax()), float(cosines.max())
        shortlist = np.argsort(-cosines)[:_SHORTLIST]
        vectors = self._encoder.encode_private([text, *(candidates[n] for n in shortlist)])
        confirmed = vectors[1:] @ vectors[0]
        return int(shortlist[confirmed.argmax()]), float(confirmed.max())

    def _encode(self, texts: Sequence[str]) -> Vectors:
        if self._foreign_encoder:
            return self._foreign_encoder.encode_private(texts)
        return shipped().encode(texts)

    @cached_property
    def _phrases(self) -> list[Phrase]:
        """The wordings that a few words of a note could say in full."""
        dictionary = self._dictionary
        short = {
            phrase.wording: phrase
            for bag, (phrase, *_) in dictionary.lexicon.by_bag.items()
            if len(bag) <= _MOST_CONCEPTS_IN_A_WORDING
            and not bag <= dictionary.language.vague
            and not chapter_penalty(phrase.code, phrase.wording, dictionary)
        }
        return list(short.values())

    @cached_property
    def _wordings(self) -> list[str]:
        return [phrase.wording for phrase in self._phrases]

    @cached_property
    def _vectors(self) -> Vectors:
        if self._foreign_encoder:
            return self._foreign_encoder.encode(self._wordings, self._progress, "encoding titles")
        # As in an index, a note may leave out whatever stands in brackets.
        return shipped().encode(self._wordings, is_index_term=True)

    def _is_complaint(self, run: Run) -> bool:
        """Without this test, every "hip joint" would be close to some disease of the hip."""
        language = self._dictionary.language
        if len(run) == 1 or not any(word.concepts[0] in language.complaints for word in run):
            return False
        # "Severe discomfort" does not say of what.
        return bool(bag_of(run) - language.complaints - language.modifiers - language.vague)

    def _reworded(self, text: str, run: Run) -> str:
        """With abbreviations spelt out, and complaints as titles put them."""
        in_titles = self._dictionary.language.complaints_in_titles
        words = (word.meaning or text[word.begin : word.end] for word in run)
        return " ".join(in_titles.get(folded(word), word) for word in words)


def _runs(text: str, sentence: Sentence) -> Iterator[Run]:
    """Words with nothing but space between them."""
    runs: list[list[Word]] = []
    for word in sentence:
        if not text[word.begin].isdigit():
            if not runs or text[runs[-1][-1].end : word.begin].strip(" \t\r\n-"):
                runs.append([])
            runs[-1].append(word)
    for run in runs:
        yield tuple(run[-_MOST_WORDS_IN_A_RUN:])


def _mention(run: Run, nearest: Phrase, cosine: float) -> Mention:
    phrase = replace(nearest, bag=bag_of(run), origin=PhraseOrigin.PARAPHRASE)
    return Mention(phrase, phrase.code, run, similarity=cosine)
