"""Noticing that the files of an open database were moved, replaced or deleted."""

import os
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import psutil

from icdesk.db.files import wal


class Loss(Enum):
    FILE = auto()
    """The name leads to no file, or to another one."""
    CONTENT = auto()
    """Another file was copied over this one."""
    LOG = auto()
    INDEX = auto()


class OpenFiles:
    """The database and its two side files, as they were when a connection opened them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.database = path.resolve()
        """SQLite keeps the side files beside the target of a link."""
        self._file = path.stat()
        self._sides: dict[Path, os.stat_result] = {}

    def note_side_files(self) -> None:
        for side in (wal.log_of(self.database), wal.index_of(self.database)):
            self._sides[side] = side.stat()
        self.note_content()

    def note_content(self) -> None:
        if (file := wal.status(self.database)) and os.path.samestat(file, self._file):
            self._file = file

    def loss(self) -> Loss | None:
        """Which file is no longer under its name."""
        if not (_is_at(self._file, self._path) and _is_at(self._file, self.database)):
            return Loss.FILE
        for loss, (side, opened) in zip((Loss.LOG, Loss.INDEX), self._sides.items(), strict=False):
            if not _is_at(opened, side):
                return loss
        return None

    def is_overwritten(self) -> bool:
        """Whether the file has new content that no checkpoint of icdesk's accounts for."""
        file, log = wal.status(self.database), wal.status(wal.log_of(self.database))
        if not (file and log and self._sides) or file.st_mtime_ns == self._file.st_mtime_ns:
            return False
        return file.st_ctime_ns > log.st_mtime_ns

    def present_place(self) -> Path | None:
        """Where the database is now, or None if it was deleted."""
        opened = [Path(file.path) for file in psutil.Process().open_files()]
        return next((place for place in opened if _is_at(self._file, place)), None)

    def is_used_apart(self, place: Path) -> bool:
        """Whether somebody may have written to the database at this place, through another log."""
        log = wal.log_of(place)
        if _is_at(self._sides[wal.log_of(self.database)], log):
            return False
        return bool(wal.log_size(place)) or place.stat().st_mtime_ns != self._file.st_mtime_ns

    def remove_side_files(self) -> None:
        """Those that are still ours under the old name, where they would mislead the next user."""
        for side, opened in self._sides.items():
            if _is_at(opened, side):
                with suppress(OSError):
                    side.unlink()


def _is_at(opened: os.stat_result, path: Path) -> bool:
    found = wal.status(path)
    return found is not None and os.path.samestat(opened, found)
