"""`icdesk abbreviations`: a site's own short forms."""

from pathlib import Path
from typing import Annotated

import typer

from icdesk.tui.cli.commands import Session, command, group
from icdesk.tui.cli.options import Encoding, IgnoreColumn, Json
from icdesk.tui.cli.output import emit_json, emit_table, say, say_counts

app = group()


@command(app, "import", "abbreviations import ward-abbreviations.csv")
def import_(
    session: Session,
    file: Annotated[Path, typer.Argument(help="A table with the columns short and long.")],
    ignore_column: IgnoreColumn = None,
    encoding: Encoding = None,
) -> None:
    """Import your site's abbreviations. They take the place of any built-in meanings."""
    from icdesk.engine.codesets import abbreviations

    table = abbreviations.read_abbreviations(file, encoding, ignore_column or ())
    with session.store(create=True) as store:
        replaced = abbreviations.add(store, table)
    for line in table.account.lines():
        say(line)
    for warning in table.account.warnings():
        say(f"Warning: {warning}")
    meanings = table.pairs_by_key.values()
    say_counts(
        {
            "Abbreviations imported": len(meanings),
            "With several meanings": sum(len(pairs) > 1 for pairs in meanings),
            "In place of an earlier import's": replaced,
        }
    )


@command(app, "list", "abbreviations list")
def list_(session: Session, json: Json = False) -> None:
    """List your site's abbreviations."""
    from icdesk.db.codesets import abbreviations

    pairs = []
    if session.database.exists():
        with session.store() as store:
            pairs = abbreviations.all_pairs(store)
    if json:
        emit_json([{"short": short, "long": long} for short, long in pairs])
    elif pairs:
        emit_table(("short", "long"), pairs)
    else:
        say("The site has no abbreviations yet. Add some with `icdesk abbreviations import FILE`.")


@command(app, "remove", "abbreviations remove MS PE")
def remove(
    session: Session, shorts: Annotated[list[str], typer.Argument(help="The short forms.")]
) -> None:
    """Remove some of your site's abbreviations. Any built-in meanings apply again."""
    from icdesk.engine.codesets import abbreviations

    with session.store() as store:
        say_counts({"Abbreviations removed": abbreviations.remove(store, shorts)})
