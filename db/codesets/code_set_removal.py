"""Deleting a code set, with its terms and its entries in the search index."""

from collections.abc import Iterator
from contextlib import contextmanager

from icdesk.db.codesets.codes import CodeSet
from icdesk.db.store import Store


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
