"""What a system's codes and ranges look like, and what a code says about its ancestors."""

import re

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.systems import profile

_TRAILING_RANGE = re.compile(r"\s*\(([A-Z0-9]{3,4})(?:\s*-\s*([A-Z0-9]{3,4}))?\)\s*$")


def is_code(system: System, code: str) -> bool:
    """Whether a canonical spelling could be a code of the system."""
    rules = profile(system)
    if rules.code_form is None:
        return bool(code)
    return bool(rules.code_form.fullmatch(code)) and rules.chapter_of(code) is not None


def is_range(system: System, text: str) -> bool:
    first, _, last = text.partition("-")
    return not profile(system).is_local and is_code(system, first) and is_code(system, last)


def stems(system: System, code: str) -> list[str]:
    """The shorter codes that this one would subdivide, longest first."""
    rules = profile(system)
    if rules.is_local:
        return []
    if rules.parent_length:
        return [code[: rules.parent_length]] if len(code) > rules.parent_length else []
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
