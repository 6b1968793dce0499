"""A training run, checkpointed in the database so that it resumes."""

import hashlib
import json
import time
from dataclasses import asdict

from icdesk.db.charts import models
from icdesk.db.charts.models import Model, Part
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.train.coder import Coder
from icdesk.engine.charts.train.examples import Material
from icdesk.engine.charts.train.settings import TrainingSettings
from icdesk.engine.charts.train.trainer import Trainer, seed_torch
from icdesk.engine.charts.train.validation import Validation, validate
from icdesk.engine.runtime.progress import Progress

_SECONDS_BETWEEN_CHECKPOINTS = 600


def run(store: Store, request: TrainingSettings, material: Material, progress: Progress) -> str:
    model, coder = _begin(store, request, material)
    if model.threshold is not None:
        return f"{model.name} is already trained with these settings and notes."
    trainer = Trainer(coder, request, material.training)
    if model.step:
        trainer.restore(models.read(store, model, Part.OPTIMIZER))
    saved = time.monotonic()
    for step in range(model.step, trainer.steps):
        progress(f"training on {coder.device}", step, trainer.steps)
        trainer.take(step)
        ends_epoch = (step + 1) % trainer.steps_an_epoch == 0
        if ends_epoch or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            parts = {Part.WEIGHTS: trainer.weights(), Part.OPTIMIZER: trainer.state()}
            models.checkpoint(store, model, step + 1, parts)
            saved = time.monotonic()
    validation = validate(coder, material.validation, progress)
    models.finish(store, model, validation.threshold)
    resumed = f"Resumed at step {model.step:,} of {trainer.steps:,}. " * bool(model.step)
    return resumed + _summary(request, material, coder, validation)


def _begin(store: Store, request: TrainingSettings, material: Material) -> tuple[Model, Coder]:
    settings = json.dumps(asdict(request))
    lessons = [(e.note.id, e.evidence) for e in (*material.training, *material.validation)]
    fingerprint = hashlib.sha256(f"{settings} {lessons}".encode()).hexdigest()[:16]
    model = models.find(store, request.model)
    if model and model.step:
        if model.fingerprint != fingerprint:
            raise IcdeskError(
                f"The model {model.name!r} was trained with other settings or other coded notes. "
                "Name another with --model, or remove it with `icdesk evidence delete-model`."
            )
        return model, Coder.stored(store, model)
    seed_torch(request.seed, -1)
    coder = Coder.untrained(request, material.codes)
    with store.writing():
        if model:
            models.delete(store, model)
        note_ids = [note_id for note_id, _ in lessons]
        model = models.add(store, request.model, material.system, settings, fingerprint, note_ids)
        models.checkpoint(store, model, 0, {Part.DESIGN: coder.design.dumps()})
    return model, coder


def _summary(
    request: TrainingSettings, material: Material, coder: Coder, validation: Validation
) -> str:
    cut = sum(
        len(coder.chunker.tokens(example.text).spans) > request.max_tokens
        for example in material.training
    )
    evidence = (
        f"They mark no evidence, so the threshold stays at {validation.threshold}, untuned."
        if validation.word_f1 is None
        else f"Evidence reaches a word F1 of {validation.word_f1:.3f} "
        f"at the threshold {validation.threshold:.3g}."
    )
    return (
        f"Trained {request.model} on {len(material.training):,} notes and "
        f"{len(material.codes):,} codes. On {len(material.validation):,} validation notes, "
        f"code F1 is {validation.code_f1:.3f}. {evidence}"
        + f" Left out {material.left_out:,} notes without text or with undecided codes."
        * bool(material.left_out)
        + f" Training cut {cut:,} notes short at --max-tokens." * bool(cut)
    )
