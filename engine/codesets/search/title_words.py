"""The words of a title or a query, each with how much of the meaning it carries."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files

from icdesk.engine.text.normalise import WORD, folded
from icdesk.engine.text.word_vectors import NEGATION_MARK
from icdesk.engine.text.words import respelled

Words = dict[str, float]
"""Each word with its share: 1 if a query is expected to have it, and less if it may be left out."""

_CONVENTIONS = tomllib.loads(
    files("icdesk.engine.codesets.search").joinpath("conventions.toml").read_text("utf-8")
)
GRAMMAR, NEGATIONS, DEFAULTS, SIDES, EVERYDAY, _GENERIC = (
    frozenset(_CONVENTIONS[name].split())
    for name in ("grammar", "negations", "defaults", "sides", "everyday", "generic")
)
_NEGATION_ENDS = _CONVENTIONS["negation_ends"].split()
_NEGATION_GOES_ON = _CONVENTIONS["negation_goes_on"].split()
SETTING_BITS = {name: 1 << bit for bit, name in enumerate(_CONVENTIONS["settings"])}
_SETTING_OF_WORD = {
    word: SETTING_BITS[name]
    for name, listed in _CONVENTIONS["settings"].items()
    for word in listed.split()
}
_ASSUMED = {word: assumed.split() for word, assumed in _CONVENTIONS["assumed"].items()}
_PHRASES = [(re.compile(pattern), text) for pattern, text in _CONVENTIONS["phrases"].items()]
_PREFIX = re.compile(rf"\b({'|'.join(_CONVENTIONS['prefixes'].split())})[- ](?=\w)")

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED_LETTER = (
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
UNSPACED = re.compile(f"{_UNSPACED_LETTER}+")
_TOKEN = re.compile(rf"{_UNSPACED_LETTER}{{1,2}}|{WORD.pattern}|[()\[\],;]")
_COMMA_OUTSIDE_BRACKETS = re.compile(r", (?![^(]*\))")

_SIDE_SHARE = 0.3
_GENERIC_SHARE = 0.15
_OPTIONAL_SHARE = 0.03
_NEGATED_SHARE = 0.003
_ASSUMED_SHARE = 0.0
_CLAUSES_REMEMBERED = 4096


def words_of(text: str) -> Words:
    """In the text's order. A word after "without" bears the word model's mark of negation."""
    found: Words = {}
    for clause in _COMMA_OUTSIDE_BRACKETS.split(text) if ")" in text else text.split(", "):
        for word, share in _clause_words(clause):
            if share >= found.get(word, 0):
                found[word] = share
    return found


def with_assumptions(words: Words) -> Words:
    """The words of a title, where those that ICD assumes need not be typed."""
    assumed = (word for cue in _ASSUMED.keys() & words.keys() for word in _ASSUMED[cue])
    return words | {word: _ASSUMED_SHARE for word in assumed if word in words}


def settings_of(words: Iterable[str]) -> int:
    """The bits of the settings that the words name."""
    return sum({_SETTING_OF_WORD[word] for word in _SETTING_OF_WORD.keys() & words})


# Sides and seventh characters repeat a clause in many titles, which stand close together.
@lru_cache(_CLAUSES_REMEMBERED)
def _clause_words(clause: str) -> tuple[tuple[str, float], ...]:
    return tuple(_each_word(_normalised(clause)))


def _each_word(text: str) -> Iterator[tuple[str, float]]:
    depth, is_negated, previous = 0, False, "the"
    for token in _TOKEN.findall(text):
        if token in ("(", "["):
            depth += 1
        elif token in (")", "]"):
            depth = max(0, depth - 1)
        elif token in (",", ";", "with"):
            is_negated = False
        elif token in _NEGATION_ENDS:
            is_negated = is_negated and (previous in _NEGATION_GOES_ON or previous in NEGATIONS)
        elif token in NEGATIONS:
            is_negated = not depth
        # "A" is an article after a preposition, and a name in "hepatitis A".
        elif token not in GRAMMAR and not (token == "a" and previous in GRAMMAR):
            word = respelled(token)
            if is_negated:
                yield NEGATION_MARK + word, _NEGATED_SHARE
            else:
                yield word, _OPTIONAL_SHARE if depth else _share(word)
        previous = token


def _share(word: str) -> float:
    if word in DEFAULTS:
        return _ASSUMED_SHARE
    if word in SIDES:
        return _SIDE_SHARE
    return _GENERIC_SHARE if word in _GENERIC else 1


def _normalised(text: str) -> str:
    text = _PREFIX.sub(r"\1", folded(text))
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    return text if text.isascii() else UNSPACED.sub(_letter_pairs, text)


def _letter_pairs(run: re.Match[str]) -> str:
    """Where no space parts the words, each two neighbouring letters stand for one."""
    letters = run[0]
    pairs = (letters[start : start + 2] for start in range(max(len(letters) - 1, 1)))
    return f" {' '.join(pairs)} "
