"""Finding the evidence for codes that are already assigned."""

from collections.abc import Sequence
from dataclasses import replace

from icdesk.db.charts.annotations import Annotation, CodeStatus
from icdesk.engine.charts.suggest.dictionary import category
from icdesk.engine.charts.suggest.mentions import Finder, ReadNote, Scored
from icdesk.engine.charts.suggest.note_codes import CodingRules
from icdesk.engine.charts.suggest.scoring import SUGGESTED_FROM

# That someone assigned the code is itself a reason to accept weaker wording.
_WEAKEST_SCORE = 0.3
_WEAKEST_COSINE = 0.7


def audit(
    note: ReadNote,
    scored: Scored,
    assigned: Sequence[Annotation],
    finder: Finder,
    rules: CodingRules,
) -> list[Annotation]:
    """The assigned codes and no others. Those that the note does not support are flagged."""
    strong = [pair for pair in scored if pair[1] >= _WEAKEST_SCORE]
    concluded = {annotation.code: annotation for annotation in rules.conclude(note.text, strong)}
    checkable = [
        a.code for a in assigned if a.system == rules.system and a.code in rules.dictionary.codes
    ]
    for code in [code for code in checkable if code not in concluded]:
        kin = [p for p in strong if category(p[0].code) == category(code) and rules.supports(p[0])]
        if kin:
            found = rules.annotation(note.text, kin, CodeStatus.SUGGESTED)
            reason = f"only partly supported: these words lead to {found.code}"
            concluded[code] = replace(
                found,
                code=code,
                status=CodeStatus.FLAGGED,
                confidence=_WEAKEST_SCORE,
                reason=reason,
            )
    if finder.paraphrases:
        missing = [code for code in checkable if code not in concluded]
        near = finder.paraphrases.closest(note.text, note.sentences, rules.dictionary, missing)
        loose = [(m, SUGGESTED_FROM * m.closeness) for m in near if m.closeness >= _WEAKEST_COSINE]
        concluded = {a.code: a for a in rules.conclude(note.text, loose)} | concluded
    return [
        _verdict(a, concluded.get(a.code))
        if a.system == rules.system and a.code in checkable
        else _unsupported(a, "not checked: the code set lacks this code")
        for a in assigned
    ]


def _verdict(assigned: Annotation, found: Annotation | None) -> Annotation:
    if found is None:
        return _unsupported(assigned, "no evidence found")
    if found.status is CodeStatus.WITHHELD:
        return replace(
            found,
            status=CodeStatus.FLAGGED,
            confidence=0,
            reason=f"no evidence found; the mention is {found.reason}",
        )
    return found


def _unsupported(assigned: Annotation, reason: str) -> Annotation:
    return Annotation(assigned.system, assigned.code, CodeStatus.FLAGGED, (), 0, reason)
