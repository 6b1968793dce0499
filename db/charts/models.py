"""Trained models. They are patient data, so they live in the database with the notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from icdesk.db.errors import unknown_name
from icdesk.db.store import Store

# SQLite refuses a value of more than a gigabyte.
_BYTES_PER_ROW = 1 << 24


class CheckpointPart(StrEnum):
    DESIGN = "design"
    WEIGHTS = "weights"
    OPTIMIZER = "optimizer"


@dataclass(frozen=True, slots=True)
class Model:
    id: int
    name: str
    system: str
    settings: str
    fingerprint: str
    step: int
    threshold: float | None
    """None until training has finished."""
    notes: int
    erased_notes: int
    """How many of its notes have been erased since it read them."""


def all_models(store: Store) -> list[Model]:
    rows = store.execute(
        "SELECT *, notes - (SELECT count(*) FROM model_notes WHERE model_id = models.id) "
        "FROM models ORDER BY id"
    )
    return [Model(*row) for row in rows]


def find(store: Store, name: str) -> Model | None:
    return next((model for model in all_models(store) if model.name == name), None)


def named(store: Store, name: str) -> Model:
    if model := find(store, name):
        return model
    names = (other.name for other in all_models(store))
    raise unknown_name("model", name, names, "Train one with `icdesk evidence train`.")


def add(
    store: Store, name: str, system: str, settings: str, fingerprint: str, note_ids: Sequence[int]
) -> Model:
    with store.writing():
        model_id = store.insert(
            "INSERT INTO models VALUES (NULL, ?, ?, ?, ?, 0, NULL, ?)",
            [name, system, settings, fingerprint, len(note_ids)],
        )
        store.execute_many(
            "INSERT INTO model_notes SELECT ?, id FROM notes WHERE id = ?",
            ((model_id, note_id) for note_id in note_ids),
        )
    return named(store, name)


def note_ids(store: Store, model: Model) -> set[int]:
    """The notes that trained or validated it."""
    rows = store.execute("SELECT note_id FROM model_notes WHERE model_id = ?", [model.id])
    return {note_id for (note_id,) in rows}


def checkpoint(
    store: Store, model: Model, step: int, parts: Mapping[CheckpointPart, bytes]
) -> None:
    with store.writing():
        store.execute("UPDATE models SET step = ? WHERE id = ?", [step, model.id])
        for part, content in parts.items():
            _drop(store, model, part)
            store.execute_many(
                "INSERT INTO model_parts VALUES (?, ?, ?, ?)",
                (
                    (model.id, part, start, content[start : start + _BYTES_PER_ROW])
                    for start in range(0, len(content), _BYTES_PER_ROW)
                ),
            )


def read(store: Store, model: Model, part: CheckpointPart) -> bytes:
    rows = store.execute(
        "SELECT content FROM model_parts WHERE model_id = ? AND part = ? ORDER BY start",
        [model.id, part],
    )
    return b"".join(content for (content,) in rows)


def finish(store: Store, model: Model, threshold: float) -> None:
    with store.writing():
        store.execute("UPDATE models SET threshold = ? WHERE id = ?", [threshold, model.id])
        _drop(store, model, CheckpointPart.OPTIMIZER)


def delete(store: Store, model: Model) -> None:
    store.execute("DELETE FROM models WHERE id = ?", [model.id])


def _drop(store: Store, model: Model, part: CheckpointPart) -> None:
    store.execute("DELETE FROM model_parts WHERE model_id = ? AND part = ?", [model.id, part])
