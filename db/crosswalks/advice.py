"""What a language model said about a row when a reviewer asked."""

from dataclasses import astuple, dataclass

from icdesk.db.crosswalks.rows import Map
from icdesk.db.store import Store


@dataclass(frozen=True, slots=True)
class Advice:
    model: str
    description: str
    verdict: str
    reasoning: str


def get(store: Store, map_: Map, source: str) -> Advice | None:
    row = store.execute(
        "SELECT model, description, verdict, reasoning FROM advice WHERE map_id = ? AND source = ?",
        [map_.id, source],
    ).fetchone()
    return Advice(*row) if row else None


def put(store: Store, map_: Map, source: str, advice: Advice) -> None:
    store.execute(
        "REPLACE INTO advice VALUES (?, ?, ?, ?, ?, ?)", [map_.id, source, *astuple(advice)]
    )
