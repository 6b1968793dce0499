"""A report's tables as lines, for the terminal and the screen alike."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from icdesk.engine.charts.evaluate.report import Report, ReportTable, Value
from icdesk.tui.widgets.lines import LABEL, Lines, plain, rule, wrap

_WIDEST_BAR = 24
_NARROWEST_BAR = 4
_ROOM_FOR_DETAIL = 28


def figure(value: Value) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}"


class Grid:
    """A table fitted to a width. Where room is short, names are cut, and figures never."""

    def __init__(self, table: ReportTable, width: int) -> None:
        self._table, self._width = table, width
        least = [
            max(len(figure(row.cells[column].value)) for row in table.rows)
            for column in range(len(table.columns))
        ]
        self._label = min(max(cell_len(row.label) for row in table.rows), width // 2)
        share = max((width - self._label) // len(least) - 1, 1)
        named = [max(n, cell_len(name)) for n, name in zip(least, table.columns, strict=True)]
        if self._label + sum(named) + len(named) > width:
            named = [max(n, min(wide, share)) for n, wide in zip(least, named, strict=True)]
        spare = width - self._label - sum(named) - len(named)
        gap = 2 if spare > len(named) + 2 * _NARROWEST_BAR else 1
        self._columns = [wide + gap for wide in named]
        self._label = max(min(self._label, width - sum(self._columns)), 1)
        room = width - self._label - sum(self._columns) - 1
        room -= _ROOM_FOR_DETAIL * any(row.detail for row in table.rows)
        self._bar = min(room, _WIDEST_BAR) if table.chart and room >= _NARROWEST_BAR else 0
        self._charted = table.columns.index(table.chart) if table.chart else 0
        self._longest = max(row.cells[self._charted].value or 0 for row in table.rows)

    def header(self) -> Text:
        line = Text(" " * self._label)
        for name, wide in zip(self._table.columns, self._columns, strict=True):
            cut = plain(name, LABEL)
            cut.truncate(wide - 1, overflow="ellipsis")
            line += Text(" " * (wide - cut.cell_len)) + cut
        if self._bar and self._charted < len(self._columns) - 1:
            line += plain(f" ({self._table.chart})", LABEL)
            line.truncate(self._width, overflow="ellipsis")
        return line

    def row(self, index: int, pointed: int | None = None) -> Text:
        row = self._table.rows[index]
        line = plain(row.label)
        line.truncate(self._label, overflow="ellipsis", pad=True)
        for column, (cell, wide) in enumerate(zip(row.cells, self._columns, strict=True)):
            shown = ">" * (column == pointed) + figure(cell.value)
            line.append(" " * (wide - len(shown)))
            line.append(shown, "bold reverse" if column == pointed else "")
        if self._bar:
            value = row.cells[self._charted].value or 0
            bar = "#" * round(self._bar * value / (self._longest or 1))
            line.append(f" {bar:{self._bar}}")
        if row.detail:
            line += plain(f" {row.detail}")
            line.truncate(self._width, overflow="ellipsis")
        return line


def preamble(report: Report, width: int) -> Lines:
    texts = [*report.warnings, *report.remarks, *(f"Skipped: {part}" for part in report.skipped)]
    return [line for text in texts for line in wrap(text, width)]


def printed(report: Report, width: int, most_rows: int | None) -> Iterator[Text]:
    yield from wrap(report.title, width)
    yield from preamble(report, width)
    for table in report.tables:
        grid, shown = Grid(table, width), len(table.rows[:most_rows])
        yield from (Text(), rule(table.title, width), grid.header())
        yield from map(grid.row, range(shown))
        if shown < len(table.rows):
            yield Text(f"and {len(table.rows) - shown:,} more: --all shows them")
        if table.remark:
            yield from wrap(table.remark, width)
