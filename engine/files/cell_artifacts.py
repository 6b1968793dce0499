"""What databases, R, pandas and spreadsheets leave in cells that passed through them."""

import re

_NOTHING = frozenset(["NULL", "null", "(null)", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"])
_WHOLE = re.compile(r"(\d+)[.,]0+")
_ROUNDED = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")


def filled(cell: str) -> str:
    """Empty where the cell only spells out that it has no value."""
    return "" if cell.strip() in _NOTHING else cell


def whole(cell: str) -> str:
    """pandas writes a column of whole numbers as decimals once one of them is missing."""
    found = _WHOLE.fullmatch(cell)
    return found[1] if found else filled(cell)


def is_rounded(cell: str) -> bool:
    """Whether a long number was cut to a few digits, as in 1.23457E+11."""
    return bool(_ROUNDED.fullmatch(cell))
