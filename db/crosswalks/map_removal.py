"""Deleting a map. Its log stays, and so does the record of where it came from."""

from dataclasses import dataclass

from icdesk.db import teams
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.scopes import DeletedContents, clear_scope
from icdesk.db.store import Store

# Each before the tables that it refers to.
_TABLES = (
    "proposals",
    "map_rows",
    "map_tallies",
    "runs",
    "batches",
    "adjustments",
    "advice",
    "assignments",
)


@dataclass(frozen=True, slots=True)
class LoggedOrigin:
    """A step in a map's lineage, whether or not its maps still exist."""

    map_id: int
    origin_id: int
    action_id: int


def map_contents(store: Store, map_: Map) -> DeletedContents:
    row = store.execute(
        "SELECT count(*), count(*) FILTER (WHERE json_extract(state, '$.decided_by') != ''), "
        "total(iif(json_extract(state, '$.decided_by') = '', "
        f"(SELECT count(*) {teams.SIGNED_OPINIONS}), 0)) FROM map_rows WHERE map_id = ?",
        [map_.id],
    ).fetchone()
    return DeletedContents(*map(int, row))


def descendants(store: Store, map_: Map) -> list[Map]:
    """The maps frozen or upgraded from this one, and from those in turn."""
    rows = store.execute(
        "WITH RECURSIVE later (id) AS (SELECT map_id FROM map_origins WHERE origin_id = ? "
        "UNION SELECT map_id FROM map_origins JOIN later ON origin_id = id) SELECT id FROM later",
        [map_.id],
    )
    ids = {map_id for (map_id,) in rows}
    return [other for other in maps.all_maps(store) if other.id in ids]


def logged_origins(store: Store, map_id: int) -> list[LoggedOrigin]:
    """Where the map came from, the nearest first."""
    row = store.execute(
        "SELECT * FROM (SELECT * FROM map_origins UNION ALL SELECT * FROM deleted_origins) "
        "WHERE map_id = ?",
        [map_id],
    ).fetchone()
    if row is None:
        return []
    nearest = LoggedOrigin(*row)
    return [nearest, *logged_origins(store, nearest.origin_id)]


def delete_map(store: Store, map_: Map) -> None:
    with store.writing():
        linked = "FROM map_origins WHERE ? IN (map_id, origin_id)"
        store.execute(f"INSERT INTO deleted_origins SELECT * {linked}", [map_.id])
        store.execute(f"DELETE {linked}", [map_.id])
        store.execute(
            "DELETE FROM batch_rows WHERE batch_id IN (SELECT id FROM batches WHERE map_id = ?)",
            [map_.id],
        )
        for table in _TABLES:
            store.execute(f"DELETE FROM {table} WHERE map_id = ?", [map_.id])
        clear_scope(store, map_.scope)
        store.execute("DELETE FROM maps WHERE id = ?", [map_.id])
