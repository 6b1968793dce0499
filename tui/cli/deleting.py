"""Asking before a code set, a map or an annotation set is deleted."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from icdesk.tui.cli.output import say

if TYPE_CHECKING:
    from icdesk.db.store import Store
    from icdesk.engine.deleting import Deletable

DeleteUnasked = Annotated[bool, typer.Option("--yes", help="Delete without asking.")]


def confirm_and_delete(store: "Store", named: "Deletable", user: str, *, yes: bool) -> None:
    from icdesk.db.errors import IcdeskError
    from icdesk.engine import deleting

    deletion = deleting.plan(store, named)
    if not (yes or sys.stdin.isatty()):
        raise IcdeskError(f"{deletion} Add --yes to do it.")
    say(str(deletion))
    if not yes:
        typer.confirm("Go on?", abort=True, err=True)
    say(deleting.delete(store, deletion, user))
