"""Refusing writes to a database whose files were taken away, and keeping the earlier ones."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.db.files import integrity, wal
from icdesk.db.files.location import claim_dated_name
from icdesk.db.files.open_files import Loss, OpenFiles
from icdesk.db.files.waiting import Waiter


class FileGuard:
    """SQLite would go on committing to files that nobody will read again."""

    def __init__(self, path: Path, connection: sqlite3.Connection, waiter: Waiter) -> None:
        self._name = path.name
        self._files = OpenFiles(path)
        self.database = self._files.database
        self.connection = connection
        """After a move, one that reads the file in its new place."""
        self._waiter = waiter
        self._is_started = False
        self._is_closing = False
        self._last_action = 0
        self._loss: Loss | None = None
        self._refusal = ""
        self._has_changes_in_log = False
        """Whether a commit of this connection may be in the log alone."""

    @property
    def is_in_place(self) -> bool:
        return not (self._loss or self._files.loss())

    def start(self) -> None:
        """Call once the database is in WAL mode. This first read opens the side files."""
        self._last_action = self._waiter.until_free(lambda: integrity.last_action(self.connection))
        try:
            self._files.note_side_files()
        except FileNotFoundError:
            raise IcdeskError(
                f"{self._name} was moved, or lost a side file, while this program had it open. "
                "Close it there first."
            ) from None
        self._is_started = True

    def note_commit(self) -> None:
        self._has_changes_in_log = True
        self.check_names()
        if self._is_started:
            self._last_action = integrity.last_action(self.connection)

    def check_names(self) -> None:
        """Raise if a file is no longer under its name. That ends the transaction, and lasts."""
        self._loss = self._loss or self._files.loss()
        if self._loss is None:
            return
        self.connection.rollback()
        if not self._is_started:
            raise IcdeskError(f"{self._name} was moved or replaced while it opened. Try again.")
        self._refusal = self._refusal or self._keep_earlier_work(self._loss)
        raise IcdeskError(f"Not saved: {self._refusal}")

    def check(self) -> None:
        """Also raise if another file was copied over this one. Call under the folder's lock."""
        if self.is_in_place:
            if self._files.is_overwritten():
                self._check_content()
            self._files.note_content()
        self.check_names()

    def checkpoint(self) -> bool:
        """Whether the log is now empty. A reader of earlier pages prevents that."""
        if self.is_in_place and not wal.log_size(self.database):
            self._has_changes_in_log = False
            return True
        try:
            is_blocked = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.OperationalError:
            # This connection is reading, or the disk is full. The log stays as it is.
            is_blocked = True
        if self.is_in_place:
            wal.mark_as_fitting(self.database)
            self._files.note_content()
        if not is_blocked:
            self._has_changes_in_log = False
        return not is_blocked

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Close the connection after the block."""
        self._is_closing = True
        with ExitStack() as stack:
            try:
                yield
            finally:
                if self._loss and self._loss is not Loss.FILE:
                    # The last connection to close applies its log, and deletes the one by that
                    # name. A read-only one does neither, so it is made the last.
                    with suppress(sqlite3.DatabaseError):
                        last = stack.enter_context(closing(wal.read_only(self.database)))
                        last.execute("PRAGMA user_version").fetchall()
                self.connection.close()

    def _check_content(self) -> None:
        if wal.fits(self.database, self._waiter, self._last_action):
            wal.mark_as_fitting(self.database)
            # The cached pages may be those of the earlier content.
            self.connection.execute("PRAGMA shrink_memory")
        else:
            self._loss = Loss.CONTENT

    def _keep_earlier_work(self, loss: Loss) -> str:
        """Return the cause, where the earlier work is, and the remedy."""
        if loss is Loss.CONTENT:
            return (
                f"{self._name} was replaced while it was open: another file was copied over it. "
                "Have everyone quit, and put a backup in place with `icdesk restore BACKUP`."
            )
        if loss is Loss.INDEX:
            return (
                f"{wal.index_of(self.database).name} was moved or deleted while the database was "
                "open. Earlier work is kept. Have everyone quit, and open it again."
            )
        place = self._files.present_place()
        if place is None:
            cause = f"{self._name} was deleted or replaced while it was open."
            # Whoever deletes a database and then closes it wants no copy.
            if self._is_closing and not self._has_changes_in_log:
                return cause
            return f"{cause} {self._save_copy()}"
        if loss is Loss.LOG:
            cause = f"{wal.log_of(self.database).name} was moved or deleted while it was in use."
        else:
            cause = f"{self._name} was moved to {place} while it was open."
        if not self._files.is_used_apart(place) and self.checkpoint():
            self._files.remove_side_files()
            self._read_from(place)
        elif self._has_changes_in_log:
            return f"{cause} {self._save_copy()}"
        return f"{cause} Earlier work is kept there. Quit, and open {place.name} again."

    def _read_from(self, place: Path) -> None:
        """SQLite would hand the old side files to any other connection of this process."""
        moved = sqlite3.connect(f"{place.as_uri()}?mode=rw", uri=True, isolation_level=None)
        self.connection.close()
        self.connection = moved
        moved.execute("PRAGMA temp_store = MEMORY")
        moved.execute("PRAGMA query_only = ON")

    def _save_copy(self) -> str:
        with suppress(OSError):
            copy = claim_dated_name(self.database, "rescued")
            with suppress(sqlite3.DatabaseError):
                if integrity.copy(self.connection, copy):
                    self._files.remove_side_files()
                    return f"Earlier work is kept in {copy}. Quit, and open or restore that."
            copy.unlink()
        return "No copy of it could be made. Quit, and use `icdesk restore BACKUP`."
