"""The options that commands of several groups share."""

from pathlib import Path
from typing import Annotated

import typer

Database = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The database. Default: ICDESK_DB, or icdesk.db."),
]
User = Annotated[
    str | None,
    typer.Option("--user", help="Who signs decisions. Default: ICDESK_USER, or the login name."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write, or - for stdout.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The text encoding, such as cp1250, if it is not detected.")
]
IgnoreColumn = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore-column",
        metavar="C",
        help="Do not read this column. Give its header or its number. Repeatable.",
    ),
]
EncoderName = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A sentence-transformers model: name or folder.")
]
ConversionTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="CDC's conversion table for the new release.")
]
NewName = Annotated[str, typer.Argument(metavar="NEW", help="The new name.")]


def settled_encoder(name: str | None) -> str | None:
    """Make a folder's path absolute, since a run may be resumed from another folder."""
    return str(Path(name).absolute()) if name and Path(name).is_dir() else name
