"""The choices of recoding a data file. Light enough for `--help` to import."""

from enum import StrEnum


class Many(StrEnum):
    """What to write for a source with several targets."""

    JOIN = "join"
    FIRST = "first"
    BLANK = "blank"
    ROWS = "rows"
