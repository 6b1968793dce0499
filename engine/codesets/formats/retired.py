"""The rows of a user's code list that its own columns mark as no longer in use."""

from dataclasses import dataclass

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.column_words import is_blank, is_in_force, is_withdrawn, truth
from icdesk.engine.files.tables import Table, TableRow

_ROLES = ("active", "retired", "status")


@dataclass(frozen=True, slots=True)
class RowsInUse:
    rows: tuple[TableRow, ...]
    unread: tuple[str, ...]
    """The roles with a cell that could not be understood. The user must say to ignore them."""
    warnings: tuple[str, ...]


def without_retired(name: str, table: Table) -> RowsInUse:
    present = [role for role in _ROLES if role in table.roles]
    marks = {role: _retired_marks(role, table) for role in present}
    unread = tuple(role for role in present if None in marks[role])
    read = [marks[role] for role in present if role not in unread]
    in_use: list[TableRow] = []
    retired: list[TableRow] = []
    for place, row in enumerate(table.rows):
        (retired if any(column[place] for column in read) else in_use).append(row)
    if not retired:
        return RowsInUse(table.rows, unread, ())
    remedy = "To import them too, name the column that marks them with --ignore-column."
    if not in_use:
        raise IcdeskError(f"{name} marks every code as retired. {remedy}")
    warning = (
        f"{name}: rows that are marked as retired were left out, such as "
        f"{retired[0]['code'][:40]!r} on line {retired[0].line} ({len(retired):,} in all). {remedy}"
    )
    return RowsInUse(tuple(in_use), unread, (warning,))


def _retired_marks(role: str, table: Table) -> list[bool | None]:
    """Whether the column marks each row as retired. None where that cannot be told."""
    cells = [row[role] for row in table.rows]
    known = {cell: _is_retired(role, cell) for cell in set(cells)}
    if all(map(is_blank, known)):
        return [False] * len(cells)
    return [known[cell] for cell in cells]


def _is_retired(role: str, cell: str) -> bool | None:
    if is_blank(cell):
        # Beside cells that say yes, an empty "active" may be a no or an oversight.
        return None if role == "active" else False
    if (flag := truth(cell)) is not None:
        if role == "status":
            # A status of 0 or N may mean anything.
            return False if flag else None
        return flag if role == "retired" else not flag
    if is_withdrawn(cell):
        return True
    return False if is_in_force(cell) else None
