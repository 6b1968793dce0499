"""Storing and querying corpora and their notes."""

from collections.abc import Iterator

from icdesk.db.charts.annotations import Corpus, Note
from icdesk.db.errors import unknown_name
from icdesk.db.store import Store

_SELECT = "SELECT id, name, chart, category, language, text FROM notes"
_NOTES_PER_PAGE = 100


def all_corpora(store: Store) -> list[Corpus]:
    return [Corpus(*row) for row in store.execute("SELECT id, name FROM corpora ORDER BY id")]


def find_corpus(store: Store, name: str) -> Corpus | None:
    return next((corpus for corpus in all_corpora(store) if corpus.name == name), None)


def corpus_named(store: Store, name: str) -> Corpus:
    if corpus := find_corpus(store, name):
        return corpus
    names = (corpus.name for corpus in all_corpora(store))
    raise unknown_name("corpus", name, names, "Add one with `icdesk notes import`.")


def ensure_corpus(store: Store, name: str) -> Corpus:
    store.execute("INSERT INTO corpora (name) VALUES (?) ON CONFLICT DO NOTHING", [name])
    return corpus_named(store, name)


def add(store: Store, corpus: Corpus, note: Note) -> int:
    """The note's own id is ignored, and the new one returned. Without a chart, it is its own."""
    return store.insert(
        "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        [corpus.id, note.name, note.chart or note.name, note.category, note.language, note.text],
    )


def update(store: Store, note: Note) -> None:
    """A note without text may be given it. Text never changes, since offsets point into it."""
    store.execute(
        "UPDATE notes SET chart = ?, category = ?, language = ?, text = coalesce(text, ?) "
        "WHERE id = ?",
        [note.chart, note.category, note.language, note.text, note.id],
    )


def get(store: Store, note_id: int) -> Note | None:
    row = store.execute(f"{_SELECT} WHERE id = ?", [note_id]).fetchone()
    return Note(*row) if row else None


def find(store: Store, corpus: Corpus, name: str) -> Note | None:
    row = store.execute(f"{_SELECT} WHERE corpus_id = ? AND name = ?", [corpus.id, name]).fetchone()
    return Note(*row) if row else None


def find_labels(store: Store, corpus: Corpus, name: str) -> Note | None:
    """As `find`, but the text is not read: it is "" where the note has one."""
    row = store.execute(
        "SELECT id, name, chart, category, language, iif(typeof(text) = 'text', '', NULL) "
        "FROM notes WHERE corpus_id = ? AND name = ?",
        [corpus.id, name],
    ).fetchone()
    return Note(*row) if row else None


def count(store: Store, corpus: Corpus) -> int:
    return int(store.scalar("SELECT count(*) FROM notes WHERE corpus_id = ?", [corpus.id]))


def each_note(store: Store, corpus: Corpus) -> Iterator[Note]:
    """A page at a time, so that the caller may write between notes."""
    last = 0
    while page := store.execute(
        f"{_SELECT} WHERE corpus_id = ? AND id > ? ORDER BY id LIMIT ?",
        [corpus.id, last, _NOTES_PER_PAGE],
    ).fetchall():
        yield from (Note(*row) for row in page)
        last = page[-1][0]


def add_comment(store: Store, note_id: int, text: str) -> int:
    return store.insert("INSERT INTO note_comments VALUES (NULL, ?, ?)", [note_id, text])


def comment(store: Store, comment_id: int | None) -> str:
    return str(store.scalar("SELECT text FROM note_comments WHERE id = ?", [comment_id]) or "")


def ensure_comment(store: Store, note_id: int, text: str) -> int:
    known = store.scalar(
        "SELECT id FROM note_comments WHERE note_id = ? AND text = ?", [note_id, text]
    )
    return int(known or add_comment(store, note_id, text))
