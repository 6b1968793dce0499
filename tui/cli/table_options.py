"""The options of every command that imports a table."""

from typing import Annotated

import typer

IgnoreColumn = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore-column",
        metavar="C",
        help="Leave this column unread, whatever it holds: its header or its number. Repeatable.",
    ),
]
