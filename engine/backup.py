"""Copying the whole database while others go on working, and putting a copy back."""

import os
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.db.files import restoring, wal
from icdesk.db.store import Store
from icdesk.engine.files.databases import JOURNAL_SUFFIXES
from icdesk.engine.files.drafts import removed_afterwards, replacing
from icdesk.engine.files.output import STDOUT


def back_up(store: Store, path: Path) -> str:
    """The file appears whole and checked, or not at all."""
    # SQLite would apply a journal that was left beside the copy, and ruin it.
    if taken := next(
        (p for end in ("", *JOURNAL_SUFFIXES) if (p := Path(f"{path}{end}")).exists()), None
    ):
        raise IcdeskError(f"{taken} exists, and a backup replaces nothing. Name a new file.")
    if path == STDOUT or path.name.endswith(JOURNAL_SUFFIXES):
        raise IcdeskError(f"A database cannot be named {path.name}. Name another file.")
    with replacing(path, private=True) as draft:
        store.copy_to(draft)
        original = store.path.stat()
        if draft.stat().st_gid == original.st_gid:
            draft.chmod(0o600 | original.st_mode & 0o060)
    return f"Backed up to {path} ({path.stat().st_size / 1e6:,.1f} MB), and checked the copy."


def restore(backup: Path, database: Path) -> str:
    """Nothing is touched before the backup has passed its checks, and nothing is deleted."""
    backup, database = backup.expanduser().resolve(), database.expanduser().resolve()
    restoring.check_paths(backup, database)
    draft = database.with_name(f".{database.name}.{os.getpid()}.part")
    with removed_afterwards(draft):
        draft.touch(0o600, exist_ok=False)
        restoring.copy_checked(backup, draft)
        kept = restoring.swap(draft, database)
    summary = f"Restored {database} from {backup}, after checking it."
    files = [str(file) for file in (kept, wal.log_of(kept)) if file.exists()] if kept else []
    return f"{summary} What it replaced is kept as {' and '.join(files)}." if files else summary
