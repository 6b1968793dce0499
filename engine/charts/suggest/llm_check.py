"""A language model's check of unsure suggestions. It judges evidence, and never supplies any."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from icdesk.db.charts.annotations import Annotation, CodeStatus, Note
from icdesk.db.codesets.codes import Code
from icdesk.engine.models.llm.client import Llm
from icdesk.engine.models.llm.prompt_files import PromptFile

_UNSURE_BELOW = 0.75
_CONVINCED_FROM = 0.8
_CHARACTERS_AROUND = 160
_OPTIONS = ("A. Yes\nB. No", "A. No\nB. Yes")


class LlmChecker:
    def __init__(self, llm: Llm) -> None:
        self.llm = llm
        self.withheld = 0
        self._prompt = PromptFile.load(Path(__file__).with_name("prompts") / "check.txt")

    def check(
        self, note: Note, annotations: Sequence[Annotation], codes: Mapping[str, Code]
    ) -> list[Annotation]:
        unsure = [
            a
            for a in annotations
            if a.status is CodeStatus.SUGGESTED
            and a.evidence
            and (a.confidence or 0) < _UNSURE_BELOW
        ]
        # Asked both ways round, so that a model's bias towards one letter cancels out.
        prompts = [
            self._prompt.fill(
                note_id=note.id,
                passage=_passage(note, a),
                title=codes[a.code].title,
                options=options,
            )
            for a in unsure
            for options in _OPTIONS
        ]
        choices = self.llm.choose(prompts, [2] * len(prompts))
        revised = {}
        for annotation, one, other in zip(unsure, choices[::2], choices[1::2], strict=True):
            if one.chances and other.chances:
                revised[annotation] = self._revised(
                    annotation, (one.chances[0] + other.chances[1]) / 2
                )
        return [revised.get(annotation, annotation) for annotation in annotations]

    def _revised(self, annotation: Annotation, yes: float) -> Annotation:
        if yes >= _CONVINCED_FROM:
            reason = f"{annotation.reason}; the language model agrees"
            return replace(annotation, confidence=_UNSURE_BELOW, reason=reason)
        if 1 - yes >= _CONVINCED_FROM:
            self.withheld += 1
            reason = "the language model finds that the note does not say this"
            return replace(annotation, status=CodeStatus.WITHHELD, reason=reason)
        return annotation


def _passage(note: Note, annotation: Annotation) -> str:
    begin, end = annotation.evidence[0].extent
    text = (note.text or "")[max(begin - _CHARACTERS_AROUND, 0) : end + _CHARACTERS_AROUND]
    return " ".join(text.split())
