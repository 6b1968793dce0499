"""Finding the evidence for codes that are already assigned."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from icdesk.db.charts.annotations import Annotation, CodeStatus
from icdesk.engine.charts.suggest.codes import CodingRules
from icdesk.engine.charts.suggest.dictionary import category
from icdesk.engine.charts.suggest.mentions import ParsedNote, Scored
from icdesk.engine.charts.suggest.paraphrases import Paraphrases
from icdesk.engine.charts.suggest.scoring import SUGGESTED_FROM

# That someone assigned the code is itself a reason to accept weaker wording.
_WEAKEST_SCORE = 0.3
# Chosen on CodiEsp's training cases, where few codes of other cases come this near to a note.
_WEAKEST_COSINE = 0.75


def audit(
    note: ParsedNote,
    scored: Scored,
    assigned: Sequence[Annotation],
    paraphrases: Paraphrases | None,
    rules: CodingRules,
) -> list[Annotation]:
    """The assigned codes and no others. Those that the note does not support are flagged."""

    def by_code(mentions: Scored) -> dict[str, Annotation]:
        annotations = rules.annotations(note.text, rules.apply_context(mentions, least=0))
        return {annotation.code: annotation for annotation in annotations}

    system, known = rules.dictionary.system, rules.dictionary.codes
    checkable = [each.code for each in assigned if each.system == system and each.code in known]
    candidates = [pair for pair in chain(scored, *note.mentions) if pair[1] >= _WEAKEST_SCORE]
    found = by_code(candidates)
    for code in checkable:
        if code not in found and (partly := _partly_supported(code, candidates, note, rules)):
            found[code] = partly
    if paraphrases:
        missing = [code for code in checkable if code not in found]
        by_meaning = [
            (mention, SUGGESTED_FROM * mention.similarity)
            for mention in paraphrases.closest(note.text, note.sentences, missing)
            if mention.similarity >= _WEAKEST_COSINE
        ]
        found = by_code(by_meaning) | found
    return [
        _verdict(each, found.get(each.code))
        if each.system == system and each.code in checkable
        else _unsupported(each, "not checked: the code set lacks this code")
        for each in assigned
    ]


def _partly_supported(
    code: str, candidates: Scored, note: ParsedNote, rules: CodingRules
) -> Annotation | None:
    """The code, flagged, with the evidence for another code of its category."""
    same_category = [
        (mention, score)
        for mention, score in candidates
        if category(mention.code) == category(code) and rules.supports(mention)
    ]
    if not same_category:
        return None
    other = rules.annotation(note.text, same_category, CodeStatus.FLAGGED)
    reason = f"only partly supported: these words lead to {other.code}"
    return replace(other, code=code, confidence=_WEAKEST_SCORE, reason=reason)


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
