"""Dual coding: a dagger code for the cause, with an asterisk code for its manifestation."""

import re

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.systems import profile

DAGGERS = ("+", "†")
ASTERISK = "*"

_CODE = r"[A-Z]?\d[0-9A-Z]{1,6}(?:\.[0-9A-Z-]{0,4}|-)?"
# Some books print a mark before its code: †A01.0 *G01.
_DAGGER_IN_FRONT = re.compile(rf"^\+({_CODE}) ?\+?")
_ASTERISK_IN_FRONT = re.compile(rf"(?<![0-9A-Z.-])\*((?>{_CODE}))(?! ?\+)\*?")
# One long code is never read as two, unless its end looks like an asterisk code (D to P).
_CODE_START = r"(?:(?<![0-9A-Z.-])|(?<=\d)(?=[D-P]\d\d))"
_PAIR = re.compile(rf"({_CODE}) ?([+*]?) ?([,;/]* ?\(?) ?{_CODE_START}({_CODE}) ?([+*]?)\)?")


def dual_codes(text: str, system: System, *, may_be_list: bool = True) -> tuple[str, ...]:
    """The two codes of a pair such as `A01.0+G01` or `A01.0† (G01*)`, the dagger code first.

    Anything else is one code. Where the text `may_be_list` of alternatives, codes with a comma
    between them are a pair only if both are marked.
    """
    if profile(system).is_local or not re.search(r"[+†*]", text):
        return (text,)
    plain = " ".join(text.upper().replace("†", "+").split())
    plain = _ASTERISK_IN_FRONT.sub(r"\1*", _DAGGER_IN_FRONT.sub(r"\1+", plain))
    if found := _PAIR.fullmatch(plain):
        first, first_mark, between, second, second_mark = found.groups()
        marks = (first_mark, second_mark)
        if marks == ("*", "+"):
            return second, first
        is_list = may_be_list and between.strip() not in ("", "(")
        if marks == ("+", "*") or (marks in (("+", ""), ("", "*")) and not is_list):
            return first, second
    return (text,)
