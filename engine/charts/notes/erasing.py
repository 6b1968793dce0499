"""Erasing notes for good."""

from collections.abc import Sequence
from dataclasses import asdict

from icdesk.db import names
from icdesk.db.charts import annotation_sets, erasure, notes, set_removal
from icdesk.db.charts.annotations import Corpus
from icdesk.db.errors import DatabaseFailure, IcdeskError
from icdesk.db.store import Store


def erase_notes(store: Store, corpus: str, note_names: Sequence[str]) -> int:
    """Erase the named notes, and return their number. An unknown name stops it before it starts."""
    within = notes.corpus_named(store, corpus)
    note_ids = [_id_of(store, within, name) for name in dict.fromkeys(note_names)]
    erasure.delete_notes(store, note_ids)
    scrub(store)
    return len(note_ids)


def erase_corpus(store: Store, corpus: str, user: str) -> int:
    """Erase a corpus with its annotation sets, and return the number of its notes.

    The log says who erased it and how much signed work each set held.
    """
    with store.writing():
        within = notes.corpus_named(store, corpus)
        count = notes.count(store, within)
        for annotation_set in annotation_sets.all_sets(store, within):
            contents = set_removal.set_contents(store, annotation_set)
            names.log_deletion(store, annotation_set, user, asdict(contents))
        names.log_deletion(store, within, user, {"total": count})
        erasure.delete_corpus(store, within)
    scrub(store)
    return count


def scrub(store: Store) -> None:
    """Wipe what deleted notes have left in the database's files, or say why it is still there."""
    unfinished = f"The notes are deleted, but their text may still be on disk in {store.path}"
    try:
        is_clean = erasure.scrub(store)
    except (DatabaseFailure, MemoryError) as error:
        raise IcdeskError(
            f"{unfinished}: rewriting it failed ({str(error) or 'out of memory'}). That needs as "
            "much free memory and disk as the file is large, and no other writer. "
            "Then run `icdesk notes scrub`."
        ) from error
    if not is_clean:
        raise IcdeskError(
            f"{unfinished} and its -wal file, because another program is reading the database. "
            "Close that, then run `icdesk notes scrub`."
        )


def _id_of(store: Store, corpus: Corpus, name: str) -> int:
    if note := notes.find(store, corpus, name):
        return note.id
    raise IcdeskError(
        f"{corpus.name} has no note {name!r}, so nothing was deleted. "
        f"See its ids with `icdesk notes list {corpus.name}`."
    )
