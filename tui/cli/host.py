"""The commands that check this machine, and fetch models for another."""

from pathlib import Path
from typing import Annotated

import typer

from icdesk.tui.cli.llm_options import GpuLayers, LlmOption, ensure_llm
from icdesk.tui.cli.shell import Json, Session, command, emit, emit_json, group, say

app = group("")


@command(app, "doctor", "doctor --llm qwen3-8b")
def doctor(
    session: Session,
    llm: LlmOption = None,
    gpu_layers: GpuLayers = None,
    download: Annotated[
        bool, typer.Option("--download", help="First download the model. Default: qwen3-8b.")
    ] = False,
    json: Json = False,
) -> None:
    """Check the database, the models and this machine, and show how to mend each problem."""
    from icdesk.engine.doctor import Health, examine
    from icdesk.engine.models.llm.locate import DEFAULT_LLM

    if download:
        llm = ensure_llm(llm or DEFAULT_LLM, yes=True)
    findings = examine(session.database, llm, gpu_layers)
    if json:
        emit_json(findings)
    else:
        for finding in findings:
            emit(f"{finding.health:8} {finding.subject:9} {finding.detail}")
            if finding.command:
                emit(f"{'':18} $ {finding.command}")
    if any(finding.health is Health.PROBLEM for finding in findings):
        raise typer.Exit(1)


@command(app, "fetch", "fetch models/ --llm qwen3-8b")
def fetch(
    session: Session,
    folder: Annotated[Path, typer.Argument(help="The folder to carry over.")],
    encoder: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Repeatable. Default: those of mapping and suggesting."),
    ] = None,
    llm: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="A GGUF to add. Repeatable.")
    ] = None,
) -> None:
    """Fetch models into a folder. On a host without a network, set ICDESK_MODELS to its copy."""
    from icdesk.engine.models import fetch as fetching
    from icdesk.engine.models.encoders.hub import FAST_ENCODER, PAPER_ENCODER

    for step in fetching.fetch(folder, encoder or [FAST_ENCODER, PAPER_ENCODER], llm or []):
        say(step)
    say(f"Copy {folder} to the other host, and set ICDESK_MODELS to it there.")
