"""The write-ahead log beside a database: whether it belongs there, and clearing a leftover one.

SQLite pairs the two files by name alone, and applies a log to whatever file it finds.
Nothing here opens either as a plain file: closing it would drop this process's locks.
"""

import fcntl
import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.db.files import integrity
from icdesk.db.files.waiting import Waiter

_HEADER_BYTES = 20
_HEADER_END_IN_WAL_MODE = b"\2\2"


def log_of(database: Path) -> Path:
    return Path(f"{database}-wal")


def index_of(database: Path) -> Path:
    return Path(f"{database}-shm")


def status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def log_size(database: Path) -> int:
    log = status(log_of(database))
    return log.st_size if log else 0


def read_only(database: Path) -> sqlite3.Connection:
    """A connection that never copies the log into the file, not even as it closes."""
    return sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=0)


@contextmanager
def folder_lock(database: Path, waiter: Waiter, *, exclusive: bool) -> Iterator[None]:
    """Held shared to write, and exclusively to checkpoint (copy the log into the file).

    Before 3.51.3, SQLite can lose a commit that overlaps a checkpoint. The lock is on the
    folder, so that no lock file is left there.
    """
    with ExitStack() as stack:
        # A folder that may not be listed cannot be locked, and SQLite's own locks must do.
        with suppress(PermissionError, FileNotFoundError):
            folder = os.open(database.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            waiter.until_free(lambda: fcntl.flock(folder, kind | fcntl.LOCK_NB))
        yield


@contextmanager
def sole_connection(database: Path) -> Iterator[sqlite3.Connection]:
    """A connection whose first transaction fails if anybody has the file open, or locks all out."""
    address = f"{database.as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, timeout=0, isolation_level=None)) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        yield connection


def fits(database: Path, waiter: Waiter, last_action: int = 0) -> bool:
    """Whether the file and its log make one sound database that has reached this action."""
    head = ["head", "-c", str(_HEADER_BYTES), str(database)]
    header = subprocess.run(head, capture_output=True, check=True).stdout
    # A backup is in another mode, so it never had a log.
    if not header.endswith(_HEADER_END_IN_WAL_MODE):
        return False
    with closing(read_only(database)) as connection:
        return waiter.until_free(
            lambda: (
                not integrity.faults(connection)
                and integrity.last_action(connection) >= last_action
            )
        )


def mark_as_fitting(database: Path) -> None:
    """A file that changed after its log did is suspect, so the log is given the later time."""
    with suppress(OSError):
        os.utime(log_of(database))


def refuse_stray_log(database: Path, waiter: Waiter) -> None:
    """Refuse a log that holds changes to some other file than the one now under this name."""
    if not log_size(database):
        return
    with folder_lock(database, waiter, exclusive=False):
        log, file = status(log_of(database)), status(database)
        if not (log and log.st_size):
            return
        if file is None:
            raise IcdeskError(
                f"{database} is gone, but {log_of(database).name} holds its latest changes. "
                "Move the database back, or put a backup in its place with "
                "`icdesk restore BACKUP`. To start afresh, delete that file too."
            )
        if file.st_ctime_ns >= log.st_mtime_ns and not fits(database, waiter):
            raise IcdeskError(
                f"{database} is damaged or was replaced: it does not fit {log_of(database).name}, "
                "which holds the latest changes. Nothing was changed. "
                "Put a backup in place with `icdesk restore BACKUP`, which keeps both files."
            )


def clear_leftovers(database: Path) -> None:
    """If nobody has the file open, take in its log and start both side files afresh.

    A program that has the previous file of this name open may still be using them.
    """
    if not index_of(database).exists():
        return
    with suppress(sqlite3.DatabaseError, OSError), sole_connection(database) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        index_of(database).unlink(missing_ok=True)
        if not log_size(database):
            log_of(database).unlink(missing_ok=True)
