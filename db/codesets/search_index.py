"""Keeping the full-text index of titles and terms in step with the stored code sets.

A review queue filters its rows by it. `codes search` has an index of its own, in the cache.
"""

from icdesk.db.store import Store


def add(store: Store, set_id: int) -> None:
    """Index a code set, once its codes and terms are stored."""
    _write(store, set_id, command=None)


def remove(store: Store, set_id: int) -> None:
    """Take a code set out of the index, before its codes or terms change."""
    _write(store, set_id, command="delete")


def _write(store: Store, set_id: int, command: str | None) -> None:
    # The index keeps no text, so it forgets a code only if given the very words that it indexed.
    store.execute(
        "INSERT INTO code_search (code_search, rowid, title, terms) "
        "SELECT ?, id, title, (SELECT group_concat(text, char(10)) FROM terms "
        "WHERE code_id = c.id AND terms.kind IN ('inclusion', 'index')) "
        "FROM codes c WHERE set_id = ? AND c.kind IN ('code', 'extension') ORDER BY id",
        [command, set_id],
    )
