"""Dual coding: a dagger code for the cause, with an asterisk code for its manifestation."""

import re

from icdesk.db.codesets.codes import System

DAGGERS = ("+", "†")
ASTERISK = "*"

_MARKED = r"([A-Z]?\d[0-9A-Z]{1,6}(?:\.[0-9A-Z-]{0,4})?) ?([+*]?)"
# The lookbehind keeps one long code from being read as two.
_PAIR = re.compile(rf"{_MARKED} ?([,;/(]?) ?(?<![0-9A-Z.-]){_MARKED}\)?")


def dual_codes(text: str, system: System) -> tuple[str, ...]:
    """The two codes of a pair such as `A01.0+G01` or `A01.0† (G01*)`. Anything else is one."""
    if system is System.OTHER or not re.search(r"[+†*]", text):
        return (text,)
    if found := _PAIR.fullmatch(" ".join(text.upper().replace("†", "+").split())):
        first, first_mark, between, second, second_mark = found.groups()
        marks = (first_mark, second_mark)
        if marks == ("*", "+"):
            return second, first
        # A comma may list alternatives, unless both marks show a pair.
        if marks == ("+", "*") or (between in ("", "(") and marks in (("+", ""), ("", "*"))):
            return first, second
    return (text,)
