"""Rows that name no diagnosis, and the places where a row may name a second one."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from icdesk.engine.text.normalise import folded_words

CUES: dict[str, Any] = tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8"))

_MOST_PARTS = 4


def _any_of(patterns: list[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


_ADMINISTRATIVE = re.compile(rf"(?<!\w){_any_of(CUES['administrative']['phrases'])}", re.I)
_ADMINISTRATIVE_WORDS = frozenset(CUES["administrative"]["words"].split())
_BEFORE, _AFTER = (_any_of(CUES["unconfirmed"][place]) for place in ("before", "after"))
_UNCONFIRMED = re.compile(
    rf"(?:^|(?<=[,;:]))[^,;:]*?[,:]?[\s(]*{_AFTER}[\s).]*(?=[,;]|$)|{_BEFORE}[^,;]*", re.I
)
_UNCONFIRMED_CUE = re.compile(f"{_BEFORE}|{_AFTER}", re.I)
_HAS_OWN_CODE = re.compile(_any_of(CUES["unconfirmed"]["except"]), re.I)
_IN_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_CONNECTOR = re.compile(_any_of(CUES["parts"]["connectors"]), re.I)
_QUALIFIERS = frozenset([*CUES["parts"]["qualifiers"].split(), "type", "on", "or"])
_PUNCTUATION = " ,;:-()."


def is_administrative(text: str) -> bool:
    if _ADMINISTRATIVE.search(text):
        return True
    found = [word for word in folded_words(text) if not word.isdigit()]
    longer = [word for word in found if len(word) > 1]
    # Single letters alone may be shorthand, as in "N/V".
    return not found or (bool(longer) and _ADMINISTRATIVE_WORDS.issuperset(longer))


def without_unconfirmed(text: str) -> tuple[str, str]:
    """The text less what it only suspects or rules out, and the first such clause."""
    found = _UNCONFIRMED.search(text)
    if found is None or _HAS_OWN_CODE.search(text):
        return text, ""
    return _UNCONFIRMED.sub("", text).strip(_PUNCTUATION), found[0].strip(_PUNCTUATION)


def without_cues(text: str) -> str:
    """What an unconfirmed row would name if it were confirmed."""
    return _UNCONFIRMED_CUE.sub("", text).strip(_PUNCTUATION) or text


def parts(text: str) -> list[str]:
    """The stretches that may each name a condition, or none if there are not several."""
    outside = _IN_BRACKETS.sub(lambda found: "_" * len(found[0]), text)
    connectors = list(_CONNECTOR.finditer(outside))
    starts = [0, *(found.end() for found in connectors)]
    ends = [*(found.start() for found in connectors), len(text)]
    spans: list[tuple[int, int]] = []
    for start, end in zip(starts, ends, strict=True):
        if spans and (_is_detail(text[start:end]) or _is_detail(text[slice(*spans[-1])])):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    if not 1 < len(spans) <= _MOST_PARTS:
        return []
    return [text[start:end].strip(" ,") for start, end in spans]


def _is_detail(text: str) -> bool:
    return all(word in _QUALIFIERS or word[0].isdigit() for word in folded_words(text))
