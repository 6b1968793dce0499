"""Telling when two titles say the same.

No word is ever ignored except "of" and "the", so titles that differ in a side, a number, a
negation or a course never match. The order of the words is ignored only where it cannot matter.
"""

import re
from collections.abc import Hashable, Sequence
from itertools import groupby

from icdesk.engine.text.normalise import folded
from icdesk.engine.text.words import CONVENTIONS, respelled

_FILLERS = frozenset(["of", "the"])
_SAME_WORD = {"&": "and", "ii": "2", "iii": "3"}
# A number with its inner marks, a word, a minus sign, or any symbol that is not mere punctuation.
_TOKEN = re.compile(
    r"""\.?\d+(?:[.,/-]\d+)* | [^\W\d_]+
    | (?<=[\w(])-(?!\w) | (?<!\w)-(?!\s)
    | [^\w\s.,;:!()\[\]{}"'/*\-\u2010-\u201f]""",
    re.VERBOSE,
)
_INNER_MARK = re.compile(r"(?<=[^\W\d])['\u2019.-](?=[^\W\d])")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")
_NON = re.compile(r"\bnon[\s-]+")
# "A due to B" is not "B due to A", so no word may cross one of these.
_LINK = re.compile(
    r"with|without|w|wo|due|to|from|after|following|causing|complicating|by|on|in|for|or"
    r"|con|sin|por|avec|sans|par|mit|ohne|bei|com|sem|senza|met|zonder"
)
# "HIV negative TB" is not "TB negative HIV", so with one of these all words keep their order.
_FIXES_ORDER = re.compile(
    r"\b(no|not|never|denies|except|excluding|absent|free|neg|pos|(nega|posi)ti[vf]\w*"
    r"|nicht|kein\w*|pas|nao|geen|niet|metasta\w+)\b|(?<!\S)[^\w\s](?!\S)"
)
# So do two of one kind: "left arm, right leg" is not "right arm, left leg".
_KINDS = [
    re.compile(rf"(?<!\S)(?:{kind})(?!\S)")
    for kind in (
        r"\.?\d\S*|i|iv|v|one|two|three|first|second|third",
        r"[a-z]",
        r"left|right|lt|rt|bilateral|(?:izquierd|derech|gauche|droit|link|recht)\w*",
        r"acute|subacute|chronic|(?:agud|cronic|aigu|chroni|akut)\w*",
        *(f"{one}|{other}" for one, other in CONVENTIONS["opposites"].items()),
    )
]


def wordings(title: str) -> set[Hashable]:
    """Two titles say the same if they share one of these.

    There may be two, since "post-op" is written both as "postop" and as "post op".
    """
    text = _NON.sub("non", folded(title))
    spellings = {_INNER_MARK.sub("", text), _POSSESSIVE.sub("", text)}
    return {_arranged(words) for spelling in spellings if (words := _words(spelling))}


def _words(text: str) -> list[str]:
    tokens = (token for token in _TOKEN.findall(text) if token not in _FILLERS)
    return [_SAME_WORD.get(token) or respelled(token) for token in tokens]


def _arranged(words: Sequence[str]) -> Hashable:
    text = " ".join(words)
    if _FIXES_ORDER.search(text) or any(len(kind.findall(text)) > 1 for kind in _KINDS):
        return text
    return tuple(
        tuple(run) if is_link else _in_any_order(" ".join(run))
        for is_link, run in groupby(words, lambda word: bool(_LINK.fullmatch(word)))
    )


def _in_any_order(phrase: str) -> Hashable:
    """No word may cross "and" either, but what it joins may change places."""
    return tuple(sorted(tuple(sorted(part.split())) for part in phrase.split(" and ")))
