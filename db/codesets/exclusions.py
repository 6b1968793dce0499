"""The Excludes1 notes that apply to a code."""

from icdesk.db.codesets.codes import CodeSet, TermKind
from icdesk.db.store import Store


def excludes1(store: Store, code_set: CodeSet, value: str) -> list[str]:
    """Its own, then those of the headings above it. One query, since a chart asks for many."""
    rows = store.execute(
        "WITH RECURSIVE above (id, parent) AS ("
        "SELECT id, parent FROM codes WHERE set_id = ?1 AND value = ?2 UNION ALL "
        "SELECT c.id, c.parent FROM above CROSS JOIN codes c "
        "ON c.set_id = ?1 AND c.value = above.parent) "
        "SELECT text FROM above CROSS JOIN terms ON code_id = id AND kind = ?3",
        [code_set.id, value, TermKind.EXCLUDES1],
    )
    return [text for (text,) in rows]
