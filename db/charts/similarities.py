"""How alike an encoder found two passages of a note. Screens read it, since they run no model."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

from icdesk.db.store import Store


@dataclass(frozen=True, slots=True)
class Similarity:
    note_id: int
    passages: str
    """Offsets, never text."""
    encoder: str
    cosine: float


def get(store: Store, note_id: int, passages: str) -> Similarity | None:
    query = "SELECT * FROM similarities WHERE note_id = ? AND passages = ?"
    row = store.execute(query, [note_id, passages]).fetchone()
    return Similarity(*row) if row else None


def put(store: Store, found: Iterable[Similarity]) -> None:
    with store.writing():
        store.execute_many("REPLACE INTO similarities VALUES (?, ?, ?, ?)", map(astuple, found))
