"""`icdesk evidence train`, `models` and `delete-model`."""

import json
from typing import Annotated

import typer

from icdesk.engine.charts.train.run import Train
from icdesk.engine.charts.train.settings import Attribution, Strategy
from icdesk.tui.cli.commands import Session, command, group
from icdesk.tui.cli.note_options import CorpusName, SetName
from icdesk.tui.cli.options import (
    Json,
    settled_encoder,
)
from icdesk.tui.cli.output import emit_json, emit_table, say

app = group()

_COLUMNS = ("name", "corpus", "set_name", "strategy", "encoder", "notes", "erased_notes", "trained")


@command(app, "train", "evidence train audited --set gold --codes icd10cm --model ward")
def train(
    session: Session,
    corpus: CorpusName,
    set_name: SetName,
    codes: Annotated[str, typer.Option(metavar="NAME", help="The code set of the codes to learn.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="What to call the model.")],
    encoder: Annotated[
        str, typer.Option(metavar="MODEL", help="A Hugging Face encoder's name or folder.")
    ] = Train.encoder,
    strategy: Annotated[Strategy, typer.Option(help="The training objective.")] = Strategy.PLAIN,
    attribution: Annotated[
        Attribution, typer.Option(help="How evidence is scored.")
    ] = Attribution.ATTINGRAD,
    top_codes: Annotated[
        int, typer.Option(help="How many of the commonest codes to learn.")
    ] = Train.top_codes,
    epochs: Annotated[int, typer.Option(help="Passes over the notes.")] = Train.epochs,
    seed: Annotated[int, typer.Option(help="Fixes the split and all randomness.")] = Train.seed,
    learning_rate: Annotated[float, typer.Option(help="The peak rate.")] = Train.learning_rate,
    batch_size: Annotated[int, typer.Option(help="Notes in a step.")] = Train.batch_size,
    chunk_size: Annotated[int, typer.Option(help="Tokens encoded together.")] = Train.chunk_size,
    max_tokens: Annotated[
        int, typer.Option(help="Longer notes are cut here for training.")
    ] = Train.max_tokens,
    validation: Annotated[
        float, typer.Option(help="The share of charts held out to set the threshold.")
    ] = Train.validation,
    weight: Annotated[
        float | None, typer.Option(help="The weight of the strategy's term in the loss.")
    ] = None,
    epsilon: Annotated[float, typer.Option(help="The bound on pgd's noise.")] = Train.epsilon,
) -> None:
    """Train a model that gives codes with evidence. Repeat the command to resume."""
    request = Train(
        corpus,
        set_name,
        codes,
        model,
        encoder=settled_encoder(encoder) or encoder,
        strategy=strategy,
        attribution=attribution,
        top_codes=top_codes,
        epochs=epochs,
        seed=seed,
        learning_rate=learning_rate,
        batch_size=batch_size,
        chunk_size=chunk_size,
        max_tokens=max_tokens,
        validation=validation,
        weight=weight,
        epsilon=epsilon,
    )
    with session.store() as store:
        session.run(store, request)


@command(app, "models", "evidence models")
def list_models(session: Session, as_json: Json = False) -> None:
    """List the trained models, and how many of their notes have since been erased."""
    from icdesk.db.charts import models

    with session.store() as store:
        rows = [
            {
                "name": model.name,
                "notes": model.notes,
                "erased_notes": model.erased_notes,
                "trained": model.threshold is not None,
                "threshold": model.threshold,
                **json.loads(model.settings),
            }
            for model in models.all_models(store)
        ]
    if as_json:
        emit_json(rows)
    elif rows:
        emit_table(_COLUMNS, ([row[column] for column in _COLUMNS] for row in rows))
    else:
        say("There are no models. Train one with `icdesk evidence train`.")


@command(app, "delete-model", "evidence delete-model ward")
def delete_model(
    session: Session, name: Annotated[str, typer.Argument(metavar="NAME", help="The model.")]
) -> None:
    """Erase a model and its checkpoint for good. Its suggestions stay."""
    from icdesk.engine.charts.train import deleting

    with session.store() as store:
        deleting.delete_model(store, name)
    say(f"Erased the model {name}. Backups are not touched.")
