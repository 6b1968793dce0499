"""From a note's scored mentions to its codes: what is suggested, withheld, or coded as history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence, Span
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.language import WORD, folded
from icdesk.engine.charts.suggest.lexicon import Mention, PhraseOrigin
from icdesk.engine.charts.suggest.mentions import Scored
from icdesk.engine.charts.suggest.options import Amount, Setting
from icdesk.engine.charts.suggest.sentences import Context

_WITHHELD_AS = {
    Context.NEGATED: "negated",
    Context.FAMILY: "about a relative",
    Context.HYPOTHETICAL: "hypothetical",
    Context.UNCERTAIN: "uncertain, which outpatient coding does not code",
    Context.MEDICATION: "only in a list of medications or allergies",
    Context.HISTORICAL: "historical",
}
_FOUND_BY = {
    PhraseOrigin.INDEX: "index term",
    PhraseOrigin.INCLUSION: "inclusion term",
    PhraseOrigin.TITLE: "title",
    PhraseOrigin.PARAPHRASE: "close in meaning to",
    PhraseOrigin.MARKED: "words that coders have marked for this code",
    PhraseOrigin.ASSOCIATED: "words common in notes with this code",
}
_WHOSE_HISTORY = {Context.FAMILY: "family", Context.HISTORICAL: "personal"}


@dataclass(frozen=True)
class CodingRules:
    dictionary: Dictionary
    system: str
    setting: str
    amount: str

    def conclude(self, text: str, scored: Scored) -> list[Annotation]:
        """One annotation for each code, however often the note repeats it."""
        supporting: dict[str, Scored] = defaultdict(list)
        opposing: dict[str, Scored] = defaultdict(list)
        for mention, score in scored:
            (supporting if self.supports(mention) else opposing)[mention.code].append(
                (mention, score)
            )
        current = set(supporting)
        for mention, score in self._histories(
            [p for c, found in opposing.items() if c not in current for p in found]
        ):
            supporting[mention.code].append((mention, score))
        return [
            self.annotation(text, found, CodeStatus.SUGGESTED) for found in supporting.values()
        ] + [
            self.annotation(text, found, CodeStatus.WITHHELD)
            for code, found in opposing.items()
            if code not in supporting
        ]

    def supports(self, mention: Mention) -> bool:
        title = self.dictionary.codes[mention.code].title.lower()
        match mention.context:
            case Context.UNCERTAIN:
                return self.setting == Setting.INPATIENT
            case Context.FAMILY:
                return "family history" in title
            case Context.MEDICATION:
                return "allergy" in title
            case Context.HISTORICAL:
                words = {*mention.phrase.bag, *self.dictionary.language.concepts(title)}
                is_past = "history" in title or "status" in title or title.startswith("old ")
                return is_past or not self.dictionary.language.lasting.isdisjoint(words)
        return mention.context is Context.AFFIRMED

    def annotation(self, text: str, found: Scored, status: CodeStatus) -> Annotation:
        ranked = sorted(
            found, key=lambda pair: (-pair[1], -len(pair[0].words), pair[0].words[0].begin)
        )
        best, score = ranked[0]
        taken: set[int] = set()
        evidence = []
        for mention, _ in ranked[:1] if self.amount == Amount.SUFFICIENT else ranked:
            if taken.isdisjoint(mention.places):
                taken |= mention.places
                evidence.append(Evidence(self._spans(text, mention), mention.context.value))
        wording = f' "{best.phrase.wording}"' if best.phrase.wording else ""
        reason = _FOUND_BY[best.phrase.origin] + wording
        if status is CodeStatus.WITHHELD:
            reason = _WITHHELD_AS[best.context]
        return Annotation(
            self.system, best.code, status, tuple(sorted(evidence)), round(score, 3), reason
        )

    def _histories(
        self, opposing: Sequence[tuple[Mention, float]]
    ) -> Iterator[tuple[Mention, float]]:
        for mention, score in opposing:
            whose = _WHOSE_HISTORY.get(mention.context)
            if whose and (code := self.dictionary.history_code(mention, whose)):
                yield replace(mention, code=code), score

    def _spans(self, text: str, mention: Mention) -> tuple[Span, ...]:
        """Whole words. Those parted only by words such as "of" make one span."""
        spans: list[Span] = []
        for word in mention.words:
            between = WORD.findall(folded(text[spans[-1][1] : word.begin])) if spans else []
            if spans and self.dictionary.language.grammar.issuperset(between):
                spans[-1] = (spans[-1][0], word.end)
            else:
                spans.append((word.begin, word.end))
        return tuple(spans)
