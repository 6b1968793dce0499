"""What icdesk needs of the SQLite library that Python was linked with."""

import sqlite3

from icdesk.db.errors import IcdeskError

# STRICT tables came in 3.37, and JSON functions in every build in 3.38.
_OLDEST = (3, 38)
_WAL_RESET_MENDED = (3, 51, 3)


def require() -> str:
    """The library's version, unless it is too old."""
    if sqlite3.sqlite_version_info < _OLDEST:
        raise IcdeskError(
            f"This Python uses SQLite {sqlite3.sqlite_version}, and icdesk needs 3.38 or later. "
            "Your data is not at fault. Install icdesk with a Python that brings its own SQLite, "
            "such as conda's or the one from `uv python install`."
        )
    return sqlite3.sqlite_version


def may_have_wal_reset_bug() -> bool:
    return sqlite3.sqlite_version_info < _WAL_RESET_MENDED
