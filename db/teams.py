"""Who works on what: leases, assigned chapters, and the share that is reviewed twice.

Assignments and shares are changed only by logging an action. Triggers keep their tables.
"""

import json
from dataclasses import dataclass
from typing import Protocol

from icdesk.db import log
from icdesk.db.store import Store

LEASE_SECONDS = 15 * 60
_NOW = "CAST(strftime('%s') AS INTEGER)"
HELD_BY_OTHERS = f"FROM leases WHERE scope = ? AND user != ? AND expires > {_NOW}"
"""SQL for the review queues. It takes a scope and a user."""
SIGNED_OPINIONS = (
    "FROM json_each(state, '$.opinions') WHERE json_extract(value, '$.state.decided_by') != ''"
)
"""SQL for the finished blind opinions on a map's row."""


class Assignable(Protocol):
    """A map, as far as assignments need to know it."""

    @property
    def id(self) -> int: ...

    @property
    def scope(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Reviewer:
    """The person whom a queue serves. They never get an item that somebody else has open."""

    user: str
    skips_own_opinions: bool = False
    keeps_to_assignment: bool = False


def hold(store: Store, scope: str, user: str, item: int | None) -> None:
    """Move the person's one lease to this item, unless somebody else holds it."""
    with store.writing():
        release(store, scope, user)
        if item is not None and holder(store, scope, user, item) is None:
            store.execute(
                f"INSERT INTO leases VALUES (?, ?, ?, {_NOW} + ?)",
                [scope, user, item, LEASE_SECONDS],
            )


def release(store: Store, scope: str, user: str) -> None:
    store.execute("DELETE FROM leases WHERE scope = ? AND user = ?", [scope, user])


def holder(store: Store, scope: str, user: str, item: int) -> str | None:
    """The other person who has this item open."""
    name: str | None = store.scalar(
        f"SELECT user {HELD_BY_OTHERS} AND item = ?", [scope, user, item]
    )
    return name


def reviewers(store: Store, scope: str) -> tuple[str, ...]:
    """Everybody who has an item open."""
    rows = store.execute(f"SELECT user {HELD_BY_OTHERS} ORDER BY user", [scope, ""])
    return tuple(user for (user,) in rows)


def assignments(store: Store, map_: Assignable) -> dict[str, list[str]]:
    """Each reviewer's chapters."""
    found: dict[str, list[str]] = {}
    for reviewer, chapter in store.execute(
        "SELECT user, chapter FROM assignments WHERE map_id = ? "
        "ORDER BY user, length(chapter), chapter",
        [map_.id],
    ):
        found.setdefault(reviewer, []).append(chapter)
    return found


def assign(store: Store, map_: Assignable, reviewer: str, chapter: str, *, by: str) -> None:
    with store.writing():
        if chapter not in assignments(store, map_).get(reviewer, []):
            _log(store, map_.scope, by, "assign", {"reviewer": reviewer, "chapter": chapter})


def unassign(store: Store, map_: Assignable, reviewer: str, *, by: str) -> list[str]:
    """Take back all of a reviewer's chapters, and return them."""
    with store.writing():
        chapters = assignments(store, map_).get(reviewer, [])
        if chapters:
            _log(store, map_.scope, by, "unassign", {"reviewer": reviewer, "chapters": chapters})
    return chapters


def double_share(store: Store, scope: str) -> float:
    """The share of rows or charts that need two blind opinions."""
    return float(store.scalar("SELECT share FROM double_reviews WHERE scope = ?", [scope]) or 0)


def set_double_share(store: Store, scope: str, share: float, *, by: str) -> None:
    with store.writing():
        previous = double_share(store, scope)
        if share != previous:
            _log(store, scope, by, "double review", {"share": share, "previous": previous})


def _log(store: Store, scope: str, user: str, kind: str, detail: dict[str, object]) -> None:
    # In the scope that also holds renamings: the audit lists it, and no undo reaches it.
    described = json.dumps(detail, ensure_ascii=False, separators=(",", ":"))
    log.record(store, f"name:{scope}", user, kind, [], detail=described)
