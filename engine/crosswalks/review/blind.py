"""Blind double review of a map's row.

Until two people have decided, all that each does goes into their own opinion. The row itself
stays undecided, so that no export, tally or sibling line can give an opinion away.
"""

from collections.abc import Hashable
from dataclasses import replace

from icdesk.db.crosswalks.entries import Entry, Relation
from icdesk.db.crosswalks.rows import Opinion, RowState, Status
from icdesk.engine.review.team import is_drawn


def signed(state: RowState) -> list[RowState]:
    return [opinion.state for opinion in state.opinions if opinion.state.decided_by]


def is_blind(state: RowState, source: str, share: float) -> bool:
    if state.status.is_decided or state.status is Status.CONFLICT or len(signed(state)) > 1:
        return False
    return bool(state.opinions) or is_drawn(source, share)


def seen_by(state: RowState, user: str) -> RowState:
    if not (state.opinions and is_blind(state, "", 0)):
        return state
    untouched = replace(state, status=Status.PROPOSED, opinions=())
    return next((opinion.state for opinion in state.opinions if opinion.by == user), untouched)


def own_part(logged: str | None, user: str) -> str | None:
    """A second opinion that was undone has left both in the log."""
    opinions = RowState.loads(logged).opinions
    own = next((opinion.state.dumps() for opinion in opinions if opinion.by == user), None)
    return own if opinions else logged


def with_opinion(state: RowState, user: str, own: RowState) -> RowState:
    opinions = (*(other for other in state.opinions if other.by != user), Opinion(user, own))
    given = tuple(opinion for opinion in opinions if opinion.state.decided_by)
    if len(given) < 2:
        is_flagged = any(opinion.state.status is Status.FLAGGED for opinion in opinions)
        status = Status.FLAGGED if is_flagged else Status.PROPOSED
        return replace(state, status=status, opinions=opinions)
    first = given[0].state
    if verdict(first) != verdict(own):
        return replace(state, status=Status.CONFLICT, opinions=given)
    return replace(
        own,
        decided_by=f"{first.decided_by} + {user}",
        comment="; ".join(dict.fromkeys(filter(None, [first.comment, own.comment]))),
        opinions=given,
    )


def verdict(state: RowState) -> tuple[Hashable, frozenset[tuple[str, Relation]]]:
    """Two opinions agree if their entries mean the same and state the same relations."""
    entry = state.entry or Entry()
    return entry.meaning, frozenset((target.code, target.relation) for target in entry.targets)


def is_an_opinion(state: RowState, entry: Entry) -> bool:
    return verdict(RowState(entry=entry)) in map(verdict, signed(state))


def disputed(state: RowState) -> list[RowState]:
    """The two opinions, if they differ."""
    given = signed(state)
    return given if len({verdict(opinion) for opinion in given}) > 1 else []
