"""Inserting many rows with few statements."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from icdesk.db.store import Store

_ROWS_PER_STATEMENT = 500
"""SQLite takes 32,766 parameters, which leaves room for rows of 65 columns."""


def insert_rows(
    store: Store, sql: str, parameters: Sequence[object], rows: Iterable[Sequence[object]]
) -> None:
    """Run `sql` with a VALUES clause in place of `{rows}`, which follows its other parameters.

    On a table with triggers SQLite keeps a journal for each statement, so this takes about half
    the time of one statement for each row.
    """
    remaining = iter(rows)
    while part := list(islice(remaining, _ROWS_PER_STATEMENT)):
        one_row = f"({', '.join('?' * len(part[0]))})"
        store.execute(
            sql.format(rows=f"VALUES {', '.join([one_row] * len(part))}"),
            [*parameters, *chain.from_iterable(part)],
        )
