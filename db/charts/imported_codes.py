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
class SerialisedAnnotation:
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
    new: SerialisedAnnotation | None
    """None removes the code from the note."""


def put(
    store: Store, annotation_set: AnnotationSet, codes: Iterable[tuple[int, SerialisedAnnotation]]
) -> None:
    """Store each code on the note with that id. No person's version of it may be there."""
    store.execute_many(
        "INSERT INTO annotations VALUES (?, ?, ?, ?, ?5, NULL, ?6, ?7) "
        "ON CONFLICT DO UPDATE SET original = ?5, status = ?6, confidence = ?7",
        (_row(annotation_set, note_id, code) for note_id, code in codes),
    )


def replace(
    store: Store,
    annotation_set: AnnotationSet,
    user: str,
    replacements: Sequence[Replacement],
    detail: str,
) -> None:
    """As one action. Each event shows the version that it replaced, and ends a person's version."""
    query = f"SELECT original, state FROM annotations WHERE {_ONE_CODE}"
    changes, originals, removed = [], [], []
    with store.writing():
        for one in replacements:
            row_key = (annotation_set.id, one.note_id, *one.key)
            original, state = store.execute(query, row_key).fetchone() or (None, None)
            name = subject(one.note_id, *one.key)
            changes.append(log.Change(name, state, None, state or original))
            originals.append((name, original, one.new.stored if one.new else None))
            if one.new is None:
                removed.append(row_key)
        action_id = log.record(store, annotation_set.scope, user, IMPORT, changes, detail=detail)
        store.execute_many(
            "INSERT INTO replaced_originals VALUES (?, ?, ?, ?)",
            ((action_id, *row) for row in originals),
        )
        store.execute_many(f"DELETE FROM annotations WHERE {_ONE_CODE}", removed)
        put(store, annotation_set, ((one.note_id, one.new) for one in replacements if one.new))


def _row(
    annotation_set: AnnotationSet, note_id: int, code: SerialisedAnnotation
) -> tuple[object, ...]:
    new = code.annotation
    return annotation_set.id, note_id, *new.key, code.stored, new.status, new.confidence or 0
