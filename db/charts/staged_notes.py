"""Notes that wait in this connection's memory, so that reading a file holds up no other writer."""

from collections.abc import Iterator
from contextlib import contextmanager

from icdesk.db.charts import charts
from icdesk.db.charts.annotations import Corpus
from icdesk.db.store import Store

Staged = tuple[str, str, str, str, str]
"""A note's place in its file, name, text, chart and category."""


@contextmanager
def staging(store: Store) -> Iterator[None]:
    store.execute(
        "CREATE TEMP TABLE staged_notes "
        "(id INTEGER PRIMARY KEY, place TEXT, name TEXT, chart TEXT, category TEXT, text TEXT)"
    )
    try:
        store.execute("CREATE INDEX temp.staged_notes_by_name ON staged_notes (name)")
        yield
    finally:
        store.execute("DROP TABLE IF EXISTS temp.staged_notes")


def add(store: Store, note: Staged) -> None:
    store.execute(
        "INSERT INTO staged_notes (place, name, text, chart, category) VALUES (?, ?, ?, ?, ?)", note
    )


def store_new(store: Store, corpus: Corpus, language: str) -> tuple[int, list[int]]:
    """Add the notes whose names are new. Returns their number, and the ids of the others."""
    is_known = (
        "(EXISTS (SELECT 1 FROM notes WHERE corpus_id = ?1 AND name = s.name) "
        "OR EXISTS (SELECT 1 FROM staged_notes WHERE name = s.name AND id < s.id))"
    )
    known = store.execute(
        f"SELECT id FROM staged_notes s WHERE {is_known} ORDER BY id", [corpus.id]
    ).fetchall()
    # Selecting from `notes` while inserting into it would first copy every text once more.
    inserted = store.execute(
        "INSERT INTO notes SELECT NULL, ?, name, iif(chart = '', name, chart), category, ?, text "
        "FROM staged_notes WHERE id NOT IN (SELECT value FROM json_each(?)) ORDER BY id",
        [corpus.id, language, str([id_ for (id_,) in known])],
    )
    added, last_id = inserted.rowcount, inserted.lastrowid or 0
    charts.ensure_for_notes(store, last_id - added + 1, last_id)
    return added, [id_ for (id_,) in known]


def get(store: Store, staged_id: int) -> Staged:
    query = "SELECT place, name, text, chart, category FROM staged_notes WHERE id = ?"
    note: Staged = store.execute(query, [staged_id]).fetchone()
    return note
