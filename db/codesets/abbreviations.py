"""A site's own abbreviations."""

from collections.abc import Iterable, Mapping, Sequence

from icdesk.db.store import Store


def all_pairs(store: Store) -> list[tuple[str, str]]:
    """Each short form with a meaning. One with several meanings has the likeliest first."""
    return store.execute("SELECT short, long FROM abbreviations ORDER BY key, id").fetchall()


def all_keys(store: Store) -> set[str]:
    return {key for (key,) in store.execute("SELECT key FROM abbreviations")}


def replace(store: Store, pairs_by_key: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """Give each key these pairs of short form and meaning, in place of any that it had."""
    with store.writing():
        remove(store, pairs_by_key)
        store.execute_many(
            "INSERT INTO abbreviations (key, short, long) VALUES (?, ?, ?)",
            ((key, *pair) for key, pairs in pairs_by_key.items() for pair in pairs),
        )


def remove(store: Store, keys: Iterable[str]) -> None:
    with store.writing():
        store.execute_many("DELETE FROM abbreviations WHERE key = ?", ([key] for key in keys))
