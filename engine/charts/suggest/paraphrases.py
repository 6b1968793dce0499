"""Finding titles that a note says in other words."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set

from icdesk.db.codesets.codes import Classification
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.lexicon import Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.sentences import Sentence, Word
from icdesk.engine.crosswalks.propose.problem import Side
from icdesk.engine.crosswalks.propose.ranked.nodes import target_nodes
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.runtime.progress import Progress

_NEAREST_KEPT_FROM = 0.78
_LONGEST_RUN = 4
_RUNS_A_BLOCK = 512


class Paraphrases:
    def __init__(self, content: Classification, encoder: Encoder, progress: Progress) -> None:
        self._encoder = encoder
        self._nodes = [
            node for node in target_nodes(Side(content, None, "billable")) if node.members
        ]
        self._vectors = encoder.encode(
            [node.title for node in self._nodes], progress, "encoding titles"
        )

    def mentions(
        self, text: str, sentences: Sequence[Sentence], dictionary: Dictionary, matched: Set[int]
    ) -> Iterator[tuple[int, Mention]]:
        """For the runs that hold no word in `matched`, each with the number of its sentence."""
        places = defaultdict(list)
        for number, sentence in enumerate(sentences):
            for run in _runs(text, sentence, dictionary.language.complaints):
                if len(run) > 1 and matched.isdisjoint(word.begin for word in run):
                    places[_quote(text, run)].append((number, run))
        quotes = list(places)
        for start in range(0, len(quotes), _RUNS_A_BLOCK):
            block = quotes[start : start + _RUNS_A_BLOCK]
            cosines = self._encoder.encode_private(block) @ self._vectors.T
            for quote, best, cosine in zip(block, cosines.argmax(1), cosines.max(1), strict=True):
                node = self._nodes[best]
                for number, run in places[quote] if cosine >= _NEAREST_KEPT_FROM else ():
                    mention = _mention(run, node.code.value, node.title, float(cosine))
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
        part = tuple(run[-_LONGEST_RUN:])
        if complaints is None or any(word.said[0] in complaints for word in part):
            yield part


def _quote(text: str, run: Sequence[Word]) -> str:
    return " ".join(text[run[0].begin : run[-1].end].split())


def _mention(run: tuple[Word, ...], code: str, title: str, cosine: float) -> Mention:
    bag = frozenset(concept for word in run for concept in word.said)
    return Mention(Phrase(bag, code, PhraseOrigin.PARAPHRASE, title), code, run, closeness=cosine)
