"""A training run, checkpointed in the database so that it resumes."""

import hashlib
import time

from icdesk.db.charts import models
from icdesk.db.charts.models import CheckpointPart, Model
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.train.coder import Coder
from icdesk.engine.charts.train.examples import TrainingData
from icdesk.engine.charts.train.settings import TrainingSettings
from icdesk.engine.charts.train.trainer import Trainer, seed_torch
from icdesk.engine.charts.train.validation import Validation, validate
from icdesk.engine.runtime.progress import Progress

_SECONDS_BETWEEN_CHECKPOINTS = 600


def run(store: Store, settings: TrainingSettings, data: TrainingData, progress: Progress) -> str:
    model, coder = _resume_or_create(store, settings, data)
    if model.threshold is not None:
        return f"{model.name} is already trained with these settings and notes."
    trainer = Trainer(coder, settings, data.training)
    if model.step:
        trainer.restore(models.read(store, model, CheckpointPart.OPTIMIZER))
    saved = time.monotonic()
    for step in range(model.step, trainer.steps):
        progress(f"training on {coder.device}", step, trainer.steps)
        trainer.run_step(step)
        ends_epoch = (step + 1) % trainer.steps_per_epoch == 0
        if ends_epoch or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            parts = {
                CheckpointPart.WEIGHTS: trainer.weights(),
                CheckpointPart.OPTIMIZER: trainer.state(),
            }
            models.checkpoint(store, model, step + 1, parts)
            saved = time.monotonic()
    validation = validate(coder, data.validation, progress)
    models.finish(store, model, validation.threshold)
    resumed = f"Resumed at step {model.step:,} of {trainer.steps:,}. " if model.step else ""
    return resumed + _summary(settings, data, coder, validation)


def _resume_or_create(
    store: Store, settings: TrainingSettings, data: TrainingData
) -> tuple[Model, Coder]:
    stored = settings.dumps()
    labels = [(each.note.id, each.evidence) for each in data.training + data.validation]
    fingerprint = hashlib.sha256(f"{stored} {labels}".encode()).hexdigest()[:16]
    model = models.find(store, settings.model)
    if model and model.step:
        if model.fingerprint != fingerprint:
            raise IcdeskError(
                f"The model {model.name!r} was trained with other settings or other coded notes. "
                "Name another with --model, or remove it with `icdesk evidence delete-model`."
            )
        return model, Coder.stored(store, model)
    seed_torch(settings.seed, -1)
    coder = Coder.untrained(settings, data.codes)
    with store.writing():
        if model:
            models.delete(store, model)
        note_ids = [note_id for note_id, _ in labels]
        model = models.add(store, settings.model, data.system, stored, fingerprint, note_ids)
        models.checkpoint(store, model, 0, {CheckpointPart.DESIGN: coder.design.dumps()})
    return model, coder


def _summary(
    settings: TrainingSettings, data: TrainingData, coder: Coder, validation: Validation
) -> str:
    parts = [
        f"Trained {settings.model} on {len(data.training):,} notes and {len(data.codes):,} codes.",
        f"On {len(data.validation):,} validation notes, code F1 is {validation.code_f1:.3f}.",
    ]
    if validation.word_f1 is None:
        parts.append(
            f"They mark no evidence, so the threshold stays at {validation.threshold}, untuned."
        )
    else:
        parts.append(
            f"Evidence reaches a word F1 of {validation.word_f1:.3f} "
            f"at the threshold {validation.threshold:.3g}."
        )
    if data.left_out:
        parts.append(f"Left out {data.left_out:,} notes without text or with undecided codes.")
    lengths = (len(coder.chunker.tokens(example.text).spans) for example in data.training)
    if cut := sum(length > settings.max_tokens for length in lengths):
        parts.append(f"Training cut {cut:,} notes short at --max-tokens.")
    return " ".join(parts)
