"""Batches for bulk accept: the rows as they were proposed, and the sample drawn from them."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass

from icdesk.db.bulk_insert import insert_rows
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Map, Row, RowState, compact_json
from icdesk.db.store import Store, now

_PROPOSED = "map_rows r JOIN proposals p USING (map_id, code_id)"
_ENTRY = "json_extract(p.proposal, '$.entry')"
_UNTOUCHED = f"r.status = 'proposed' AND (r.state IS NULL OR r.state = '{RowState().dumps()}')"
_CALIBRATED = "json_extract(p.proposal, '$.calibrated')"
# As bulk_accepted, "nothing in this chapter" would pass for a no-map.
_ACCEPTABLE = f"({_ENTRY} != '[]' OR json_extract(p.proposal, '$.target_chapter') IS NULL)"
_QUALIFIES = f"{_UNTOUCHED} AND {_CALIBRATED} AND {_ACCEPTABLE}"


@dataclass(frozen=True, slots=True)
class BatchRow:
    source: str
    entry: str
    """The proposed entry, as stored."""
    confidence: float
    usage: int


@dataclass(frozen=True, slots=True)
class Check:
    """What the review of a sample has shown."""

    rows: int
    """In the batch, with the sample."""
    sample: int
    reviewed: int
    errors: int
    bound: float | None
    """The 95% upper bound on the batch's error rate, once the whole sample is decided."""


@dataclass(frozen=True, slots=True)
class Batch:
    id: int
    above: float
    """The lowest confidence that qualified a row."""
    chapter: str
    user: str
    drawn_at: str
    outcome: Check | None
    """Fixed when the batch is accepted or abandoned."""
    action_id: int | None
    """The action that accepted it."""


def qualifying(store: Store, map_: Map, above: float, chapter: str) -> list[BatchRow]:
    """The untouched rows with at least this calibrated confidence, in one chapter or in all."""
    rows = store.execute(
        f"SELECT r.source, {_ENTRY}, r.confidence, r.usage FROM {_PROPOSED} "
        f"WHERE r.map_id = ? AND r.confidence >= ? AND ? IN ('', r.chapter) AND {_QUALIFIES} "
        "ORDER BY r.code_id",
        [map_.id, above, chapter],
    )
    return [BatchRow(*row) for row in rows]


def has_calibrated(store: Store, map_: Map) -> bool:
    query = f"SELECT 1 FROM proposals p WHERE map_id = ? AND {_CALIBRATED} LIMIT 1"
    return bool(store.scalar(query, [map_.id]))


def add(store: Store, map_: Map, above: float, chapter: str, user: str) -> Batch:
    drawn_at = now()
    query = "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL)"
    batch_id = store.insert(query, [map_.id, above, chapter, user, drawn_at])
    return Batch(batch_id, above, chapter, user, drawn_at, outcome=None, action_id=None)


def add_members(
    store: Store, batch: Batch, members: Iterable[BatchRow], sample: Collection[BatchRow]
) -> None:
    sampled = {member.source for member in sample}
    insert_rows(
        store,
        "INSERT INTO batch_rows SELECT ?, * FROM ({rows})",
        [batch.id],
        ((m.source in sampled, m.source, m.entry, m.confidence) for m in members),
    )


def of_map(store: Store, map_: Map) -> list[Batch]:
    rows = store.execute(
        "SELECT id, above, chapter, user, drawn_at, outcome, action_id FROM batches "
        "WHERE map_id = ? ORDER BY id",
        [map_.id],
    )
    return [
        Batch(id_, above, chapter, user, at, outcome and Check(**json.loads(outcome)), action_id)
        for id_, above, chapter, user, at, outcome, action_id in rows
    ]


def size(store: Store, batch: Batch) -> int:
    return int(store.scalar("SELECT count(*) FROM batch_rows WHERE batch_id = ?", [batch.id]))


def sample(store: Store, batch: Batch) -> dict[str, Entry]:
    """The sampled sources, with the entries that were proposed when they were drawn."""
    query = "SELECT source, entry FROM batch_rows WHERE batch_id = ? AND sampled = 1"
    rows = store.execute(query, [batch.id])
    return {source: Entry.from_json(json.loads(entry)) for source, entry in rows}


def unchanged(store: Store, map_: Map, batch: Batch) -> list[Row]:
    """The rows outside the sample that are still as they were at the draw."""
    where = (
        f"{_QUALIFIES} AND EXISTS (SELECT 1 FROM batch_rows b WHERE b.batch_id = ? "
        "AND b.sampled = 0 AND b.source = r.source AND b.confidence = r.confidence "
        f"AND b.entry = {_ENTRY})"
    )
    return list(maps.rows_where(store, map_, where, [batch.id]))


def close(store: Store, batch: Batch, outcome: Check, action_id: int | None) -> None:
    store.execute(
        "UPDATE batches SET outcome = ?, action_id = ? WHERE id = ?",
        [compact_json(asdict(outcome)), action_id, batch.id],
    )


def still_accepted(store: Store, map_: Map, batch: Batch) -> int:
    """How many rows are now as the batch left them."""
    count = store.scalar(
        "SELECT count(*) FROM events e CROSS JOIN map_rows r "
        "ON r.map_id = ? AND r.source = e.subject WHERE e.action_id = ? AND r.state = e.after",
        [map_.id, batch.action_id],
    )
    return int(count)
