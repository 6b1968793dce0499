"""Storing and querying charts. A chart is made with its first note, and goes with its last."""

from dataclasses import dataclass

from icdesk.db.charts.annotations import Corpus
from icdesk.db.store import Store

_SELECT = "SELECT id, name FROM charts"


@dataclass(frozen=True, slots=True)
class Chart:
    """One encounter."""

    id: int
    """Stays the same while the chart has any note, and is never given to another."""
    name: str
    """The id that its owner knows it by, unique in the corpus. It is patient data."""


def get(store: Store, chart_id: int) -> Chart | None:
    return _one(store, "id = ?", [chart_id])


def find(store: Store, corpus: Corpus, name: str) -> Chart | None:
    return _one(store, "corpus_id = ? AND name = ?", [corpus.id, name])


def of_note(store: Store, note_id: int) -> Chart | None:
    return _one(store, "id = (SELECT chart_id FROM chart_notes WHERE note_id = ?)", [note_id])


def note_ids(store: Store, chart_id: int) -> list[int]:
    """In the order of import."""
    query = "SELECT note_id FROM chart_notes WHERE chart_id = ? ORDER BY note_id"
    return [note_id for (note_id,) in store.execute(query, [chart_id])]


def ensure_for_notes(store: Store, first_note_id: int, last_note_id: int) -> None:
    """Make the charts that this range of notes names, in the order of their first notes."""
    store.execute(
        "INSERT INTO charts (corpus_id, name) SELECT corpus_id, chart FROM notes n "
        "WHERE id BETWEEN ? AND ? "
        "AND NOT EXISTS (SELECT 1 FROM charts WHERE corpus_id = n.corpus_id AND name = n.chart) "
        "GROUP BY corpus_id, chart ORDER BY min(id)",
        [first_note_id, last_note_id],
    )


def _one(store: Store, where: str, parameters: list[object]) -> Chart | None:
    row = store.execute(f"{_SELECT} WHERE {where}", parameters).fetchone()
    return Chart(*row) if row else None
