"""Files that appear whole or not at all, and leave no draft behind if the process is killed."""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.databases import JOURNAL_SUFFIXES, refuse_database

_REMOVE_AT_END_OF_INPUT = 'read -r line; command -p rm -rf -- "$@"'


@contextmanager
def binary_output(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds. Until then it has no name."""
    path = _checked_target(path)
    descriptor = _open_unnamed(path.parent, _mode(private))
    if descriptor is None:
        with replacing(path, private=private) as draft, draft.open("wb") as file:
            yield file
        return
    with _explaining_faults(path), os.fdopen(descriptor, "wb") as file:
        _clear_dead_drafts(path)
        if path.exists() and not private:
            os.fchmod(descriptor, path.stat().st_mode)
        yield file
        file.flush()
        os.fsync(descriptor)
        try:
            _link(descriptor, path)
        except FileExistsError:
            # Only a rename can replace a file.
            with drafting(path) as draft:
                _link(descriptor, draft)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """As `binary_output`, for a writer such as SQLite that needs a file with a name."""
    path = _checked_target(path)
    with drafting(path) as draft:
        draft.touch(_mode(private), exist_ok=False)
        if path.exists() and not private:
            shutil.copymode(path, draft)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A free name for a file or folder, which is renamed to `path` if the block succeeds."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    with _explaining_faults(path), removed_afterwards(draft):
        _clear_dead_drafts(path)
        yield draft
        draft.replace(path)


@contextmanager
def removed_afterwards(path: Path) -> Iterator[None]:
    """Remove a file or folder, with any journals, when the block ends or the process is killed.

    A child waits for the end of a pipe, which the kernel closes however this process ends.
    """
    paths = [f"{path}{suffix}" for suffix in ("", *JOURNAL_SUFFIXES)]
    with subprocess.Popen(
        ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, "icdesk", *paths],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as remover:
        try:
            yield
        finally:
            # A fork of this process may hold the pipe open, so closing it would not be enough.
            remover.communicate(b"\n")


def _checked_target(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise IcdeskError(f"{path} is not a plain file. Name a file to write.")
    refuse_database(path)
    real = Path(os.path.realpath(path))
    # The log of a database that was moved away may still hold decisions.
    if real.exists() and real.name.endswith(("-wal", "-shm")):
        raise IcdeskError(f"{path} is part of a database. Name another file.")
    return real


def _mode(private: bool) -> int:
    return 0o600 if private else 0o666


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """None where there are no unnamed files, as on macOS and NFS."""
    if hasattr(os, "O_TMPFILE"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _link(descriptor: int, path: Path) -> None:
    # Python follows the link in /proc only when given a src_dir_fd, which a whole path ignores.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


@contextmanager
def _explaining_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IcdeskError(
            f"Cannot write {path}: {error.strerror or 'copying failed'}. "
            "Choose a writable folder with free space."
        ) from error


def _clear_dead_drafts(path: Path) -> None:
    """A power cut leaves a draft, which may quote notes."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.part*"):
        named = re.fullmatch(rf"\.{re.escape(path.name)}\.(\d{{1,9}})\.part(-\w+)?", draft.name)
        if named and (int(named[1]) == os.getpid() or not psutil.pid_exists(int(named[1]))):
            with suppress(OSError):
                if draft.is_dir():
                    shutil.rmtree(draft)
                else:
                    draft.unlink()
