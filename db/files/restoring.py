"""Putting a checked copy of a backup in the database's place."""

import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.db.files import integrity, location, sqlite_version, wal
from icdesk.db.files.waiting import Waiter, is_locked


def check_paths(backup: Path, database: Path) -> None:
    sqlite_version.require()
    location.refuse_network_disk(database)
    if not backup.is_file():
        raise IcdeskError(f"There is no file {backup}. Name one that `icdesk backup` wrote.")
    if not os.access(backup, os.R_OK):
        raise IcdeskError(f"{backup} cannot be read. Ask its owner for access.")
    if not (backup.stat().st_size and location.is_ours(backup)):
        raise IcdeskError(
            f"{backup} is not an icdesk database. Name a file that `icdesk backup` wrote."
        )
    if not database.exists():
        return
    location.need_writable_file(database)
    if database.samefile(backup):
        raise IcdeskError(f"{backup} is the database itself. Name a backup of it.")
    # A file that SQLite cannot read at all may be our database, badly damaged.
    with suppress(sqlite3.DatabaseError):
        if database.stat().st_size and location.application_id(database) != location.APPLICATION_ID:
            raise IcdeskError(f"{database} is another program's database. Name yours with --db.")


def copy_checked(backup: Path, draft: Path) -> None:
    """The backup is only read, so it may lie on a network disk or a read-only one."""
    wal.refuse_stray_log(backup, Waiter())
    access = "mode=ro" if wal.log_of(backup).exists() else "immutable=1"
    found = [integrity.DAMAGED]
    try:
        with closing(sqlite3.connect(f"{backup.as_uri()}?{access}", uri=True)) as source:
            location.refuse_newer(backup, source.execute("PRAGMA user_version").fetchone()[0])
            if integrity.copy(source, draft):
                with closing(sqlite3.connect(draft)) as copy:
                    found = integrity.faults(copy)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_CORRUPT:
            raise
    if found:
        raise IcdeskError(
            f"{backup} is damaged ({'; '.join(found)}). Nothing was changed. Name another backup."
        )


def swap(draft: Path, database: Path) -> Path | None:
    """Return the name under which the replaced files are kept, if there were any."""
    _give_same_access(draft, database)
    with ExitStack() as stack:
        if database.exists() and database.stat().st_size:
            _lock_out_others(stack.enter_context(wal.sole_connection(database)), database)
        # They are moved before the connection closes, which then leaves them as they are.
        kept = _set_aside(database)
        draft.replace(database)
    folder = os.open(database.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    if kept and kept.exists():
        _take_in_log(kept)
    return kept


def _lock_out_others(connection: sqlite3.Connection, database: Path) -> None:
    try:
        connection.execute("BEGIN EXCLUSIVE")
        connection.rollback()
    except sqlite3.DatabaseError as error:
        # SQLite takes the lock before it reads, so any other failure is damage to a free file.
        if is_locked(error):
            raise IcdeskError(
                f"Somebody has {database} open, so nothing was changed. "
                "Have everyone quit, let running jobs end, and try again."
            ) from error


def _set_aside(database: Path) -> Path | None:
    endings = [
        ending
        for ending in ("", "-wal", "-journal")
        if (file := wal.status(Path(f"{database}{ending}"))) and file.st_size
    ]
    kept = location.claim_dated_name(database, "replaced") if endings else None
    for ending in endings:
        Path(f"{database}{ending}").replace(f"{kept}{ending}")
    if kept and "" not in endings:
        kept.unlink()
    for leftover in (wal.log_of(database), wal.index_of(database)):
        leftover.unlink(missing_ok=True)
    return kept


def _take_in_log(kept: Path) -> None:
    """Make the kept database one file, unless that could harm it."""
    if wal.log_size(kept) and wal.fits(kept, Waiter()):
        wal.clear_leftovers(kept)
    wal.index_of(kept).unlink(missing_ok=True)


def _give_same_access(draft: Path, database: Path) -> None:
    if not database.exists():
        draft.chmod(location.private_mode(database))
        return
    old = database.stat()
    # Anybody may name one of their own groups, and only root another owner.
    for owner in (-1, old.st_uid):
        with suppress(PermissionError):
            os.chown(draft, owner, old.st_gid)
    if draft.stat().st_gid == old.st_gid:
        shutil.copymode(database, draft)
