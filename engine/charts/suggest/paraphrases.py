"""Finding titles that a note says in other words."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set

from icdesk.db.codesets.codes import Classification
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.lexicon import Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.sentences import Sentence, Word, bag_of
from icdesk.engine.codesets.variants import billable_stems
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.runtime.progress import Progress

_LEAST_COSINE = 0.78
_MOST_WORDS_IN_A_RUN = 4
_RUNS_PER_BATCH = 512


class Paraphrases:
    def __init__(self, content: Classification, encoder: Encoder, progress: Progress) -> None:
        self._encoder = encoder
        self._codes = billable_stems(content)
        titles = [code.title for code in self._codes]
        self._vectors = encoder.encode(titles, progress, "encoding titles")

    def mentions(
        self, text: str, sentences: Sequence[Sentence], dictionary: Dictionary, matched: Set[int]
    ) -> Iterator[tuple[int, Mention]]:
        """For the runs that hold no word in `matched`, each with the number of its sentence."""
        occurrences = defaultdict(list)
        for number, sentence in enumerate(sentences):
            for run in _runs(text, sentence, dictionary.language.complaints):
                if len(run) > 1 and matched.isdisjoint(word.begin for word in run):
                    occurrences[_quote(text, run)].append((number, run))
        quotes = list(occurrences)
        for start in range(0, len(quotes), _RUNS_PER_BATCH):
            batch = quotes[start : start + _RUNS_PER_BATCH]
            cosines = self._encoder.encode_private(batch) @ self._vectors.T
            for quote, best, cosine in zip(batch, cosines.argmax(1), cosines.max(1), strict=True):
                if cosine < _LEAST_COSINE:
                    continue
                code = self._codes[best]
                for number, run in occurrences[quote]:
                    mention = _mention(run, code.value, code.title, float(cosine))
                    yield number, dictionary.made_billable(mention, sentences[number])

    def closest(
        self,
        text: str,
        sentences: Sequence[Sentence],
        dictionary: Dictionary,
        codes: Collection[str],
    ) -> Iterator[Mention]:
        """For each code, the run of words that is nearest to its title, however far that is."""
        runs = [run for sentence in sentences for run in _runs(text, sentence, None)]
        if not runs or not codes:
            return
        titles = [dictionary.codes[code].title for code in codes]
        # The titles would tell which codes a patient has, so they stay out of the cache too.
        vectors = self._encoder.encode_private([*titles, *(_quote(text, run) for run in runs)])
        cosines = vectors[: len(titles)] @ vectors[len(titles) :].T
        for code, title, row in zip(codes, titles, cosines, strict=True):
            yield _mention(runs[row.argmax()], code, title, float(row.max()))


def _runs(text: str, sentence: Sentence, complaints: Set[str] | None) -> Iterator[tuple[Word, ...]]:
    """Words with nothing but space between them, of which one names a complaint if those are given.

    Without that test, every "hip joint" would be close to the title of some disease of the hip.
    """
    runs: list[list[Word]] = []
    for word in sentence:
        if not text[word.begin].isdigit():
            if not runs or text[runs[-1][-1].end : word.begin].strip(" \t\r\n-"):
                runs.append([])
            runs[-1].append(word)
    for run in runs:
        part = tuple(run[-_MOST_WORDS_IN_A_RUN:])
        if complaints is None or any(word.concepts[0] in complaints for word in part):
            yield part


def _quote(text: str, run: Sequence[Word]) -> str:
    return " ".join(text[run[0].begin : run[-1].end].split())


def _mention(run: tuple[Word, ...], code: str, title: str, cosine: float) -> Mention:
    phrase = Phrase(bag_of(run), code, PhraseOrigin.PARAPHRASE, title)
    return Mention(phrase, code, run, similarity=cosine)
