"""The `icdesk` command. Commands import what they need when they run, to keep start-up light."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from icdesk.db import waiting
from icdesk.db.errors import explain
from icdesk.tui.cli import (
    bulk_accept,
    codes,
    evidence_files,
    evidence_reports,
    host,
    map_apply,
    map_import,
    maps,
    notes,
    renaming,
    review,
    suggest,
    team,
    train,
    versions,
)
from icdesk.tui.cli.shell import emit, group, say

app = group("Propose ICD crosswalks and clinical codes, and review them by keyboard.")
app.add_typer(review.app)
app.add_typer(host.app)
app.add_typer(codes.app, name="codes")
app.add_typer(maps.app, name="map")
evidence = group("Suggest, exchange and measure codes with their evidence.")
app.add_typer(notes.app, name="notes")
app.add_typer(evidence, name="evidence")
evidence.add_typer(suggest.app)
evidence.add_typer(evidence_files.app)
evidence.add_typer(train.app)
evidence.add_typer(evidence_reports.app)
evidence.add_typer(team.evidence_app)
maps.app.add_typer(map_import.app)
maps.app.add_typer(bulk_accept.app)
maps.app.add_typer(versions.map_app)
codes.app.add_typer(versions.codes_app)
app.add_typer(versions.app)
maps.app.add_typer(team.map_app)
maps.app.add_typer(map_apply.app)
maps.app.add_typer(renaming.map_app)
evidence.add_typer(renaming.evidence_app)
codes.app.add_typer(renaming.codes_app)
notes.app.add_typer(renaming.notes_app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        emit(f"icdesk {version('icdesk')}")
        raise typer.Exit


@app.callback()
def _shared_options(
    db: Annotated[
        Path | None,
        typer.Option(envvar="ICDESK_DB", metavar="FILE", help="The database. Default: icdesk.db."),
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(envvar="ICDESK_USER", help="Who signs decisions. Default: the login name."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Each command reads these from its context."""


def _say_waiting(is_first: bool) -> None:
    if is_first:
        say(waiting.WAITING)


def main() -> None:
    try:
        try:
            with waiting.observed_by(_say_waiting):
                app(prog_name="icdesk")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        if os.environ.get("ICDESK_TRACEBACK"):
            raise
        say(f"icdesk: {explain(error)}")
        sys.exit(1)
