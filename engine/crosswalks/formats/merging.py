"""What an import does to one row of a map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from icdesk.db.crosswalks.entries import Entry, Relation, Target
from icdesk.db.crosswalks.rows import Row, RowState, Status
from icdesk.engine.crosswalks.formats.links import Link
from icdesk.engine.crosswalks.review import blind, states

KIND = "import"


class Effect(StrEnum):
    STORED = "stored"
    DECIDED = "newly decided"
    UNDECIDED = "stored but undecided"
    COMMENTED = "given a comment"
    OVERWRITTEN = "overwritten"
    SAME = "already the same"
    KEPT = "kept as they are, though the file differs"
    UNDER_REVIEW = "left to their double review"
    DRAWN = "added undecided, for double review"


@dataclass(frozen=True, slots=True)
class Step:
    source: str
    row: Row | None
    state: RowState
    effect: Effect
    rejected: str = ""
    """What the file rejects in the row's entry, if that is what the step is about."""

    @property
    def is_change(self) -> bool:
        return self.effect not in (Effect.SAME, Effect.KEPT, Effect.UNDER_REVIEW)


def completed(state: RowState, row: Row | None, unsaid: frozenset[str]) -> RowState:
    """The file's state, with what the file has no column for taken from the map."""
    if not (unsaid and state.entry and row and row.entry):
        return state
    targets, old = state.entry.targets, {_whole(target): target for target in row.entry.targets}
    new = {_whole(target): target for target in targets}
    if "scenario" in unsaid and new.keys() == old.keys():
        targets = tuple(
            replace(new[_whole(t)], scenario=t.scenario, choice_list=t.choice_list)
            for t in row.entry.targets
        )
    return replace(
        state, entry=Entry(tuple(_qualified(t, old.get(_whole(t), t), unsaid) for t in targets))
    )


def _whole(target: Target) -> str:
    return target.code + target.extension


def _qualified(new: Target, old: Target, unsaid: frozenset[str]) -> Target:
    if "relation" in unsaid and ("approximate" in unsaid or new.approximate == old.approximate):
        return replace(new, relation=old.relation, approximate=old.approximate)
    if "approximate" in unsaid and new.relation is old.relation is Relation.UNSPECIFIED:
        return replace(new, approximate=old.approximate)
    return new


def _signed(state: RowState, row: Row | None, user: str, at: str) -> RowState:
    """The importer answers for what is unsigned, and for what was edited under an old signature."""
    if row and row.entry is not None and _content(state.entry) != _content(row.entry):
        old = row.state
        # A spreadsheet drops a time's seconds, so only a later time is a new signature.
        if state.decided_by == old.decided_by and state.decided_at <= old.decided_at:
            state = replace(state, decided_by="", confidence=None, method="")
    if not state.status.is_decided:
        return replace(state, decided_by="", decided_at="")
    if state.decided_by:
        return state
    return replace(state, decided_by=user, decided_at=at, method=state.method or KIND)


def _content(entry: Entry | None) -> object:
    targets = entry.targets if entry else ()
    return Entry(targets).meaning, {(t.code, t.relation, t.approximate) for t in targets}


def step_for(
    source: str, row: Row | None, state: RowState, user: str, at: str, *, overwrite: bool
) -> Step:
    state = _signed(state, row, user, at)
    if row is None:
        effect = Effect.DECIDED if state.status.is_decided else Effect.UNDECIDED
        return Step(source, row, state, effect)
    merged = _merged(row, state)
    return Step(source, row, merged, _effect(row.state, merged, overwrite))


def rejection_step(row: Row, denied: Sequence[Link], *, overwrite: bool) -> Step | None:
    """Flags a row whose entry has what the file rejects. None if it has no such thing."""
    if row.entry is None:
        return None
    held = set(map(_whole, row.entry.targets))
    is_no_map = row.state.status.is_decided and not held
    hits = [
        link
        for link in denied
        if (held.issuperset(map(_whole, link.targets)) if link.targets else is_no_map)
    ]
    if not hits:
        return None
    codes = list(dict.fromkeys(target.code for link in hits for target in link.targets))
    state = states.reopened(row.state)
    for code in codes:
        state = states.rejecting(replace(row, state=state), code)
    rejected = ", ".join(codes) or "no map"
    reasons = [row.state.comment, f"An imported file rejects {rejected}"]
    reasons += [link.comment for link in hits]
    comment = "; ".join(dict.fromkeys(filter(None, reasons)))
    state = replace(state, status=Status.FLAGGED, comment=comment)
    return Step(row.source.value, row, state, _effect(row.state, state, overwrite), rejected)


def sparing_double_review(step: Step, share: float) -> Step:
    """Only its reviewers settle a row that is drawn, awaits a second opinion or is in conflict."""
    old = step.row.state if step.row else RowState()
    is_under_review = old.status is Status.CONFLICT or blind.is_blind(old, step.source, share)
    if not is_under_review or step.effect is Effect.SAME:
        return step
    if step.row:
        return replace(step, state=old, effect=Effect.UNDER_REVIEW)
    if not step.state.status.is_decided:
        return step
    # The map lacks the row, so the file's entry is what the two reviewers start from.
    return replace(step, state=states.reopened(step.state), effect=Effect.DRAWN)


def _merged(row: Row, new: RowState) -> RowState:
    """The file's state, keeping whatever it merely repeats or does not mention."""
    old, comment = row.state, new.comment or row.state.comment
    is_same_entry = _content(new.entry) == _content(row.entry)
    if is_same_entry and _standing(new.status) == _standing(old.status):
        return replace(old, comment=comment)
    if is_same_entry and not old.status.is_decided and not new.status.is_decided:
        return replace(old, status=new.status, comment=comment)
    codes = new.entry.codes if new.entry else ()
    rejected = tuple(code for code in old.rejected if code not in codes)
    return replace(new, comment=comment, rejected=rejected, opinions=old.opinions)


def _standing(status: Status) -> Status:
    """Who decided an entry, and how, is no disagreement."""
    is_plain = status.is_decided and status is not Status.NONE_IN_SCOPE
    return Status.ACCEPTED if is_plain else status


def _effect(old: RowState, new: RowState, overwrite: bool) -> Effect:
    if new == old:
        return Effect.SAME
    if not old.comment and replace(new, comment="") == old:
        return Effect.COMMENTED
    if old.status.is_decided:
        # An export made before the decision says nothing against it.
        is_stale = new.status is Status.PROPOSED
        return Effect.OVERWRITTEN if overwrite and not is_stale else Effect.KEPT
    if new.status.is_decided:
        return Effect.DECIDED
    if old == RowState():
        return Effect.UNDECIDED
    return Effect.OVERWRITTEN if overwrite else Effect.KEPT
