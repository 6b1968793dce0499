"""What may change in a stored code set: its language, and the terms added to it.

Its codes and titles never change, since decisions rest on them. Callers log each change.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from icdesk.db.codesets import search_index
from icdesk.db.codesets.codes import CodeSet, Term, TermKind, TermOrigin
from icdesk.db.store import Store

_ADDED = (
    "FROM terms t INDEXED BY added_terms CROSS JOIN codes c ON c.id = t.code_id "
    "WHERE t.file IS NOT NULL AND c.set_id = ?"
)


@dataclass(frozen=True, slots=True)
class TermFile:
    """The terms that a code set has from files of one name, in one language."""

    name: str
    language: str
    origin: TermOrigin
    terms: int


def set_language(store: Store, code_set: CodeSet, language: str) -> None:
    store.execute("UPDATE code_sets SET language = ? WHERE id = ?", [language, code_set.id])


def added_terms(store: Store, code_set: CodeSet) -> list[Term]:
    rows = store.execute(
        f"SELECT c.value, t.kind, t.text, t.language, t.origin {_ADDED} ORDER BY c.id, t.rowid",
        [code_set.id],
    )
    return [
        Term(code, TermKind(kind), text, language, TermOrigin(origin))
        for code, kind, text, language, origin in rows
    ]


def terms_fingerprint(store: Store, code_set: CodeSet) -> str:
    """A hash of the added terms, for a run to resume by. Empty if there are none."""
    terms = [(t.code, t.text, t.language, t.origin) for t in added_terms(store, code_set)]
    return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:16] if terms else ""


def term_files(store: Store, code_set: CodeSet) -> list[TermFile]:
    """In the order in which they were added."""
    rows = store.execute(
        f"SELECT t.file, t.language, t.origin, count(*) {_ADDED} "
        "GROUP BY 1, 2, 3 ORDER BY min(t.rowid)",
        [code_set.id],
    )
    return [TermFile(name, language, TermOrigin(origin), n) for name, language, origin, n in rows]


def add_terms(store: Store, code_set: CodeSet, file: str, terms: Sequence[Term]) -> None:
    """Store terms of one language, each under a code in its stored spelling."""
    with _changing_terms(store, code_set):
        ids = dict(store.execute("SELECT value, id FROM codes WHERE set_id = ?", [code_set.id]))
        store.execute_many(
            "INSERT INTO terms (code_id, kind, text, language, origin, file) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            ((ids[t.code], t.kind, t.text, t.language, t.origin, file) for t in terms),
        )


def remove_terms(store: Store, code_set: CodeSet, files: Sequence[TermFile]) -> None:
    with _changing_terms(store, code_set):
        for file in files:
            store.execute(
                f"DELETE FROM terms WHERE rowid IN (SELECT t.rowid {_ADDED} "
                "AND t.file = ? AND t.language = ? AND t.origin = ?)",
                [code_set.id, file.name, file.language, file.origin],
            )


@contextmanager
def _changing_terms(store: Store, code_set: CodeSet) -> Iterator[None]:
    with store.writing():
        search_index.remove(store, code_set.id)
        yield
        search_index.add(store, code_set.id)
