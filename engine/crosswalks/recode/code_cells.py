"""How the cells of a data file spell their codes."""

import re
from collections.abc import Callable

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.codesets.systems import profile

# Quotes after a padded separator, and the ways to keep a spreadsheet from making a number.
_WRAPPED = re.compile(r'\s*(?:=?"([^"]*)"|\'([^\']*)\'?)\s*')
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}", re.DOTALL)
# English hospital data fills a category with X, pads with dashes, and may end in D or A for a
# dagger or an asterisk.
_UK_PADDED = re.compile(r"([A-Z]\d\d)(?:\.?X-*[DA]?|\.?-+)|([A-Z]\d{3,4})-*[DA]?|([A-Z][\d.]+)-+")
# A comma before a last digit or two is a spreadsheet's decimal comma: 250,01 is not two codes.
_ICD_COMMA = r",(?!\d\d?(?![\w.]))"
_LIST_SEPARATOR = re.compile(r"[,;|\r\n]")
_ICD_LIST_SEPARATOR = re.compile(rf"{_ICD_COMMA}|[;|/\r\n]")


def unwrapped(cell: str) -> str:
    found = _WRAPPED.fullmatch(cell)
    return ((found[1] or found[2] or "") if found else cell).strip()


def spellings(system: System, written: str) -> list[str]:
    """The stored spellings that a written code may stand for, the most literal first."""
    literal = canonical(system, written)
    if profile(system).has_nhs_padding:
        padded = _UK_PADDED.fullmatch(written.upper())
        if padded and (plain := canonical(system, "".join(padded.groups("")))) != literal:
            return [literal, plain]
    return [literal]


def listed_codes(system: System, text: str, is_known: Callable[[str], bool]) -> list[str]:
    """The items of a list such as `401.9, 530.81` or `['4019', '53081']`. A code is one item."""
    if is_known(text):
        return [text]
    if bracketed := _BRACKETED.fullmatch(text):
        text = "".join(bracketed.groups(""))
    # A slash may be part of a local code, and joins the stems of one cluster.
    keeps_slash = profile(system).is_local or profile(system).has_clusters
    separator = _LIST_SEPARATOR if keeps_slash else _ICD_LIST_SEPARATOR
    items = []
    for part in separator.split(text):
        item = unwrapped(part)
        words = [unwrapped(word) for word in part.split()]
        # In "Fell from 250 cm", 250 is no code.
        is_list = len(words) > 1 and not is_known(item) and all(map(is_known, words))
        items += words if is_list else [item]
    return [item for item in items if item] or [""]
