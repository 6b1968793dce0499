"""Telling a database's files from other files, without opening one that is in use.

Closing any handle on a file drops all the POSIX locks that the process holds on it. SQLite would
not know, and another process would then delete the write-ahead log with decisions still in it.
So every path that a user names goes through `refuse_database` before it is opened.
"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from icdesk.db.errors import IcdeskError

JOURNAL_SUFFIXES = ("-wal", "-shm", "-journal")

_DATABASE_HEADER = b"SQLite format 3\0"
_WAL_HEADERS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_SHM_HEADER = (3007000).to_bytes(4, sys.byteorder)


def refuse_database(path: Path) -> None:
    """Stop before a database, or a journal of one, is read or written as a plain file."""
    if path in DatabaseFiles():
        raise IcdeskError(
            f"{path} is a database or part of one. Using it as a plain file could lose "
            "decisions. Name another file."
        )


class DatabaseFiles:
    """Every SQLite database and its journals, by whatever name or link they are reached."""

    def __init__(self) -> None:
        self._held = _held_by_this_process()

    def __contains__(self, path: Path) -> bool:
        real = os.path.realpath(path) if path.is_symlink() else str(path)
        return self._is_database(path) or any(
            real.endswith(suffix) and self._is_database(Path(real.removesuffix(suffix)))
            for suffix in JOURNAL_SUFFIXES
        )

    def _is_database(self, path: Path) -> bool:
        try:
            status = path.stat()
            if (status.st_dev, status.st_ino) in self._held:
                return True
            if not stat.S_ISREG(status.st_mode):
                return False
            # Its log shows that it is in use, and another thread may be about to open it.
            if Path(f"{path}-wal").exists():
                return True
            with path.open("rb") as file:
                return file.read(len(_DATABASE_HEADER)) == _DATABASE_HEADER
        except OSError:
            # Whoever goes on to open it meets the same fault, and reports it.
            return False


def _held_by_this_process() -> set[tuple[int, int]]:
    """The device and inode of each open SQLite file, read through SQLite's own descriptors."""
    held = set()
    for entry in Path("/dev/fd").iterdir():
        descriptor = int(entry.name)
        # Some are closed by now, or open only for writing.
        with suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                header = os.pread(descriptor, len(_DATABASE_HEADER), 0)
                if header.startswith((_DATABASE_HEADER, _SHM_HEADER, *_WAL_HEADERS)):
                    held.add((status.st_dev, status.st_ino))
    return held
