"""Who works on what: leases, assigned chapters, and the share that is reviewed twice."""

from collections.abc import Iterator

from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map, Row
from icdesk.db.store import Store

LEASE_SECONDS = 15 * 60
_NOW = "CAST(strftime('%s') AS INTEGER)"
HELD_BY_OTHERS = f"FROM leases WHERE scope = ? AND user != ? AND expires > {_NOW}"
"""SQL for the queues of this package. It takes a scope and a user."""

SIGNED_OPINIONS = (
    "FROM json_each(state, '$.opinions') WHERE json_extract(value, '$.state.decided_by') != ''"
)
NEEDS_SOMEONE_ELSE = (
    "(state IS NOT NULL AND (SELECT total(json_extract(value, '$.by') = ?) "
    f"AND (count(*) = 1 OR status = 'conflict') {SIGNED_OPINIONS}))"
)
"""SQL that takes a user: whether they gave the only opinion so far, or one of two that differ."""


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


def assign(store: Store, map_: Map, user: str, chapter: str) -> None:
    store.execute("REPLACE INTO assignments VALUES (?, ?, ?)", [map_.id, chapter, user])


def unassign(store: Store, map_: Map, user: str) -> int:
    query = "DELETE FROM assignments WHERE map_id = ? AND user = ?"
    return store.execute(query, [map_.id, user]).rowcount


def assignments(store: Store, map_: Map) -> dict[str, list[str]]:
    """Each person's chapters."""
    found: dict[str, list[str]] = {}
    for user, chapter in store.execute(
        "SELECT user, chapter FROM assignments WHERE map_id = ? "
        "ORDER BY user, length(chapter), chapter",
        [map_.id],
    ):
        found.setdefault(user, []).append(chapter)
    return found


def with_two_opinions(store: Store, map_: Map) -> Iterator[Row]:
    return maps.rows_where(store, map_, f"(SELECT count(*) {SIGNED_OPINIONS}) = 2", [])


def double_share(store: Store, scope: str) -> float:
    return float(store.scalar("SELECT share FROM double_reviews WHERE scope = ?", [scope]) or 0)


def set_double_share(store: Store, scope: str, share: float) -> None:
    store.execute("REPLACE INTO double_reviews VALUES (?, ?)", [scope, share])
