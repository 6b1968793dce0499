"""Removing notes so that no byte of them stays in the database's files."""

import json
from collections.abc import Sequence

from icdesk.db.charts import annotation_sets, set_removal
from icdesk.db.charts.annotations import Corpus
from icdesk.db.store import Store

_WAIT_FOR_READERS_MS = 2000


def delete_notes(store: Store, note_ids: Sequence[int]) -> None:
    _delete(store, "SELECT value FROM json_each(?)", json.dumps(note_ids))


def delete_corpus(store: Store, corpus: Corpus) -> None:
    with store.writing():
        _delete(store, "SELECT id FROM notes WHERE corpus_id = ?", corpus.id)
        for annotation_set in annotation_sets.all_sets(store, corpus):
            set_removal.delete_set(store, annotation_set)
        store.execute("DELETE FROM corpora WHERE id = ?", [corpus.id])


def _delete(store: Store, chosen: str, parameter: object) -> None:
    """`chosen` selects note ids. Comments, codes and charts left empty go with the notes."""
    store.execute("PRAGMA secure_delete = ON")
    with store.writing():
        store.execute(f"DELETE FROM llm_answers WHERE note_id IN ({chosen})", [parameter])
        store.execute(f"DELETE FROM notes WHERE id IN ({chosen})", [parameter])


def scrub(store: Store) -> bool:
    """Rewrite the file and empty its write-ahead log. False if a reader holds on to old pages."""
    # Zeroing the deleted rows is not enough: copies stay behind where earlier writes moved them.
    store.execute("PRAGMA secure_delete = ON")
    store.execute("VACUUM")
    usual_timeout = store.scalar("PRAGMA busy_timeout")
    store.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_MS}")
    try:
        return not store.scalar("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        store.execute(f"PRAGMA busy_timeout = {usual_timeout}")
