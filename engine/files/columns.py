"""The account of a table's columns: what was read as what, and what may not be left unread.

An import reads its table, passing on the columns that the user waived, and asks for the account:

    table = read_table(member, wanted, required, named, encoding, ignored=ignore_columns)
    account = table.account(ColumnRules("maps", is_code=is_target, options="--target-column"))
    summary += account.lines()
    warnings += account.warnings()

`Table.account` raises `UnreadColumnsError` if an unread column could change what a row means.
Roles that were found but that the caller does not use go in its `unused`, and count as unread.
`read_verbatim` takes the same `ignored` and `rules`; after the last row it raises that error, or
calls `on_account`. An `Account` holds headers and line numbers, and never the text of a cell.

`column_words.py` has `header_key` and `truth`, for callers that read headers and flags.
"""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.column_words import MarkTest, Subject, header_key, is_blank, is_header_of
from icdesk.engine.files.delimited import Dialect, Line
from icdesk.engine.files.listing import on_one_line, one_per_line
from icdesk.engine.files.quoting import seems_several_rows
from icdesk.engine.files.text import encoding_warnings

LONGEST_LABEL = 40
_LONGEST_HEADER = 200
_MOST_LISTED = 30
# A longer cell is prose, of which only the opening words can mark a row.
_EXAMINED = 80
# Verdicts on this many different cells are kept for each column. Markers repeat; ids do not.
_MOST_REMEMBERED = 500
# A count or a title looks like a code now and then, so this share of such a column must.
_CODE_SHARE = 0.8
_BETWEEN_CODES = re.compile(r"\s+(?:and|or)\s+|[\s,;|+&/()]+", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d\s.,/]+")


class UnreadColumnsError(IcdeskError):
    """Columns that were not read could change what rows mean."""

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = tuple(columns)
        """What to pass as `ignored` to waive them."""


@dataclass(frozen=True, slots=True)
class ColumnRules:
    """What makes an unread column matter to one kind of import."""

    subject: Subject
    is_code: Callable[[str], bool] | None = None
    """Whether a word is a code that the import would lose. Best a look-up in the code set."""
    displayable: Collection[str] = ()
    """Headers that the format is known to have, and that never stop an import."""
    options: str = ""
    """The options that name a column to read, such as "--code-column or --parent-column"."""


@dataclass(frozen=True, slots=True)
class Account:
    file: str
    read: tuple[tuple[str, str], ...]
    """Each column that was read, with its role."""
    unread: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """The columns that the user waived."""
    encoding: str = ""
    """The text encoding that was assumed. Empty for a workbook, or if the user named it."""
    struck_out: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()
    run_together: tuple[int, ...] = ()
    """The lines where a quoted cell holds what looks like more rows."""
    quotes_are_text: bool = False

    def lines(self) -> list[str]:
        """For the summary of an import."""
        spoken = [(label, role.replace("_", " ")) for label, role in self.read]
        read = [
            label if header_key(label) == header_key(role) else f"{label} as {role}"
            for label, role in spoken
        ]
        parts = {
            f"Columns read from {self.file}": read,
            "Columns not read": self.unread,
            "Columns ignored as asked": self.ignored,
            "Text encoding assumed": [self.encoding] if self.encoding else [],
            "Quotation marks": ["read as part of the text"] if self.quotes_are_text else [],
        }
        return [f"{name}: {on_one_line(items)}" for name, items in parts.items() if items]

    def warnings(self) -> list[str]:
        warnings = encoding_warnings(self.file, self.encoding)
        for how, numbers in (("struck out", self.struck_out), ("hidden", self.hidden)):
            if numbers:
                warnings.append(
                    f"{self.file}: rows that are {how} were read like any other "
                    f"({_line_numbers(numbers)}). If they no longer count, delete them."
                )
        if self.run_together:
            warnings.append(
                f"{self.file}: a quoted cell holds what looks like more rows "
                f"({_line_numbers(self.run_together)}). If they are, take out the stray quotes."
            )
        return warnings


def examined_part(cell: str) -> str:
    """As much of a cell as can mark its row. Empty if the cell says nothing."""
    text = cell.lstrip()[:_EXAMINED].rstrip()
    return "" if is_blank(text) else text


def printable_header(header: str) -> str:
    return "".join(c if c.isprintable() else " " for c in header[:_LONGEST_HEADER])


def waiver_flags(waivers: Sequence[str]) -> str:
    return " ".join(f"--ignore-column {shlex.quote(name)}" for name in waivers)


def waived_places(header: Sequence[str], ignored: Collection[str]) -> frozenset[int]:
    """Where the waived columns are. Each is named by its header, or by its number from 1."""
    if not ignored:
        return frozenset()
    keys = [header_key(cell) for cell in header]
    places: set[int] = set()
    for name in ignored:
        wanted = header_key(name)
        named = [at for at, key in enumerate(keys) if key and key == wanted]
        number = re.fullmatch(r"(?:column)?(\d{1,5})", wanted)
        places.update(named or ([int(number[1]) - 1] if number else []))
    return frozenset(places)


