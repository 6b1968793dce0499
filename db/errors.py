"""The one error family that users see."""

import sqlite3
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class IcdeskError(Exception):
    """A failure that the user can mend. Its message gives the cause, then the remedy."""


class StaleRowError(IcdeskError):
    """Someone else changed a row after it was shown."""


def unknown_name(what: str, name: str, known: Iterable[str], remedy: str) -> IcdeskError:
    """The error for a name that does not exist, offering the near ones."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    near = [folded[match] for match in get_close_matches(name.casefold(), folded)]
    if near:
        hint = f"Did you mean {' or '.join(map(repr, near))}?"
    elif 0 < len(names) <= 30:
        hint = f"Known: {', '.join(names)}. {remedy}"
    else:
        hint = remedy
    return IcdeskError(f"There is no {what} {name!r}. {hint}".strip())


DatabaseFailure = sqlite3.DatabaseError

EXPECTED = (IcdeskError, DatabaseFailure, OSError, MemoryError, UnicodeEncodeError)
"""The failures that `explain` can put into words."""

_DATABASE_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space and try again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, and try again.",
    sqlite3.SQLITE_BUSY: "Another program is holding it. Close that and try again.",
    sqlite3.SQLITE_READONLY: "Ask for write access to the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Ask for write access to the file and its folder.",
    sqlite3.SQLITE_CORRUPT: "Put a backup in its place with `icdesk restore BACKUP`.",
}


def explain(error: BaseException) -> str:
    """One message for the user. It never quotes an unexpected error, which may hold note text."""
    if isinstance(error, IcdeskError):
        return str(error)
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if remedy := _DATABASE_REMEDIES.get(code):
            kept = "" if code == sqlite3.SQLITE_CORRUPT else "Saved work is kept. "
            return f"The database could not be used: {error}. {kept}{remedy}"
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Saved work is kept. Split the input, or free some."
    if isinstance(error, UnicodeEncodeError):
        return "A name or text is not valid Unicode. Saved work is kept. Write it in UTF-8."
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return (
        f"icdesk met a bug: {type(error).__name__} at {trail}. "
        "Saved work is kept. Please report this message."
    )
