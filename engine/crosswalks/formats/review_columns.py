"""The columns that people add to a table as they work through it: who, when, and the verdict."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks.rows import Status
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.crosswalks.formats.column_roles import ColumnRole
from icdesk.engine.crosswalks.formats.map_file import MapFile
from icdesk.engine.crosswalks.formats.remarks import Fault, Remark
from icdesk.engine.crosswalks.formats.table_rows import (
    REQUIRED_TARGET,
    is_no_map,
    is_rejection,
    unreadable,
)
from icdesk.engine.files.cell_artifacts import filled
from icdesk.engine.files.column_words import is_in_force, marks_row, truth
from icdesk.engine.files.dates import times_in
from icdesk.engine.files.tables import Table, TableRow

_ALTERNATIVE_TARGET = "alternative target"
_REVIEWED = ("reviewed", "approved", "signed", "decided", "checked", "verified", "validated")
_COLUMNS = {
    "status": [
        "status", "mapping_status", "map_status", "review_status", "approval_status", "decision",
    ],
    "comment": [
        "comment", "comments", "note", "notes", "remark", "remarks",
        "reviewer_comment", "reviewer_comments", "review_comment", "review_notes",
    ],
    "relation": [
        "relation", "relationship", "equivalence", "predicate", "relation_type",
        "relationship_type_code", "relationship_type", "relationship_id",
    ],
    "reviewer": [
        "reviewer", "reviewer_name", "approver",
        *(f"{verb}_by" for verb in (*_REVIEWED, "signed_off", "mapped")),
    ],
    "date": [
        "review_date", "approval_date", "decision_date",
        *(name for verb in _REVIEWED for name in (f"{verb}_on", f"{verb}_at", f"date_{verb}")),
        *(f"{verb}_date" for verb in _REVIEWED),
        "date",
    ],
    "approved": ["approved", "is_approved", "accepted", "verified", "validated", "confirmed"],
    "active": ["active", "is_active", "active_flag"],
    "no_map": ["no_map", "no_map_flag", "is_no_map"],
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class ReviewedTable:
    table: Table
    unused: frozenset[str]
    """The roles that were found, but cannot serve."""
    remarks: tuple[Remark, ...]

    def settled(self, rows: Sequence[TableRow], source: System) -> list[TableRow]:
        """The rows, with what the added columns say put into the standard ones."""
        rows = [_with_no_map(_with_activity(self._signed(row))) for row in rows]
        return [one for row in _with_approvals(rows, source) for one in _alternatives(row)]

    def _signed(self, row: TableRow) -> TableRow:
        if not filled(row["reviewer"]) or row["decided_by"]:
            return row
        date = "" if "date" in self.unused else row["date"]
        reviewer = check_name(" ".join(row["reviewer"].split()), row.place)
        return row.with_cells(decided_by=reviewer, decided_at=row["decided_at"] or date)


def reviewed_table(
    file: MapFile, wanted: Mapping[str, Sequence[str]], required: Collection[str]
) -> ReviewedTable:
    named = dict(_named(file))
    columns: dict[str, Sequence[str]] = {**dict.fromkeys(named, ()), **wanted, **_COLUMNS}
    table = file.table(columns, required, named)
    _refuse_verdicts_as_reviewers(table)
    remarks = Remark.of(
        "Warning: rows whose comment may withdraw or limit them, imported as they stand",
        (Fault(row.place, row["comment"][:60]) for row in table.rows if _has_doubting_comment(row)),
    )
    if "date" not in table.roles:
        return ReviewedTable(table, frozenset(), remarks)
    signed = [row for row in table.rows if filled(row["reviewer"]) and not row["decided_by"]]
    try:
        times_in([row for row in signed if filled(row["date"])], "date")
    except IcdeskError as refusal:
        if "date" in named:
            raise
        # A column that is merely called "date" is no reason to refuse the map.
        remark = Remark(f"The dates were not read. {refusal}")
        return ReviewedTable(table, frozenset(["date"]), (*remarks, remark))
    # The importer signs the rows that have no reviewer, and never with a date in the past.
    return ReviewedTable(table, frozenset([] if signed else ["date"]), remarks)


def _refuse_verdicts_as_reviewers(table: Table) -> None:
    for row in table.rows:
        name = row["reviewer"]
        # "N" and "Y" may be initials.
        if marks_row("maps", name) or (len(name) > 1 and name.islower() and truth(name) is False):
            raise IcdeskError(
                f"{row.place}: the reviewer column holds the verdict {name[:40]!r}, not a name. "
                "Read that column with --column approved=HEADER, or waive it with --ignore-column."
            )


def _has_doubting_comment(row: TableRow) -> bool:
    """A row with a status of its own, as in icdesk's exports, says for itself where it stands."""
    return not row["status"] and bool(marks_row("maps", row["comment"]))


