"""What two coders' opinions make of a chart. Nothing here is stored.

They are compared code by code over the whole chart, since either may cite any of its notes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

from icdesk.db.charts.annotations import Annotation, CodeStatus
from icdesk.db.charts.opinions import ChartOpinion
from icdesk.db.errors import IcdeskError
from icdesk.db.store import now
from icdesk.engine.charts.review.changes import Edits, signed, with_evidence
from icdesk.engine.charts.review.chart import Chart, ChartCode, CodeKey


class Verdict(StrEnum):
    ASSIGNED = "assigned"
    NO_EVIDENCE = "assigned, with no evidence"
    NOT_ASSIGNED = "not assigned"


_STRONGEST_FIRST = (
    CodeStatus.ACCEPTED,
    CodeStatus.NO_EVIDENCE,
    CodeStatus.REJECTED,
    CodeStatus.WITHHELD,
)


def opinion_of(chart: Chart, user: str) -> ChartOpinion:
    """Handing in vouches for the imported codes that the coder has let stand."""
    blind_notes = chart.standing.blind_notes
    mentions = {place: m for place, m in chart.mentions.items() if m.note_id in blind_notes}
    codes = replace(chart, mentions=mentions).codes
    if waiting := [code for code in codes if code.status.awaits_decision]:
        listed = ", ".join(code.key[1] for code in waiting[:5]) + ", …" * (len(waiting) > 5)
        raise IcdeskError(f"Not handed in: first decide {listed}.")
    opinion = ChartOpinion(user, {})
    for (note_id, key), mention in mentions.items():
        said = mention.annotation
        if said.status is CodeStatus.IMPORTED:
            said = signed(said, CodeStatus.ACCEPTED, user)
        opinion.codes.setdefault(key, {})[note_id] = said
    return opinion


def verdict(opinion: ChartOpinion, key: CodeKey) -> Verdict:
    statuses = {said.status for said in opinion.codes.get(key, {}).values()}
    if CodeStatus.ACCEPTED in statuses:
        return Verdict.ASSIGNED
    return Verdict.NO_EVIDENCE if CodeStatus.NO_EVIDENCE in statuses else Verdict.NOT_ASSIGNED


def judged(opinions: Iterable[ChartOpinion]) -> list[CodeKey]:
    """The codes that were put to either coder or added by one: not those that stayed withheld."""
    return sorted(
        {
            key
            for opinion in opinions
            for key, on_notes in opinion.codes.items()
            if any(said.status is not CodeStatus.WITHHELD for said in on_notes.values())
        }
    )


def disputed(chart: Chart, code: ChartCode) -> tuple[ChartOpinion, ...]:
    """The two opinions, if they differ on this code."""
    if code.status is CodeStatus.WITHHELD:
        return ()
    pairs = (chart.standing.pairs.get(m.note_id, ()) for m in (code.lead, *code.mentions))
    return next((pair for pair in pairs if _differ(pair, code.key)), ())


def merged(chart: Chart, opinions: Sequence[ChartOpinion]) -> Edits:
    """What both say is decided, with the evidence of both. What only one says is a conflict."""
    both = " + ".join(opinion.by for opinion in opinions)
    edits = []
    for key in judged(opinions):
        for note in chart.notes:
            said = [found for o in opinions if (found := o.codes.get(key, {}).get(note.id))]
            if all(one.status is CodeStatus.WITHHELD for one in said):
                continue
            joint = _joint(said)
            if joint.status.is_asserted and _differ(opinions, key):
                joint = replace(joint, status=CodeStatus.CONFLICT, decided_by="", decided_at="")
            else:
                joint = replace(joint, decided_by=both, decided_at=now())
            edits.append((note.id, joint))
    return edits


def sided(chart: Chart, code: ChartCode, opinion: ChartOpinion, user: str) -> Edits:
    """The code as one coder had it, on the notes that they judged, signed by the adjudicator."""
    pairs = chart.standing.pairs
    theirs = {
        note_id: said
        for note_id, said in opinion.codes.get(code.key, {}).items()
        if opinion in pairs.get(note_id, ())
    }
    edits = {
        mention.note_id: replace(
            mention.annotation, status=CodeStatus.REJECTED, reason=f"not assigned by {opinion.by}"
        )
        for mention in code.mentions
        if opinion in pairs.get(mention.note_id, ())
    }
    edits |= {id_: said for id_, said in theirs.items() if id_ in edits or said.status.is_asserted}
    return [(note_id, signed(said, said.status, user)) for note_id, said in edits.items()]


def as_assigned(chart: Chart, code: ChartCode, user: str) -> Edits:
    """A disputed code as the coder who assigned it had it, with the evidence that it now has."""
    opinions = disputed(chart, code)
    assigning = [one for one in opinions if verdict(one, code.key) is Verdict.ASSIGNED]
    if not assigning:
        raise IcdeskError(
            f"Not saved: neither coder accepted {code.key[1]}. "
            "Take an opinion with 1 or 2, or accept it yourself with y."
        )
    edits = dict(sided(chart, code, assigning[0], user))
    for mention in code.mentions:
        theirs, now_has = edits.get(mention.note_id), mention.annotation
        is_accepted = theirs is not None and theirs.status is CodeStatus.ACCEPTED
        if is_accepted or (now_has.evidence and now_has.status.awaits_decision):
            edits[mention.note_id] = signed(now_has, CodeStatus.ACCEPTED, user)
    return list(edits.items())


def _differ(opinions: Sequence[ChartOpinion], key: CodeKey) -> bool:
    return len({verdict(opinion, key) for opinion in opinions}) > 1


def _joint(said: list[Annotation]) -> Annotation:
    lead = min(said, key=lambda one: _STRONGEST_FIRST.index(one.status))
    evidence = [piece for one in said if one.status is lead.status for piece in one.evidence]
    comment_id = next((one.comment_id for one in (lead, *said) if one.comment_id), None)
    return replace(with_evidence(lead, evidence), comment_id=comment_id)
