"""Writing a map in any format, and saying what the file leaves out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map, Row, Status
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.crosswalks.formats import fhir, gem, sssom, table_writer
from icdesk.engine.crosswalks.formats.editions import Edition, edition_of
from icdesk.engine.crosswalks.formats.export_formats import MapFormat, format_of
from icdesk.engine.crosswalks.formats.systems import uri_of
from icdesk.engine.files.output import write_csv
from icdesk.engine.files.workbook import write_xlsx

_CANNOT_HOLD = {
    MapFormat.GEM: "A GEM holds no titles, relations, statuses, signers or comments.",
    MapFormat.SSSOM: "SSSOM has no place for statuses, combinations, approximate flags or overlap. "
    "They are in ext_ columns, which other tools may drop.",
    MapFormat.FHIR: "A ConceptMap has no place for statuses, signers, choice lists or approximate "
    "flags. They are in extensions, which other tools may ignore.",
}


@dataclass(slots=True)
class ExportSummary:
    format: MapFormat
    undecided: int
    """In the whole map, whether or not they were written."""
    total: int
    written: int = 0
    losses: Counter[str] = field(default_factory=Counter)
    """How many sources were left out or can be misread, by reason."""
    remarks: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [
            f"Exported {self.written:,} source codes as {self.format}. "
            f"Nobody has decided {self.undecided:,} of the map's {self.total:,}.",
            *(f"{loss}: {count:,}." for loss, count in self.losses.items()),
            *self.remarks,
            *filter(None, [_CANNOT_HOLD.get(self.format)]),
        ]


def export(
    store: Store,
    map_: Map,
    path: Path,
    format: MapFormat | None = None,
    statuses: frozenset[Status] | None = None,
    candidates: int | None = None,
) -> ExportSummary:
    """Without `statuses`, every row that no reader of the format would mistake for a decision."""
    format = format or format_of(path)
    if candidates is not None and candidates < 1:
        raise IcdeskError("The number of candidates must be at least 1.")
    if candidates and not format.is_table:
        raise IcdeskError(
            f"Candidates are not a map, so {format} cannot hold them. Use csv or xlsx."
        )
    with store.snapshot():
        tally, titles = maps.tally(store, map_), code_sets.titles(store, map_.target)
        summary = ExportSummary(format, tally.total - tally.decided, tally.total)
        rows = _held(maps.each_row(store, map_), statuses, summary)
        if format.is_table:
            _write_table(path, format, map_, rows, titles, candidates)
        elif format is MapFormat.GEM:
            gem.write(path, map_, _some(rows, summary))
        else:
            editions = {side: _edition(store, side) for side in (map_.source, map_.target)}
            summary.remarks += [
                f"{side.name} is not WHO's ICD-10, so it is named {uri_of(side, edition)}."
                for side, edition in editions.items()
                if edition is not Edition.STANDARD
            ]
            write = sssom.write if format is MapFormat.SSSOM else fhir.write
            write(path, map_, _some(rows, summary), titles, editions)
    return summary


def _edition(store: Store, code_set: CodeSet) -> Edition:
    if code_set.system is not System.ICD10:
        return Edition.STANDARD
    return edition_of(code_set, code_sets.titles(store, code_set))


def _write_table(
    path: Path,
    format: MapFormat,
    map_: Map,
    rows: Iterable[Row],
    titles: Mapping[str, str],
    candidates: int | None,
) -> None:
    write = write_csv if format is MapFormat.CSV else write_xlsx
    if candidates:
        write(
            path,
            table_writer.CANDIDATE_COLUMNS,
            table_writer.candidate_lines(rows, titles, candidates),
        )
    else:
        write(path, table_writer.MAP_COLUMNS, table_writer.entry_lines(map_, rows, titles))


def _held(
    rows: Iterable[Row], statuses: frozenset[Status] | None, summary: ExportSummary
) -> Iterator[Row]:
    """The rows to write. They and the others are counted as they pass."""
    for row in rows:
        if statuses is not None and row.state.status not in statuses:
            continue
        if reason := _why_left_out(row, summary.format, is_asked_for=statuses is not None):
            summary.losses[f"Left out, {reason}"] += 1
            continue
        summary.written += 1
        summary.losses.update(_misreadings(row, summary.format))
        yield row


def _why_left_out(row: Row, format: MapFormat, *, is_asked_for: bool) -> str | None:
    status = row.state.status
    if format.is_table:
        return None
    if not status.is_decided and format is MapFormat.GEM:
        return "undecided, which a GEM cannot say (csv, xlsx and sssom can)"
    if not status.is_decided and format is MapFormat.FHIR and not is_asked_for:
        return "undecided, which a server would use as decided (--status all writes a draft)"
    if table_writer.targets_in(row) or status is Status.NO_MAP:
        return None
    if not status.is_decided:
        return "undecided and without a target"
    is_narrowed = row.proposal is not None and row.proposal.target_chapter is not None
    if status is Status.NONE_IN_SCOPE or is_narrowed:
        return "none_in_scope, which would read as no map"
    return None


def _misreadings(row: Row, format: MapFormat) -> Iterator[str]:
    if format not in (MapFormat.SSSOM, MapFormat.FHIR):
        return
    if any(target.scenario for target in table_writer.targets_in(row)):
        yield "Combinations (AND), whose parts other tools will read as alternatives (OR)"
    if not row.state.status.is_decided:
        mark = "as machine matches" if format is MapFormat.SSSOM else "by a comment, in a draft"
        yield f"Undecided rows, marked {mark}"


def _some(rows: Iterator[Row], summary: ExportSummary) -> Iterator[Row]:
    first = next(rows, None)
    if first is None:
        raise IcdeskError(
            f"Nothing was exported: there is no row that {summary.format} can hold. "
            + "".join(f"{loss}: {count:,}. " for loss, count in summary.losses.items())
            + "Decide some rows, choose other ones, or export csv."
        )
    return chain([first], rows)
