"""A trained model as a source of suggestions: alone, or beside the matcher."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from icdesk.db.charts import models
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence, Span
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.suggest.lexicon import Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.mentions import ReadNote
from icdesk.engine.charts.suggest.note_codes import CodingRules
from icdesk.engine.charts.suggest.options import Amount
from icdesk.engine.charts.train.coder import PREDICTED_FROM, Coder, Prediction


class ModelSource:
    def __init__(self, store: Store, name: str, code_set: CodeSet, amount: str) -> None:
        self.model = model = models.named(store, name)
        if model.threshold is None:
            raise IcdeskError(
                f"The model {name!r} is not fully trained. Repeat its `icdesk evidence train`."
            )
        if model.system != code_set.system:
            raise IcdeskError(
                f"The model {name!r} gives {model.system} codes. Name such a set with --codes."
            )
        self._threshold, self._amount = model.threshold, amount
        self._coder = Coder.stored(store, model)
        self._reason = f"predicted by the model {name}"

    def alone(self, text: str, assigned: Sequence[Annotation] | None) -> list[Annotation]:
        """Untouched by context rules. An assigned code below 0.5 is withheld, with its evidence."""
        also = {a.code for a in assigned or () if a.system == self.model.system}
        return [self._as_predicted(text, found) for found in self._coder.predict(text, also)]

    def join(
        self, note: ReadNote, rules: CodingRules, matched: Sequence[Annotation], *, adds_codes: bool
    ) -> list[Annotation]:
        """Where the matcher has found words for a code, its verdict stands, negation included."""
        joined = {annotation.key: annotation for annotation in matched}
        for new in self._in_context(note, rules):
            old = joined.get(new.key)
            if old is None:
                if adds_codes:
                    joined[new.key] = new
            elif new.status is CodeStatus.SUGGESTED and not old.evidence:
                joined[new.key] = new
            elif new.status is old.status is CodeStatus.SUGGESTED:
                confidence = max(old.confidence or 0, new.confidence or 0)
                joined[new.key] = replace(old, confidence=confidence)
        return list(joined.values())

    def _as_predicted(self, text: str, found: Prediction) -> Annotation:
        spans = found.evidence(text, self._threshold)
        kept = spans[:1] if self._amount == Amount.SUFFICIENT else spans
        evidence = tuple(Evidence((span,)) for span in sorted(kept))
        status, reason = CodeStatus.SUGGESTED, self._reason
        if found.probability < PREDICTED_FROM:
            status, reason = CodeStatus.WITHHELD, f"not {reason}"
        confidence = round(found.probability, 4)
        return Annotation(self.model.system, found.code, status, evidence, confidence, reason)

    def _in_context(self, note: ReadNote, rules: CodingRules) -> Iterator[Annotation]:
        for found in self._coder.predict(note.text):
            if found.code not in rules.dictionary.codes:
                continue
            spans = found.evidence(note.text, self._threshold)
            mentions = [m for span in spans for m in _mentions(note, found.code, span)]
            if not mentions:
                reason = f"{self._reason}, without evidence"
                bare = self._as_predicted(note.text, found)
                yield replace(bare, status=CodeStatus.WITHHELD, evidence=(), reason=reason)
                continue
            # A stray affirmed word must not outvote the negated words that the model relied on.
            if not rules.supports(mentions[0]) or self._amount == Amount.SUFFICIENT:
                mentions = mentions[:1]
            for annotation in rules.conclude(note.text, [(m, found.probability) for m in mentions]):
                is_suggested = annotation.status is CodeStatus.SUGGESTED
                yield replace(annotation, reason=self._reason) if is_suggested else annotation


def _mentions(note: ReadNote, code: str, span: Span) -> Iterator[Mention]:
    for sentence in note.sentences:
        if words := tuple(w for w in sentence if w.begin < span[1] and span[0] < w.end):
            bag = frozenset(concept for word in words for concept in word.said)
            yield Mention(Phrase(bag, code, PhraseOrigin.ASSOCIATED), code, words)
