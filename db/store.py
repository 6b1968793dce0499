"""Opening the database file, and its transactions."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from icdesk.db.errors import EXPECTED, IcdeskError
from icdesk.db.files import integrity, sqlite_version, wal
from icdesk.db.files.file_guard import FileGuard
from icdesk.db.files.location import APPLICATION_ID, make_ready, refuse_newer
from icdesk.db.files.waiting import WaitEndedError, Waiter
from icdesk.db.migrations import STEPS, migrate

_HOLDS_ANYTHING = "SELECT EXISTS (SELECT 1 FROM code_sets) OR EXISTS (SELECT 1 FROM corpora)"
_CHANGES_ROWS = re.compile(r"\s*(INSERT|REPLACE|UPDATE|DELETE)\b", re.IGNORECASE)
# The size at which SQLite would checkpoint by itself.
_CHECKPOINT_FROM_BYTES = 4_000_000


class Store:
    """One connection to an icdesk database."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        sqlite_version.require()
        self.path = path.expanduser().absolute()
        self.waiter = Waiter()
        self._is_new = not self.path.exists()
        self._is_closed = False
        make_ready(self.path, self.waiter, create=create)
        connection = sqlite3.connect(self.path, timeout=0, isolation_level=None)
        self._guard = FileGuard(self.path, connection, self.waiter)
        try:
            self._prepare()
        except BaseException:
            self._connection.close()
            raise

    @property
    def _connection(self) -> sqlite3.Connection:
        return self._guard.connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # A first command that fails leaves no empty database behind.
        is_unwanted = (
            failure
            and self._is_new
            and self._guard.is_in_place
            and not self.scalar(_HOLDS_ANYTHING)
        )
        self.close()
        if is_unwanted and not wal.log_of(self.path.resolve()).exists():
            self.path.unlink()

    def close(self) -> None:
        if self._is_closed:
            return
        self._connection.rollback()
        self._is_closed = True
        # What is committed stays in the log if this fails.
        with self._guard.closing(), suppress(*EXPECTED):
            self.checkpoint()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        if not self._connection.in_transaction and _CHANGES_ROWS.match(sql):
            with self.writing():
                return self.execute(sql, parameters)
        return self.waiter.until_free(lambda: self._connection.execute(sql, parameters))

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.writing():
            self._connection.executemany(sql, rows)

    def insert(self, sql: str, parameters: Sequence[object]) -> int:
        """Run an INSERT and return the new row's id."""
        return self.execute(sql, parameters).lastrowid or 0

    def scalar(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row[0] if row else None

    def faults(self) -> list[str]:
        """What is wrong with the file, and where its rows disagree with its log."""
        return self.waiter.until_free(lambda: integrity.faults(self._connection))

    def copy_to(self, path: Path) -> None:
        """Write one consistent state to an empty file, and check it. No writer has to wait."""
        if not integrity.copy(self._connection, path):
            raise IcdeskError(
                f"The copy of {self.path} is damaged, and was not kept. "
                "Check both disks, and keep your earlier backups."
            )

    def checkpoint(self) -> None:
        """Copy the log into the file and empty it, unless somebody is at work in it.

        The file then holds every decision by itself, and can be moved without losing one.
        Raises if it has been moved already.
        """
        if self._connection.in_transaction:
            return
        self._guard.check_names()
        with (
            suppress(WaitEndedError),
            wal.folder_lock(self._guard.database, Waiter(limit_seconds=0), exclusive=True),
        ):
            self._guard.check()
            self._guard.checkpoint()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and on disk when the outermost block ends."""
        if self._connection.in_transaction:
            yield
            return
        with ExitStack() as locks:
            self._guard.check_names()
            # A deferred transaction fails, instead of waiting, if it reads and then meets a writer.
            with self._transaction("BEGIN IMMEDIATE"):
                locks.enter_context(
                    wal.folder_lock(self._guard.database, self.waiter, exclusive=False)
                )
                self._guard.check()
                yield
        if wal.log_size(self._guard.database) > _CHECKPOINT_FROM_BYTES:
            # The change is saved, whatever comes of this.
            with suppress(sqlite3.DatabaseError):
                self.checkpoint()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read one consistent state while others go on writing."""
        if self._connection.in_transaction:
            yield
            return
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        changes_before = self._connection.total_changes
        try:
            self.execute(begin)
            yield
            has_changes = self._connection.total_changes != changes_before
            if has_changes:
                self._guard.check_names()
            self.waiter.until_free(self._connection.commit)
        except BaseException:
            self._connection.rollback()
            raise
        if has_changes:
            self._guard.note_commit()

    def _prepare(self) -> None:
        steps_taken = self.scalar("PRAGMA user_version")
        self._guard.check_names()
        refuse_newer(self.path, steps_taken)
        self.execute("PRAGMA foreign_keys = ON")
        self.execute("PRAGMA recursive_triggers = ON")
        self.execute("PRAGMA synchronous = FULL")
        # Sorting, statement journals and VACUUM would otherwise spill notes into temporary files.
        self.execute("PRAGMA temp_store = MEMORY")
        # Checkpoints are made here, under the folder's lock.
        self.execute("PRAGMA wal_autocheckpoint = 0")
        self.execute("PRAGMA journal_size_limit = 0")
        if steps_taken < len(STEPS):
            with self.writing():
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                migrate(self._connection)
                self.execute(f"PRAGMA user_version = {len(STEPS)}")
        self.execute("PRAGMA journal_mode = WAL")
        self._guard.start()


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
