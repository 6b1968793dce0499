"""What a system's codes and ranges look like, and what a code says about its ancestors."""

import re

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.chapters import chapter_of

_ICD10 = r"[A-Z]\d\d(\.\d{1,3})?"
# National editions subdivide with letters too: Sweden's M79.1B, and Britain's M45.X9, whose X
# fills the fourth place.
_NATIONAL = r"[A-Z]\d\d\.(\d{1,2}[A-Z][0-9A-Z]?|X\d)"
_SHAPES = {
    System.ICD9CM: re.compile(r"(\d{3}|V\d\d)(\.\d\d?)?|E\d{3}(\.\d)?"),
    System.ICD10CM: re.compile(r"[A-Z](\d[0-9A-Z]|[A-Z]\d)(\.[0-9A-Z]{1,4})?"),
    System.ICD10: re.compile(f"{_ICD10}|{_NATIONAL}"),
    System.ICD10AM: re.compile(_ICD10),
    System.ICD11: re.compile(r"[1-9A-Z][A-Z]\d[0-9A-Z](\.[0-9A-Z]{1,3})?|X[A-Z][0-9A-Z]{2,5}"),
    System.ICD9PCS: re.compile(r"\d\d(\.\d\d?)?"),
    System.ICD10PCS: re.compile(r"[0-9A-HJ-NP-Z]{3}([0-9A-HJ-NP-Z]{4})?"),
}
_TRAILING_RANGE = re.compile(r"\s*\(([A-Z0-9]{3,4})(?:\s*-\s*([A-Z0-9]{3,4}))?\)\s*$")


def is_code(system: System, code: str) -> bool:
    """Whether a canonical spelling could be a code of the system."""
    if system is System.OTHER:
        return bool(code)
    return bool(_SHAPES[system].fullmatch(code)) and chapter_of(system, code) is not None


def is_range(system: System, text: str) -> bool:
    first, _, last = text.partition("-")
    return system is not System.OTHER and is_code(system, first) and is_code(system, last)


def stems(system: System, code: str) -> list[str]:
    """The shorter codes that this one would subdivide, longest first."""
    if system is System.OTHER:
        return []
    if system is System.ICD10PCS:
        return [code[:3]] if len(code) > 3 else []
    category, _, digits = code.partition(".")
    return [f"{category}.{digits[:size]}".rstrip(".") for size in reversed(range(len(digits)))]


def range_holds(block: str, inner: str) -> bool:
    """Whether a range such as K20-K31 holds a category or another range."""
    first, _, last = block.partition("-")
    return first <= inner.partition("-")[0] and inner.rpartition("-")[2] <= last


def split_range(heading: str) -> tuple[str, str | None]:
    """A heading such as "Hernia (K40-K46)" as its title and its range."""
    found = _TRAILING_RANGE.search(heading)
    if found is None or not re.search(r"\d", found[1]):
        return heading, None
    return heading[: found.start()], f"{found[1]}-{found[2] or found[1]}"
