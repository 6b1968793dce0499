"""Deleting code sets, maps and annotation sets. Their log stays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from icdesk.db import teams
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.store import Store

# Each before the tables that it refers to.
_MAP_TABLES = (
    *("proposals", "map_rows", "map_tallies", "runs", "batches"),
    *("adjustments", "advice", "assignments"),
)
_SET_TABLES = ("chart_opinions", "annotations", "set_notes", "set_code_sets", "set_tallies")
_SCOPE_TABLES = ("places", "leases", "double_reviews")


@dataclass(frozen=True, slots=True)
class Contents:
    total: int
    """Rows of a map, or codes of a set."""
    signed: int = 0
    blind: int = 0
    """Decisions that still await a second opinion or an adjudication."""


@dataclass(frozen=True, slots=True)
class LoggedOrigin:
    """A step in a map's lineage, whether or not its maps still exist."""

    map_id: int
    origin_id: int
    action_id: int


def map_contents(store: Store, map_: Map) -> Contents:
    row = store.execute(
        "SELECT count(*), count(*) FILTER (WHERE json_extract(state, '$.decided_by') != ''), "
        "total(iif(json_extract(state, '$.decided_by') = '', "
        f"(SELECT count(*) {teams.SIGNED_OPINIONS}), 0)) FROM map_rows WHERE map_id = ?",
        [map_.id],
    ).fetchone()
    return Contents(*map(int, row))


def set_contents(store: Store, annotation_set: AnnotationSet) -> Contents:
    total, signed = store.execute(
        "SELECT count(*), count(*) FILTER "
        "(WHERE json_extract(coalesce(state, original), '$.decided_by') != '') "
        "FROM annotations WHERE set_id = ?",
        [annotation_set.id],
    ).fetchone()
    blind = store.scalar(
        "SELECT count(*) FROM (SELECT subject, after, max(id) FROM events WHERE scope = ? "
        """AND subject BETWEEN '["draft",' AND '["draft"-' GROUP BY subject) draft """
        "JOIN notes ON notes.id = json_extract(subject, '$[1]') "
        "WHERE json_extract(after, '$.decided_by') != '' AND NOT EXISTS ("
        "SELECT 1 FROM annotations WHERE note_id = notes.id AND set_id = ? "
        "AND system = json_extract(subject, '$[3]') AND code = json_extract(subject, '$[4]') "
        "AND json_extract(state, '$.decided_by') != '')",
        [annotation_set.scope, annotation_set.id],
    )
    return Contents(total, signed, blind)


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
        for table in _MAP_TABLES:
            store.execute(f"DELETE FROM {table} WHERE map_id = ?", [map_.id])
        _clear_scope(store, map_.scope)
        store.execute("DELETE FROM maps WHERE id = ?", [map_.id])


def delete_set(store: Store, annotation_set: AnnotationSet) -> None:
    with store.writing():
        for table in _SET_TABLES:
            store.execute(f"DELETE FROM {table} WHERE set_id = ?", [annotation_set.id])
        _clear_scope(store, annotation_set.scope)
        store.execute("DELETE FROM annotation_sets WHERE id = ?", [annotation_set.id])


def delete_code_set(store: Store, code_set: CodeSet) -> None:
    with store.writing():
        # The index keeps no text, so it forgets a code only if given the words that it indexed.
        store.execute(
            "INSERT INTO code_search (code_search, rowid, title, terms) "
            "SELECT 'delete', id, title, (SELECT group_concat(text, char(10)) FROM terms "
            "WHERE code_id = c.id AND terms.kind IN ('inclusion', 'index')) "
            "FROM codes c WHERE set_id = ? AND c.kind IN ('code', 'extension') ORDER BY id",
            [code_set.id],
        )
        store.execute(
            "DELETE FROM terms WHERE code_id IN (SELECT id FROM codes WHERE set_id = ?)",
            [code_set.id],
        )
        with _rows_indexed_by_code(store):
            store.execute("DELETE FROM codes WHERE set_id = ?", [code_set.id])
        store.execute("DELETE FROM code_sets WHERE id = ?", [code_set.id])


@contextmanager
def _rows_indexed_by_code(store: Store) -> Iterator[None]:
    """Without an index, the foreign key check of each deleted code reads every map's rows."""
    store.execute("CREATE INDEX rows_by_code_while_deleting ON map_rows (code_id)")
    yield
    store.execute("DROP INDEX rows_by_code_while_deleting")


def _clear_scope(store: Store, scope: str) -> None:
    for table in _SCOPE_TABLES:
        store.execute(f"DELETE FROM {table} WHERE scope = ?", [scope])