class Survey:
    """Looks at a table's lines one at a time, and then gives its account."""

    def __init__(
        self,
        file: str,
        header: Sequence[str],
        read: Mapping[str, int],
        ignored: Collection[str],
        rules: ColumnRules,
        dialect: Dialect | None = None,
    ) -> None:
        self._dialect = dialect
        self._file, self._header, self._read, self._rules = file, header, read, rules
        self._read_places = frozenset(read.values())
        self._waived = waived_places(header, ignored) - self._read_places
        self._passed_over = self._read_places | self._waived
        self._harmless = frozenset(map(header_key, rules.displayable))
        self._columns: dict[int, _UnreadColumn] = {}
        self._rows = 0
        self._struck_out: list[int] = []
        self._hidden: list[int] = []
        self._run_together: list[int] = []

    def see(self, line: Line) -> None:
        self._rows += 1
        if line.struck_out & self._read_places:
            self._struck_out.append(line.number)
        if line.is_hidden:
            self._hidden.append(line.number)
        if self._dialect and seems_several_rows(line, self._dialect.separator):
            self._run_together.append(line.number)
        for place, cell in enumerate(line.cells):
            if cell and place not in self._passed_over and (text := examined_part(cell)):
                self._column(place).see(text, line, self._read_places)

    def account(self, encoding: str = "") -> Account:
        """Raises UnreadColumnsError if the import must stop."""
        causes = {at: column.cause(self._rows) for at, column in sorted(self._columns.items())}
        if stopping := {at: cause for at, cause in causes.items() if cause}:
            raise self._refusal(stopping)
        named = {at for at, cell in enumerate(self._header) if cell.strip()}
        unread = (named | self._columns.keys()) - self._passed_over
        read = sorted((at, role) for role, at in self._read.items())
        return Account(
            self._file,
            tuple((self._label(at), role) for at, role in read),
            tuple(map(self._label, sorted(unread))),
            tuple(map(self._label, sorted(self._waived))),
            encoding,
            tuple(self._struck_out),
            tuple(self._hidden),
            tuple(self._run_together),
            quotes_are_text=self._dialect is not None and not self._dialect.is_quoted,
        )

    def _column(self, place: int) -> "_UnreadColumn":
        if place not in self._columns:
            header = self._heading(place)
            is_harmless = header_key(header) in self._harmless
            self._columns[place] = _UnreadColumn(header, self._rules, is_harmless=is_harmless)
        return self._columns[place]

    def _heading(self, place: int) -> str:
        return self._header[place] if place < len(self._header) else ""

    def _label(self, place: int) -> str:
        words = printable_header(self._heading(place)).split()
        return " ".join(words)[:LONGEST_LABEL] or f"column {place + 1}"

    def _waiver(self, place: int) -> str:
        """What `--ignore-column` takes for this column and no other."""
        label = self._label(place)
        is_named = header_key(self._heading(place)) and not label.startswith("-")
        is_exact = is_named and waived_places(self._header, [label]) == {place}
        return label if is_exact else str(place + 1)

    def _refusal(self, causes: Mapping[int, str]) -> UnreadColumnsError:
        waivers = [self._waiver(at) for at in list(causes)[:_MOST_LISTED]]
        listed = [f"{self._label(at)}: {cause}" for at, cause in causes.items()]
        to_read = f"Name a column to read with {self._rules.options}, or take"
        lines = [
            f"{self._file} has columns that would not be read, and could change what a row means:",
            one_per_line(listed, _MOST_LISTED),
            f"{to_read if self._rules.options else 'Take'} out the rows that should not count. "
            f"To import every row without these columns, add {waiver_flags(waivers)}",
        ]
        return UnreadColumnsError("\n".join(lines), waivers)


class _UnreadColumn:
    """What the filled cells of one unread column have shown so far."""

    def __init__(self, header: str, rules: ColumnRules, *, is_harmless: bool) -> None:
        is_number = is_header_of("numbers", header) and not is_header_of("codes", header)
        self._is_code = None if is_number else rules.is_code
        self._is_title = is_header_of("titles", header)
        self._is_harmless = is_harmless
        self._marks = MarkTest(rules.subject, header)
        self._verdicts: dict[str, tuple[str, bool]] = {}
        self._cause = ""
        self._filled = 0
        self._codes = 0
        self._first_code_line = 0

    def see(self, cell: str, line: Line, read_places: Collection[int]) -> None:
        if self._cause or self._is_harmless:
            return
        self._filled += 1
        verdict = self._verdicts.get(cell) or (self._marks.of(cell), self._holds_codes(cell))
        if len(self._verdicts) < _MOST_REMEMBERED:
            self._verdicts[cell] = verdict
        meaning, holds_codes = verdict
        if holds_codes and not _repeats_read_cell(cell, line, read_places):
            if not (self._is_title or _NUMBERS.fullmatch(cell)):
                self._cause = _holds_codes_at(line.number)
            self._codes += 1
            self._first_code_line = self._first_code_line or line.number
        if meaning and not self._cause:
            self._cause = f"may mark rows as {meaning} (first on line {line.number})"

    def cause(self, rows: int) -> str:
        """Why the column stops the import, or ""."""
        if self._cause or not self._filled:
            return self._cause
        if self._codes >= _CODE_SHARE * self._filled:
            return _holds_codes_at(self._first_code_line)
        if self._marks.of_blank and self._filled < rows:
            return f"is empty in some rows, which may mark them as {self._marks.of_blank}"
        return ""

    def _holds_codes(self, cell: str) -> bool:
        if self._is_code is None:
            return False
        words = [word for word in _BETWEEN_CODES.split(cell) if word]
        return self._is_code(cell) or (len(words) > 0 and all(map(self._is_code, words)))


def _holds_codes_at(line: int) -> str:
    return f"holds codes (first on line {line})"


def _repeats_read_cell(cell: str, line: Line, read_places: Collection[int]) -> bool:
    """Whether it is the row's own code again, as without its dot, or the category above it."""
    key = header_key(cell)
    read = (line.cells[place] for place in read_places if place < len(line.cells))
    return any(header_key(other).startswith(key) for other in read)


def _line_numbers(numbers: Sequence[int]) -> str:
    return f"{'line' if len(numbers) == 1 else 'lines'} {on_one_line(numbers)}"
