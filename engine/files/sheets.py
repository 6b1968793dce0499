"""Worksheets as numbered lines of cells."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.delimited import Line
from icdesk.engine.files.members import MAX_FILE_BYTES, Member, unzipped

MAX_CELLS = 10_000_000
# These two are Excel's own limits.
MAX_ROWS = 1_048_576
LONGEST_CELL = 32_767

# A cell with inline text is three XML elements.
_ELEMENTS_IN_A_CELL = 3
# How a workbook holds a control character, such as a carriage return. openpyxl leaves it so.
_CONTROL = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\b(?=[^<>]*\shidden=["'][1t])[^<>]*\sr=["'](\d{1,7})""")
_NO_PLACES: frozenset[int] = frozenset()
_ZERO_FORMAT = re.compile(r"(0+)(?:\.(0+))?")


def read_sheets(member: Member) -> dict[str, list[Line]]:
    """The lines of each visible worksheet, by its name."""
    import openpyxl

    reader = _SheetReader(member)
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops, and we need none of them.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(
                _measured(member), read_only=True, data_only=True, rich_text=True
            )
            return {
                sheet.title: list(reader.lines(sheet))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except IcdeskError:
        raise
    # openpyxl has no error family: a damaged part raises whatever its parser met.
    except Exception as error:
        raise IcdeskError(
            f"{member.name} is not a readable Excel workbook. Save it as .xlsx or CSV."
        ) from error


def _measured(member: Member) -> io.BytesIO:
    """A copy whose parts have been counted, since openpyxl would take minutes to get that far."""
    copy = io.BytesIO()
    cells = elements = 0
    with zipfile.ZipFile(io.BytesIO(member.data)) as book, zipfile.ZipFile(copy, "w") as plain:
        for info in book.infolist():
            part = unzipped(book, info)
            cells += sum(map(part.count, (b"<c ", b"<c>", b"<c/")))
            elements += part.count(b"<") - part.count(b"</")
            if max(cells, elements // _ELEMENTS_IN_A_CELL) > MAX_CELLS:
                raise _too_large(member)
            plain.writestr(info.filename, part)
    return copy


def _too_large(member: Member) -> IcdeskError:
    return IcdeskError(
        f"{member.name} has over {MAX_CELLS:,} cells, {MAX_ROWS:,} rows or "
        f"{MAX_FILE_BYTES >> 20} MB of text. Save the sheet as CSV."
    )


class _SheetReader:
    """Counts the gaps between cells, and each use of a shared text, which the file does not."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._cells = 0
        self._characters = 0

    def lines(self, sheet: Any) -> Iterator[Line]:
        # Some programs declare a smaller sheet than they write.
        sheet.reset_dimensions()
        hidden = _hidden_rows(sheet)
        for number, row in enumerate(sheet.iter_rows(), 1):
            self._cells += len(row) or 1
            if self._cells > MAX_CELLS or number > MAX_ROWS:
                raise _too_large(self._member)
            texts, numeric, struck_out = [""] * len(row), [], []
            for place, cell in enumerate(row):
                if cell.value is not None:
                    texts[place], is_number = _shown(cell)
                    if is_number:
                        numeric.append(place)
                    if _is_struck_out(cell):
                        struck_out.append(place)
                    self._characters += len(texts[place])
                    if self._characters > MAX_FILE_BYTES:
                        raise _too_large(self._member)
            if any(map(str.strip, texts)):
                yield Line(number, texts, _places(numeric), _places(struck_out), number in hidden)


def _is_struck_out(cell: Any) -> bool:
    """Text in several fonts is a list of runs, of which any may be struck out."""
    if isinstance(cell.value, list) and any(
        run.font.strike for run in cell.value if not isinstance(run, str)
    ):
        return True
    return bool(cell.has_style and cell.font.strike)


def _places(columns: list[int]) -> frozenset[int]:
    """Most lines have none, and share one empty set."""
    return frozenset(columns) if columns else _NO_PLACES


def _hidden_rows(sheet: Any) -> set[int]:
    """Rows that were hidden or filtered out. openpyxl does not tell, when it reads row by row."""
    with sheet._get_source() as source:
        return set(map(int, _HIDDEN_ROW.findall(source.read())))


def _shown(cell: Any) -> tuple[str, bool]:
    """A cell's text, and whether it is a number whose zeros the sheet does not record."""
    value = cell.value
    if isinstance(value, str | bool | list):
        return _CONTROL.sub(lambda found: chr(int(found[1], 16)), str(value)), False
    zeros = _ZERO_FORMAT.fullmatch(cell.number_format or "")
    if zeros and len(zeros[1]) > 1 and isinstance(value, int | float):
        decimals = len(zeros[2] or "")
        if round(value, decimals) == value:
            return f"{value:0{len(zeros[0])}.{decimals}f}", False
    return str(value).removesuffix(".0"), True
