"""Codes with evidence for the notes of one language."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from icdesk.db.charts.annotations import Annotation
from icdesk.engine.charts.suggest.given_codes import audit
from icdesk.engine.charts.suggest.learned_phrases import CodedNote
from icdesk.engine.charts.suggest.learning import Learned
from icdesk.engine.charts.suggest.mentions import Finder
from icdesk.engine.charts.suggest.note_codes import CodingRules
from icdesk.engine.charts.suggest.scoring import SUGGESTED_FROM
from icdesk.engine.runtime.progress import Progress

if TYPE_CHECKING:
    from icdesk.engine.charts.suggest.trained_model import ModelSource


class Suggester:
    def __init__(
        self, finder: Finder, setting: str, amount: str, source: "ModelSource | None" = None
    ) -> None:
        self._source = source
        self.finder = finder
        self._rules = CodingRules(finder.dictionary, finder.system.value, setting, amount)
        self._learned: Learned | None = None

    def learn(self, coded: Sequence[tuple[str, Iterable[Annotation]]], progress: Progress) -> int:
        """From texts and their codes, of which only this code set's count. Returns how many did."""
        examples = []
        for done, (text, annotations) in enumerate(coded):
            progress("reading the coded notes", done, len(coded))
            codes = {
                a.code: a.evidence
                for a in annotations
                if a.system == self._rules.system and a.code in self.finder.dictionary.codes
            }
            examples.append(CodedNote(self.finder.read(text), codes))
        count = sum(len(example.codes) for example in examples)
        if count:
            self._learned = Learned(examples, self.finder.dictionary, progress)
        return count

    def suggest(self, text: str, assigned: Sequence[Annotation] | None = None) -> list[Annotation]:
        """Context is applied after scoring, so that nothing learned can override a negation."""
        note = self.finder.read(text)
        scored = self._learned.score(note) if self._learned else note.by_rules()
        if assigned is not None:
            every = [pair for found in note.mentions for pair in found]
            matched = audit(note, [*scored, *every], assigned, self.finder, self._rules)
        else:
            matched = self._rules.conclude(text, [p for p in scored if p[1] >= SUGGESTED_FROM])
        if self._source:
            return self._source.join(note, self._rules, matched, adds_codes=assigned is None)
        return matched
