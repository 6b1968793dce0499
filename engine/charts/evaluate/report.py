"""A report: tables whose cells list the cases behind them, for the terminal, JSON and screens."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from icdesk.db.charts.annotations import Annotation, AnnotationSet, Evidence, Note

Value = int | float | None


@dataclass(frozen=True, slots=True)
class CaseSide:
    source: AnnotationSet
    annotation: Annotation | None
    """None where the set does not give the code."""

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return self.annotation.evidence if self.annotation else ()


@dataclass(frozen=True, slots=True)
class Case:
    """A code on a note, as each set has it. Gold comes last."""

    note: Note
    system: str
    code: str
    sides: tuple[CaseSide, ...]

    @property
    def label(self) -> str:
        return f"{self.system} {self.code}"


@dataclass(frozen=True, slots=True)
class Cell:
    value: Value
    """None where there is nothing to measure."""
    cases: Sequence[Case] = ()


@dataclass(frozen=True, slots=True)
class ReportRow:
    label: str
    cells: Sequence[Cell]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class ReportTable:
    key: str
    title: str
    columns: Sequence[str]
    rows: Sequence[ReportRow]
    chart: str | None = None
    """The column that is also drawn as bars."""
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    """Only its cases hold note text, and no view of the tables prints it."""

    title: str
    tables: Sequence[ReportTable]
    remarks: Sequence[str] = ()
    warnings: Sequence[str] = ()
    skipped: Sequence[str] = ()

    def cell(self, table: str, row: str, column: str) -> Cell:
        found = {candidate.key: candidate for candidate in self.tables}[table]
        cells = {candidate.label: candidate.cells for candidate in found.rows}[row]
        return cells[found.columns.index(column)]

    def as_json(self, *, with_cases: bool = False) -> Mapping[str, object]:
        return {
            "title": self.title,
            "remarks": self.remarks,
            "warnings": self.warnings,
            "skipped": self.skipped,
            "tables": {table.key: _table_json(table, with_cases) for table in self.tables},
        }


def _table_json(table: ReportTable, with_cases: bool) -> Mapping[str, object]:
    rows = {row.label: dict(zip(table.columns, row.cells, strict=True)) for row in table.rows}
    described: dict[str, object] = {
        "title": table.title,
        "remark": table.remark,
        "rows": {label: {c: cell.value for c, cell in row.items()} for label, row in rows.items()},
    }
    if with_cases:
        described["cases"] = {
            label: {c: [(x.note.name, x.system, x.code) for x in row[c].cases] for c in row}
            for label, row in rows.items()
        }
    return described


def counted(cases: Iterable[Case]) -> Cell:
    listed = tuple(cases)
    return Cell(len(listed), listed)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
