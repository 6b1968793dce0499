"""`icdesk map import` and `icdesk map evaluate`."""

from dataclasses import astuple, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from icdesk.tui.cli.maps import Name, Source, Target
from icdesk.tui.cli.shell import (
    Encoding,
    Json,
    Session,
    command,
    emit,
    emit_json,
    emit_table,
    group,
    say,
)
from icdesk.tui.cli.table_options import IgnoreColumn

if TYPE_CHECKING:
    from icdesk.engine.crosswalks.evaluate.calibration import Calibration
    from icdesk.engine.crosswalks.evaluate.scores import Evaluation, Miss

app = group("")

Column = Annotated[str | None, typer.Option(metavar="C", help="Its header, if it is not found.")]
ColumnRoles = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=C",
        help="Read column C as status, relation, reviewer, date, comment, approved, active, "
        "no-map, and (a required code) or or (an alternative). Repeatable.",
    ),
]
_CODES_SHOWN = 4


class Purpose(StrEnum):
    REFERENCE = "reference"
    DECISIONS = "decisions"


@command(app, "import", "map import gem 2018_I9gem.txt --source icd9cm --target icd10cm")
def import_(
    session: Session,
    name: Name,
    file: Annotated[
        Path, typer.Argument(help="A table, GEM, WHO map, SSSOM, FHIR ConceptMap or Usagi file.")
    ],
    source: Source,
    target: Target,
    purpose: Annotated[
        Purpose, typer.Option("--as", help="To measure against, or to go on reviewing.")
    ] = Purpose.REFERENCE,
    source_column: Column = None,
    target_column: Column = None,
    column: ColumnRoles = None,
    ignore_column: IgnoreColumn = None,
    encoding: Encoding = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace rows that were decided differently.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    json: Json = False,
) -> None:
    """Import a map as a reference or as decisions, whole or not at all."""
    from icdesk.db.crosswalks.rows import Role
    from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
    from icdesk.engine.crosswalks.formats.links import column_choices

    role = Role.REFERENCE if purpose is Purpose.REFERENCE else Role.WORKING
    request = MapImport(
        *(name, file, source, target, role, encoding, source_column, target_column),
        overwrite=overwrite,
        dry_run=dry_run,
        columns=column_choices(column or (), ignore_column or ()),
    )
    with session.store(create=True) as store:
        report = import_map(store, request, session.user)
    if json:
        emit_json(report)
    else:
        say("\n".join(report.lines()))
        if report.kept and not overwrite:
            say("--overwrite takes the file's decisions.")
    if dry_run:
        say("This was a dry run: nothing was imported.")


@command(app, "evaluate", "map evaluate digestive --reference gem --errors 20")
def evaluate(
    session: Session,
    name: Name,
    reference: Annotated[str, typer.Option(metavar="MAP", help="The map to measure against.")],
    errors: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="List N errors. Default: 10, or all in JSON."),
    ] = None,
    json: Json = False,
) -> None:
    """Measure a map's proposals against a reference."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.crosswalks.evaluate.stored_maps import evaluate_map

    with session.store() as store:
        ours, theirs = maps.named(store, name), maps.named(store, reference)
        result = evaluate_map(store, ours, theirs)
    if (ours.source, ours.target) != (theirs.source, theirs.target):
        say("The two maps use different code sets, so a changed code can count as an error.")
    if json:
        emit_json(replace(result, errors=result.errors[:errors]))
        return
    _tell_scores(result)
    _tell_calibration("entries", result.entry_calibration)
    _tell_calibration("candidates", result.candidate_calibration)
    if shown := result.errors[: 10 if errors is None else errors]:
        emit(f"\nErrors, {len(shown):,} of {len(result.errors):,}:")
        header = ("source", "confidence", "first", "rank", "proposed", "reference", "title")
        emit_table(header, map(_error_cells, shown))


def _tell_scores(result: "Evaluation") -> None:
    total = ("all", result.n, result.top1, result.top5, result.mrr, result.exact, result.sound)
    chapters = [(chapter or "-", *astuple(s)) for chapter, s in result.by_chapter.items()]
    emit_table(("chapter", "n", "top-1", "top-5", "MRR", "exact", "sound"), [total, *chapters])
    for reason, count in result.excluded.items():
        emit(f"Excluded, {reason}: {count:,}")
    if (several := result.several).n:
        emit(f"\nSources with several targets: {several.n:,}")
        entries = ("entries", several.exact, several.code_f1)
        first = ("first candidate only", several.first_only_exact, several.first_only_code_f1)
        emit_table(("", "exact", "code F1"), [entries, first])
    if result.no_map.proposed or result.no_map.expected:
        emit("\nNo map, or none in scope:")
        emit_table(("proposed", "expected", "precision", "recall"), [astuple(result.no_map)])


def _tell_calibration(what: str, calibration: "Calibration | None") -> None:
    if calibration is None:
        emit(f"\nThe scores of {what} are not probabilities, so calibration is not measured.")
        return
    emit(f"\nExpected calibration error of {what}: {calibration.error:.3f}")
    rows = [(f"{b.low:.1f}-{b.high:.1f}", b.n, b.confidence, b.right) for b in calibration.bins]
    emit_table(("bin", "n", "confidence", "right"), rows)


def _error_cells(miss: "Miss") -> tuple[object, ...]:
    proposed, expected = _some(miss.proposed), _some(miss.expected)
    return (
        miss.source,
        float(miss.confidence),
        miss.first,
        miss.rank,
        proposed,
        expected,
        miss.title,
    )


def _some(codes: tuple[str, ...]) -> str:
    more = f" +{len(codes) - _CODES_SHOWN}" if len(codes) > _CODES_SHOWN else ""
    return (" ".join(codes[:_CODES_SHOWN]) or "no map") + more
