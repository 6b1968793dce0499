"""`icdesk audit`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from icdesk.tui.cli.commands import Session, command, group
from icdesk.tui.cli.options import (
    Output,
)
from icdesk.tui.cli.output import say

app = group()


@command(app, "audit", "audit digestive -o digestive-log.csv")
def audit(
    session: Session,
    output: Output,
    name: Annotated[
        str | None, typer.Argument(help="A map or an annotation set. Default: everything.")
    ] = None,
) -> None:
    """Write the decision log as a table: who did what, and when."""
    from icdesk.engine.audit import export
    from icdesk.engine.review_names import reviewable

    with session.store() as store:
        export(store, reviewable(store, name) if name else None, output)
    say(f"Exported the log of {name or 'the whole database'}.")


@command(app, "backup", "backup icdesk-monday.db")
def backup(session: Session, file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Make a checked copy of the database. Others can go on reviewing."""
    from icdesk.engine.backup import back_up

    with session.store() as store:
        say(back_up(store, file))


@command(app, "restore", "restore icdesk-monday.db")
def restore_backup(
    session: Session, backup: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]
) -> None:
    """Replace the database with a checked backup. The old database is kept."""
    from icdesk.engine.backup import restore

    say(restore(backup, session.database))
