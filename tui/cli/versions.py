"""Commands for signing a map, keeping it safe, and moving it to a new release."""

from pathlib import Path
from typing import Annotated

import typer

from icdesk.tui.cli.maps import Name
from icdesk.tui.cli.shell import (
    Encoding,
    Json,
    Output,
    Session,
    command,
    emit,
    emit_json,
    emit_table,
    group,
    say,
)

app = group("The audit log and backups.")
map_app = group("Reports, versions and upgrades.")
codes_app = group("Releases.")

_MOST_ROWS_PRINTED = 20

ConversionTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="CDC's conversion table for the new release.")
]


@command(map_app, "report", "map report digestive --html digestive.html")
def report(
    session: Session,
    name: Name,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    release: Annotated[
        str | None, typer.Option(metavar="NAME", help="Check the targets against this code set.")
    ] = None,
    json: Json = False,
) -> None:
    """Show progress, reviewers, agreement, error bounds and rows to look at again."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.codesets import catalog
    from icdesk.engine.crosswalks.versions.html_report import write_page
    from icdesk.engine.crosswalks.versions.report import map_report, shown

    with session.store() as store:
        map_ = maps.named(store, name)
        made = map_report(store, map_, catalog.code_set(store, release) if release else None)
    if html:
        write_page(made, html)
        say(f"Wrote the report to {html}.")
    if json:
        emit_json(made.as_json())
    if html or json:
        return
    for line in (made.title, *made.remarks):
        emit(line)
    for section in made.sections:
        emit("")
        emit(f"{section.title}. {section.remark}".strip())
        if section.rows:
            emit_table(
                section.columns, [[*map(shown, r)] for r in section.rows[:_MOST_ROWS_PRINTED]]
            )
        else:
            emit("Nothing to list.")
        if (more := len(section.rows) - _MOST_ROWS_PRINTED) > 0:
            emit(f"And {more:,} more, which --html and --json list.")


@command(map_app, "freeze", "map freeze digestive v1")
def freeze(
    session: Session, name: Name, version: Annotated[str, typer.Argument(help="Such as v1.")]
) -> None:
    """Keep the map as it is now, as the read-only map MAP@VERSION."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.crosswalks.versions import versions

    with session.store() as store:
        frozen = versions.freeze(store, maps.named(store, name), version, session.user)
        say(versions.frozen_summary(store, frozen))


@command(map_app, "diff", "map diff digestive@v1 digestive")
def diff_maps(
    session: Session,
    old: Annotated[str, typer.Argument(help="A map, or MAP@VERSION.")],
    new: Annotated[str, typer.Argument(help="The one to compare it with.")],
    json: Json = False,
) -> None:
    """List the rows in which two maps or versions differ."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.codesets.releases import counted
    from icdesk.engine.crosswalks.versions import versions

    with session.store() as store:
        found = versions.differences(store, maps.named(store, old), maps.named(store, new))
    if json:
        emit_json(found)
    else:
        for row in found:
            emit(f"{row.source:<9} {row.change:<9} {row.before or '-'}  >  {row.after or '-'}")
    say(counted(row.change for row in found))


@command(map_app, "upgrade", "map upgrade digestive digestive-2022 --target cm2022")
def upgrade(
    session: Session,
    old: Annotated[str, typer.Argument(help="The map to carry over. It stays as it is.")],
    new: Annotated[str, typer.Argument(help="The new map's name.")],
    source: Annotated[str | None, typer.Option(help="The source's new release.")] = None,
    target: Annotated[str | None, typer.Option(help="The target's new release.")] = None,
    conversion_table: ConversionTable = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Carry decisions to new releases, and flag only the rows that a change touches."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.crosswalks.versions import upgrade as upgrading

    request = upgrading.MapUpgrade(new, source, target, conversion_table, encoding)
    with session.store() as store:
        outcome = upgrading.upgrade(store, maps.named(store, old), request, session.user)
    if json:
        emit_json(outcome)
    else:
        for code, reasons in outcome.flagged.items():
            emit(f"flagged   {code:<9} {'; '.join(reasons)}")
        for change, codes in (("added", outcome.added), ("retired", outcome.retired)):
            for code in codes:
                emit(f"{change:<9} {code}")
    say(str(outcome))


@command(codes_app, "diff", "codes diff cm2018 cm2022")
def diff_codes(
    session: Session,
    old: Annotated[str, typer.Argument(help="The older release's code set.")],
    new: Annotated[str, typer.Argument(help="The newer one's.")],
    conversion_table: ConversionTable = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """List the codes that a release adds, retires, retitles or splits."""
    from icdesk.engine.codesets import catalog, releases
    from icdesk.engine.codesets.formats.icd10cm_conversion import read_conversions

    conversions = read_conversions(conversion_table, encoding) if conversion_table else None
    with session.store() as store:
        before, after = catalog.code_set(store, old), catalog.code_set(store, new)
        changes = list(releases.compare(store, before, after, conversions).changes.values())
    if json:
        emit_json(changes)
    else:
        for change in changes:
            emit(f"{change.change:<9} {change.code:<9} {change.description}")
    say(releases.counted(change.change for change in changes))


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
    """Copy the database and check the copy, while others go on reviewing."""
    from icdesk.engine.backup import back_up

    with session.store() as store:
        say(back_up(store, file))


@command(app, "restore", "restore icdesk-monday.db")
def restore(
    session: Session, backup: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]
) -> None:
    """Check a backup and put it in the database's place, keeping what it replaces."""
    from icdesk.engine.backup import restore

    say(restore(backup, session.database))
