"""Writing what an evidence import brings. What it replaces is logged, so that undo restores it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from icdesk.db import log
from icdesk.db.charts.annotations import Annotation, AnnotationSet, subject
from icdesk.db.store import Store

IMPORT = "import"
"""The kind of the action, and the origin of the notes that it covers."""

_ONE_CODE = "set_id = ? AND note_id = ? AND system = ? AND code = ?"


@dataclass(frozen=True, slots=True)
class Encoded:
    """An annotation with its stored form, which is slow to make and so is made before writing."""

    annotation: Annotation
    stored: str

    @classmethod
    def of(cls, annotation: Annotation) -> Self:
        return cls(annotation, annotation.dumps())


@dataclass(frozen=True, slots=True)
class Replacement:
    note_id: int
    key: tuple[str, str]
    new: Encoded | None
    """None removes the code from the note."""


def cover(store: Store, annotation_set: AnnotationSet, note_ids: Iterable[int]) -> None:
    store.execute_many(
        "INSERT INTO set_notes VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET origin = ?3",
        ((annotation_set.id, note_id, IMPORT) for note_id in note_ids),
    )


def put(store: Store, annotation_set: AnnotationSet, codes: Iterable[tuple[int, Encoded]]) -> None:
    """Each code, with its note's id. No person's version of it may be there."""
    store.execute_many(
        "INSERT INTO annotations VALUES (?, ?, ?, ?, ?5, NULL, ?6, ?7) "
        "ON CONFLICT DO UPDATE SET original = ?5, status = ?6, confidence = ?7",
        (
            (annotation_set.id, note_id, *new.key, code.stored, new.status, new.confidence or 0)
            for note_id, code in codes
            for new in [code.annotation]
        ),
    )


def replace(
    store: Store,
    annotation_set: AnnotationSet,
    user: str,
    replacements: Sequence[Replacement],
    detail: str,
) -> None:
    """As one action. Each event shows the version that it replaced, and ends a person's version."""
    places = [(annotation_set.id, one.note_id, *one.key) for one in replacements]
    changes, originals = [], []
    with store.writing():
        for one, place in zip(replacements, places, strict=True):
            query = f"SELECT original, state FROM annotations WHERE {_ONE_CODE}"
            original, state = store.execute(query, place).fetchone() or (None, None)
            name = subject(one.note_id, *one.key)
            changes.append(log.Change(name, state, None, state or original))
            originals.append((name, original, one.new.stored if one.new else None))
        action_id = log.record(store, annotation_set.scope, user, IMPORT, changes, detail=detail)
        store.execute_many(
            "INSERT INTO replaced_originals VALUES (?, ?, ?, ?)",
            ((action_id, *row) for row in originals),
        )
        removed = (place for one, place in zip(replacements, places, strict=True) if not one.new)
        store.execute_many(f"DELETE FROM annotations WHERE {_ONE_CODE}", removed)
        put(store, annotation_set, ((one.note_id, one.new) for one in replacements if one.new))
