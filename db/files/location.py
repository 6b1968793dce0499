"""Making the database's file, and refusing a file or a place that is not safe to use."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from icdesk.db.errors import IcdeskError
from icdesk.db.files import wal
from icdesk.db.files.waiting import Waiter
from icdesk.db.migrations import STEPS

APPLICATION_ID = int.from_bytes(b"ICDK")

_NETWORK_FILE_SYSTEMS = frozenset(
    [
        *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "davfs", "webdav", "sshfs"),
        *("ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "panfs", "wekafs"),
        *("gfs2", "ocfs2", "juicefs", "rclone", "s3fs", "gcsfuse", "blobfuse", "blobfuse2"),
    ]
)


def make_ready(path: Path, waiter: Waiter, *, create: bool) -> None:
    refuse_network_disk(path)
    if not path.exists():
        wal.refuse_stray_log(path.resolve(), waiter)
        _create_file(path, allowed=create)
    need_writable_file(path)
    if not is_ours(path):
        raise IcdeskError(
            f"{path} is not an icdesk database. Name another file with --db, "
            "or if it was one, use `icdesk restore BACKUP`."
        )
    wal.refuse_stray_log(path.resolve(), waiter)
    wal.clear_leftovers(path.resolve())
    status = path.stat()
    # Someone made the file with `touch`, or we were killed while making it.
    if not status.st_size and status.st_uid == os.getuid():
        path.chmod(private_mode(path))


def refuse_network_disk(path: Path) -> None:
    real = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    # Of two mounts on one folder, such as autofs and what it mounted, the later is in use.
    mount = max(reversed(mounts), key=lambda m: len(m.mountpoint), default=None)
    if mount and mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS:
        raise IcdeskError(
            f"{path} is on a network file system ({mount.fstype}), where SQLite's locks and "
            "write-ahead log can lose decisions. Name a file on a local disk with --db."
        )


def private_mode(path: Path) -> int:
    """SQLite would make the file world-readable. A setgid folder is how a team shares one."""
    return 0o660 if path.parent.stat().st_mode & 0o2020 == 0o2020 else 0o600


def _create_file(path: Path, *, allowed: bool) -> None:
    if not allowed:
        raise IcdeskError(
            f"There is no database at {path}. Name yours with --db, or start with `icdesk demo`."
        )
    try:
        path.touch(private_mode(path))
    except OSError as error:
        raise IcdeskError(
            f"Cannot create {path}: {error.strerror}. Name a writable place with --db."
        ) from error


def need_writable_file(path: Path) -> None:
    if not path.is_file():
        raise IcdeskError(f"{path} is not a file. Name a database file with --db.")
    if not (os.access(path, os.R_OK | os.W_OK) and os.access(path.parent, os.W_OK)):
        raise IcdeskError(
            f"{path} or its folder is read-only. Ask for write access, or copy it elsewhere."
        )


def application_id(path: Path) -> int:
    # Immutable, so that looking at a stranger's file leaves no trace, not even a lock file.
    # SQLite puts off closing the file while another connection of this process holds a lock.
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as peek:
        return int(peek.execute("PRAGMA application_id").fetchone()[0])


def is_ours(path: Path) -> bool:
    """An empty file counts as ours."""
    try:
        return not path.stat().st_size or application_id(path) == APPLICATION_ID
    except sqlite3.DatabaseError as error:
        # A file that another process is extending looks damaged when read without locks.
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


def refuse_newer(path: Path, steps_taken: int) -> None:
    if steps_taken > len(STEPS):
        raise IcdeskError(f"{path} was written by a newer icdesk. Upgrade icdesk to open it.")


def claim_dated_name(database: Path, label: str) -> Path:
    """A new, empty and private file beside the database, such as icdesk-LABEL-DATE-TIME.db."""
    stem = f"{database.stem}-{label}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    path, number = database.with_stem(stem), 1
    while True:
        if not wal.log_of(path).exists():
            with suppress(FileExistsError):
                path.touch(private_mode(path), exist_ok=False)
                return path
        number += 1
        path = database.with_stem(f"{stem}-{number}")
