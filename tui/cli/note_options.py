"""The arguments and summary lines that the commands on notes and evidence share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from icdesk.tui.cli.output import say

if TYPE_CHECKING:
    from icdesk.engine.files.columns import Account

CorpusName = Annotated[
    str, typer.Argument(metavar="CORPUS", help="The name of a collection of notes.")
]
SetName = Annotated[str, typer.Option("--set", metavar="SET", help="The annotation set.")]


def say_columns_read(accounts: Sequence["Account"]) -> None:
    for account in accounts:
        for line in account.lines():
            say(line)


def say_file_warnings(accounts: Sequence["Account"]) -> None:
    for account in accounts:
        for warning in account.warnings():
            say(f"Warning: {warning}")
