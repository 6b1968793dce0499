"""Every mention of a code in a note, by the code set's wording and by meaning."""

from dataclasses import dataclass

from icdesk.db.codesets.codes import Classification
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.language import Language
from icdesk.engine.charts.suggest.lexicon import Mention
from icdesk.engine.charts.suggest.paraphrases import Paraphrases
from icdesk.engine.charts.suggest.scoring import SUGGESTED_FROM, outranked, rule_score
from icdesk.engine.charts.suggest.sentences import Sentence, SentenceReader

Scored = list[tuple[Mention, float]]


@dataclass(frozen=True)
class ReadNote:
    text: str
    sentences: list[Sentence]
    mentions: list[Scored]
    """By sentence, each with its score by rule."""

    def by_rules(self) -> Scored:
        """The mentions that stand, with "pain" giving way to the "chest pain" around it."""
        standing = []
        for scored in filter(None, self.mentions):
            above = outranked(*zip(*scored, strict=True))
            standing += [
                pair for pair, rival in zip(scored, above, strict=True) if rival < SUGGESTED_FROM
            ]
        # Once a note has said where the pain is, a bare "pain" elsewhere is the same one.
        qualified = {
            concept
            for mention, score in standing
            if len(mention.words) > 1 and score >= SUGGESTED_FROM and not mention.context
            for concept in mention.phrase.bag
        }
        return [p for p in standing if len(p[0].words) > 1 or not self._is_bare(p[0], qualified)]

    @staticmethod
    def _is_bare(mention: Mention, qualified: set[str]) -> bool:
        return len(mention.words[0].said) == 1 and mention.phrase.bag <= qualified


class Finder:
    def __init__(
        self, content: Classification, language: Language, paraphrases: Paraphrases | None
    ) -> None:
        self.system = content.system
        self.reader = SentenceReader(language)
        self.dictionary = Dictionary(content, language)
        self.paraphrases = paraphrases

    def read(self, text: str) -> ReadNote:
        sentences = self.reader.sentences(text)
        mentions = [[self._scored(m, text) for m in self.dictionary.mentions(s)] for s in sentences]
        if self.paraphrases:
            matched = {
                p
                for found in mentions
                for m, score in found
                if score >= SUGGESTED_FROM
                for p in m.places
            }
            for number, mention in self.paraphrases.mentions(
                text, sentences, self.dictionary, matched
            ):
                mentions[number].append(self._scored(mention, text))
        return ReadNote(text, sentences, mentions)

    def _scored(self, mention: Mention, text: str) -> tuple[Mention, float]:
        return mention, rule_score(mention, text, self.dictionary, self.system)
