"""Which fields of a JSON or brat file were read, and whether an unread one stops the import."""

from collections.abc import Collection, Iterator, Mapping

from icdesk.engine.files import columns
from icdesk.engine.files.column_words import MarkTest, header_key, is_header_of
from icdesk.engine.files.columns import Account, ColumnRules, UnreadColumnsError

# Beyond this many names, a file uses its keys as data.
_MOST_FIELDS = 1000


class FieldSurvey:
    """Is shown each record of one file, and then says which fields were read."""

    def __init__(self, file: str, ignored: Collection[str], rules: ColumnRules) -> None:
        self._file, self._rules = file, rules
        self._waived_keys = frozenset(map(header_key, ignored))
        self._harmless = frozenset(map(header_key, rules.displayable))
        self._read: dict[str, str] = {}
        self._unread: dict[str, MarkTest] = {}
        self._waived: dict[str, None] = {}
        self._causes: dict[str, str] = {}

    def is_waived(self, name: str) -> bool:
        return bool(self._waived_keys) and header_key(name) in self._waived_keys

    def see(self, place: str, fields: Mapping[str, object], roles: Mapping[str, str]) -> None:
        """`roles` has the names of the fields that were read, with what each was read as."""
        self._read.update(roles)
        for name, value in fields.items():
            if name in roles:
                continue
            if isinstance(value, dict) and value and not self.is_waived(name):
                for inner, inner_value in value.items():
                    self._see_unread(place, f"{name}.{inner}", inner_value)
            else:
                self._see_unread(place, name, value)

    def stop(self, name: str, cause: str) -> None:
        """Make an unread field stop the import, unless it is waived."""
        if self.is_waived(name):
            self._waived[name] = None
        else:
            self._causes.setdefault(name, cause)

    def account(self, encoding: str) -> Account:
        """Raises UnreadColumnsError if the import must stop."""
        if self._causes:
            raise self._refusal()
        return Account(
            self._file,
            tuple((_label(name), role) for name, role in self._read.items()),
            tuple(map(_label, self._unread)),
            tuple(map(_label, self._waived)),
            encoding,
        )

    def _see_unread(self, place: str, name: str, value: object) -> None:
        if name not in self._unread:
            if self.is_waived(name):
                self._waived[name] = None
                return
            if len(self._unread) == _MOST_FIELDS:
                return
            self._unread[name] = MarkTest(self._rules.subject, name)
        if name in self._causes or header_key(name) in self._harmless:
            return
        for cell in _cells(value):
            if meaning := self._unread[name].of(cell):
                self._causes[name] = f"may mark records as {meaning} (first at {place})"
            elif self._holds_code(name, cell):
                self._causes[name] = f"holds codes (first at {place})"

    def _holds_code(self, name: str, cell: str) -> bool:
        is_code = self._rules.is_code
        if is_code is None or not (is_header_of("codes", name) or cell[0].isalpha()):
            return False
        return all(map(is_code, cell.replace(",", " ").replace(";", " ").split() or [cell]))

    def _refusal(self) -> UnreadColumnsError:
        waivers = [columns.printable_header(name) for name in self._causes]
        lines = [
            f"{self._file} has unread fields that could change what a record means:",
            *(f"  {_label(name)}: {cause}" for name, cause in self._causes.items()),
            "Take out the records that should not count. "
            f"To import every record without these fields, add {columns.waiver_flags(waivers)}",
        ]
        return UnreadColumnsError("\n".join(lines), waivers)


def _cells(value: object) -> Iterator[str]:
    """A value, or a list's values, as filled cells of a table would hold them."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str | int | float) and (cell := columns.examined_part(str(item))):
            yield cell


def _label(name: str) -> str:
    return columns.printable_header(name[: columns.LONGEST_LABEL])
