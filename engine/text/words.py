"""Titles and terms as bags of stemmed words."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from typing import Any

import snowballstemmer

from icdesk.engine.text.normalise import WORD, folded

CONVENTIONS: dict[str, Any] = tomllib.loads(
    files("icdesk.engine.text").joinpath("conventions.toml").read_text("utf-8")
)

OTHER = re.compile(r"\bother\b|\bnec\b|not elsewhere classif", re.IGNORECASE)
UNSPECIFIED = re.compile(r"\bunspecified\b|\bnos\b|not (otherwise )?specified", re.IGNORECASE)

NEEDED, OPTIONAL, NEGATED = range(3)

_GRAMMAR = frozenset(CONVENTIONS["grammar"])
_PHRASES = [(re.compile(pattern), text) for pattern, text in CONVENTIONS["phrases"].items()]
_SPELLINGS = [(re.compile(pattern), text) for pattern, text in CONVENTIONS["spellings"].items()]
_TOKEN = re.compile(rf"{WORD.pattern}|[()\[\],;]")
_NEGATIONS = frozenset(["without", "not", "except", "excluding"])
_ROOT_LETTERS = 5
_WORDS_REMEMBERED = 200_000
_stemmer = snowballstemmer.stemmer("english")


def stem(word: str) -> str:
    return str(_stemmer.stemWord(word))


@lru_cache(_WORDS_REMEMBERED)
def respelled(word: str) -> str:
    for pattern, replacement in _SPELLINGS:
        word = pattern.sub(replacement, word)
    return word


def words(text: str, *, is_index_term: bool = False) -> list[tuple[str, int]]:
    """Each word with its role. In brackets a word is optional, and after "without" negated."""
    found: list[tuple[str, int]] = []
    depth, is_negated, previous = 0, False, ""
    for token in _TOKEN.findall(_normalised(text)):
        if token in "([":
            depth += 1
        elif token in ")]":
            depth = max(0, depth - 1)
        elif token in ",;" or token == "with":
            # An index nests "without" as a level of its own.
            is_negated = is_negated and previous in _NEGATIONS
        elif token in _NEGATIONS:
            is_negated = not depth
        elif token not in _GRAMMAR:
            # An index heading lists a word's forms: "Anomaly, anomalous".
            is_form = (
                is_index_term
                and bool(found)
                and token[:_ROOT_LETTERS] == found[-1][0][:_ROOT_LETTERS]
            )
            if is_negated:
                found.append((token, NEGATED))
            else:
                found.append((token, OPTIONAL if depth or is_form else NEEDED))
        previous = token
    return found


def _normalised(text: str) -> str:
    text = folded(text)
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    return text
