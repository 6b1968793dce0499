"""Reading the full-text index by which a review queue is filtered."""

from icdesk.db.codesets import code_sets


def indexed(store, code_set, words):
    """The values of the set's codes that the index has under these words."""
    expression = code_sets.match_expression(words)
    if expression is None:
        return []
    rows = store.execute(
        "SELECT value FROM codes WHERE set_id = ? "
        "AND id IN (SELECT rowid FROM code_search WHERE code_search MATCH ?)",
        [code_set.id, expression],
    )
    return [value for (value,) in rows]