def _named(file: MapFile) -> Iterator[tuple[str, str]]:
    repeatable = {ColumnRole.AND: REQUIRED_TARGET, ColumnRole.OR: _ALTERNATIVE_TARGET}
    for role, name in repeatable.items():
        headers = (header for given, header in file.columns.named if given is role)
        yield from ((f"{name} {number}", header) for number, header in enumerate(headers, 1))
    for role, header in file.columns.named:
        if role not in repeatable:
            yield role.replace("-", "_"), header


def _flag(row: TableRow, role: str) -> bool | None:
    """None for an empty cell."""
    if not filled(row[role]):
        return None
    flag = truth(row[role])
    if flag is None and role != "no_map" and is_in_force(row[role]):
        return True
    if flag is None and role != "no_map" and is_rejection(row[role]):
        return False
    if flag is None and role == "no_map" and is_no_map(row[role]):
        return True
    if flag is None:
        raise unreadable(row, role, "yes or no")
    return flag


def _with_activity(row: TableRow) -> TableRow:
    return row.with_cells(withdrawn="inactive") if _flag(row, "active") is False else row


def _with_no_map(row: TableRow) -> TableRow:
    if not _flag(row, "no_map"):
        return row
    if filled(row["target"]) and not is_no_map(row["target"]):
        raise IcdeskError(
            f"{row.place} is marked as no map, but has the target {row['target'][:40]!r}. "
            "Clear the one or the other."
        )
    return row.with_cells(target="no map", relation="")


def _with_approvals(rows: list[TableRow], source: System) -> list[TableRow]:
    """Where some rows have a verdict, one that has none is not approved."""
    if not any(filled(row["approved"]) for row in rows):
        return rows
    verdicts = [
        None if row["approved"].casefold() == "pending" else _flag(row, "approved") for row in rows
    ]
    approved = {
        canonical(source, row["source"])
        for row, verdict in zip(rows, verdicts, strict=True)
        if verdict and not row["withdrawn"]
    }

    def judged(row: TableRow, verdict: bool | None) -> TableRow:
        if verdict:
            return row if filled(row["status"]) else row.with_cells(status=Status.IMPORTED)
        if verdict is False:
            return row.with_cells(status="not approved")
        if is_rejection(row["status"]):
            return row
        if canonical(source, row["source"]) in approved:
            return row.with_cells(withdrawn="not approved, beside an approved row")
        return row.with_cells(status=Status.PROPOSED) if row["target"] else row

    return list(map(judged, rows, verdicts))


def _alternatives(row: TableRow) -> Iterator[TableRow]:
    others = [role for role in row.cells if role.startswith(_ALTERNATIVE_TARGET)]
    others = [role for role in others if filled(row[role])]
    if row["target"] or not others:
        yield row
    for role in others:
        # The relation is that of the first target.
        other = row.with_cells(target=row[role], relation="")
        yield replace(other, numeric=row.numeric | {"target"}) if role in row.numeric else other
