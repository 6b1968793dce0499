"""What deleting a map and deleting an annotation set have in common. Each is a scope of the log."""

from dataclasses import dataclass

from icdesk.db.store import Store

_TABLES = ("places", "leases", "double_reviews")


@dataclass(frozen=True, slots=True)
class DeletedContents:
    """What a deletion would lose."""

    total: int
    """Rows of a map, or codes of a set."""
    signed: int = 0
    blind: int = 0
    """Decisions that still await a second opinion or an adjudication."""


def clear_scope(store: Store, scope: str) -> None:
    """Delete its reviewers' places, leases and double-review setting. Its log stays."""
    for table in _TABLES:
        store.execute(f"DELETE FROM {table} WHERE scope = ?", [scope])
