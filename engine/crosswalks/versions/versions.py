"""Freezing a map under a name, and comparing two maps."""

import re
from dataclasses import dataclass
from enum import StrEnum

from icdesk.db.crosswalks import lineage, maps
from icdesk.db.crosswalks.rows import Map, Role, Row
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store


class Aspect(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    TARGETS = "targets"
    RELATION = "relation"
    STATUS = "status"
    SIGNATURE = "signature"
    COMMENT = "comment"


@dataclass(frozen=True, slots=True)
class RowDifference:
    source: str
    title: str
    change: Aspect
    """Of the row's changes, the first in the order of `Aspect`."""
    before: str
    after: str


def freeze(store: Store, map_: Map, version: str, user: str) -> Map:
    """A read-only copy named MAP@VERSION, which anything that reads a map can read."""
    if map_.role is not Role.WORKING:
        raise IcdeskError(f"{map_.name!r} is a {map_.role} map. Only a working map can be frozen.")
    if not re.fullmatch(r"\w[\w.-]*", version):
        raise IcdeskError(
            f"{version!r} cannot name a version. Use letters, digits, dots and dashes, as in v1.0."
        )
    name = f"{map_.name}@{version}"
    with store.writing():
        if maps.find(store, name):
            raise IcdeskError(f"{name!r} exists, and is never replaced. Name another version.")
        frozen = lineage.add_frozen_copy(store, map_, name)
        lineage.add_origin(store, frozen, map_, user, "freeze")
    return frozen


def frozen_summary(store: Store, frozen: Map) -> str:
    tally = maps.tally(store, frozen)
    undecided = tally.total - tally.decided
    return f"Froze {frozen.name}: {tally.total:,} rows, of which nobody has decided {undecided:,}."


def are_comparable(one: Map, other: Map) -> bool:
    return (one.source.system, one.target.system) == (other.source.system, other.target.system)


def differences(store: Store, old: Map, new: Map) -> list[RowDifference]:
    if not are_comparable(old, new):
        raise IcdeskError(
            f"{old.name!r} maps {old.source.label} to {old.target.label}, and {new.name!r} "
            f"{new.source.label} to {new.target.label}. Name two maps between the same systems."
        )
    with store.snapshot():
        before = {row.source.value: row for row in maps.each_row(store, old)}
        after = {row.source.value: row for row in maps.each_row(store, new)}
    found = []
    for source, row in sorted((before | after).items()):
        old_row, new_row = before.get(source), after.get(source)
        if change := _change(old_row, new_row):
            descriptions = (_described(old_row, change), _described(new_row, change))
            found.append(RowDifference(source, row.source.title, change, *descriptions))
    return found


def _change(old_row: Row | None, new_row: Row | None) -> Aspect | None:
    if old_row is None or new_row is None:
        return Aspect.ADDED if old_row is None else Aspect.REMOVED
    before, after = _aspects(old_row), _aspects(new_row)
    return next((aspect for aspect in before if before[aspect] != after[aspect]), None)


def _aspects(row: Row) -> dict[Aspect, object]:
    entry, state = row.entry, row.state
    return {
        Aspect.TARGETS: entry and entry.meaning,
        Aspect.RELATION: entry and {(t.code, t.relation, t.approximate) for t in entry.targets},
        Aspect.STATUS: state.status,
        Aspect.SIGNATURE: (state.decided_by, state.decided_at),
        Aspect.COMMENT: state.comment,
    }


def _described(row: Row | None, change: Aspect) -> str:
    if row is None:
        return ""
    state = row.state
    if change is Aspect.COMMENT:
        return state.comment
    signer = f" by {state.decided_by}" if state.decided_by else ""
    time = f" at {state.decided_at}" if change is Aspect.SIGNATURE else ""
    exact = [t.code for t in row.entry.targets if not t.approximate] if row.entry else []
    flags = f"; exact: {', '.join(exact)}" if exact and change is Aspect.RELATION else ""
    return f"{row.entry or 'no entry'} ({state.status}{signer}{time}{flags})"
