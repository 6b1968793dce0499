"""How well the words of a code's name fit the words of a row."""

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Self

from icdesk.engine.crosswalks.propose.lists.cues import CUES
from icdesk.engine.text.normalise import folded
from icdesk.engine.text.words import NEGATED, OPTIONAL, respelled, stem, words

_NEGATION_MARK = "-"
_SAME = CUES["titles"]["same"]
_SAME_PATTERN = re.compile(
    r"\b(?:" + "|".join(f"(?P<n{n}>{p})" for n, p in enumerate(_SAME)) + r")\b"
)
_SAME_TEXTS = {f"n{number}": text for number, text in enumerate(_SAME.values())}
_VALUE = r"\d+(?:\.\d+)?"
_RANGE = re.compile(
    rf"(?<![\w.-])(?P<low>{_VALUE})(?:(?:-| to | through (?:stage )?)(?P<high>{_VALUE})"
    r"| or (?P<open>less|greater|more))?(?!\w|\.\d)"
)


@cache
def _stem(word: str) -> str:
    # The stemmer would make one word of "esophagitis" and "esophageal".
    return respelled(word) if word.endswith("itis") else stem(respelled(word))


def _stems(listed: str) -> frozenset[str]:
    return frozenset(map(_stem, listed.split()))


DEFAULTS = _stems(CUES["titles"]["defaults"])
GENERIC = _stems(CUES["titles"]["generic"])
QUALIFIERS = _stems(CUES["parts"]["qualifiers"])
SIDES = _stems("left right")
_MINOR = DEFAULTS | GENERIC | QUALIFIERS
_SAYS_NOTHING = _stems("unspecified nec") | GENERIC


@dataclass(frozen=True, slots=True)
class Wording:
    needed: frozenset[str]
    optional: frozenset[str]
    """Words in brackets, and those after "without", which begin with a minus."""
    ranges: frozenset[tuple[float, float]]
    """A single number is a range from itself to itself."""

    @classmethod
    def of(cls, text: str, *, is_index_term: bool = False) -> Self:
        text = _SAME_PATTERN.sub(lambda found: _SAME_TEXTS[str(found.lastgroup)], folded(text))
        needed: set[str] = set()
        optional: set[str] = set()
        for word, role in words(_RANGE.sub("", text), is_index_term=is_index_term):
            if role == NEGATED:
                optional.add(_NEGATION_MARK + _stem(word))
            else:
                (optional if role == OPTIONAL else needed).add(_stem(word))
        ranges = frozenset(map(_range, _RANGE.finditer(text)))
        return cls(frozenset(needed), frozenset(optional), ranges)

    @property
    def main_words(self) -> frozenset[str]:
        return self.needed - _MINOR

    def __or__(self, other: Self) -> "Wording":
        return Wording(
            self.needed | other.needed, self.optional | other.optional, self.ranges | other.ranges
        )

    def __sub__(self, other: Self) -> "Wording":
        return Wording(
            self.needed - other.needed, self.optional - other.optional, self.ranges - other.ranges
        )

    def denies(self, row: Self) -> bool:
        """Whether this name is "without" something that the row has."""
        return any(_NEGATION_MARK + word in self.optional for word in row.main_words - self.needed)

    def missing_from(self, name: Self) -> frozenset[str]:
        """This row's words and numbers that the name lacks."""
        numbers = {
            f"{value[0]:g}" for value in self.ranges if not _holds(name.ranges, frozenset([value]))
        }
        return (self.needed | self.optional) - name.needed - name.optional - _SAYS_NOTHING | numbers

    def unstated_by(self, row: Self) -> frozenset[str]:
        """This name's words and numbers that the row does not state, less those of a default."""
        numbers = {
            f"{span[0]:g}" for span in self.ranges if not _holds(frozenset([span]), row.ranges)
        }
        return self.needed - row.needed - row.optional - DEFAULTS | numbers


def _range(found: re.Match[str]) -> tuple[float, float]:
    low = float(found["low"])
    if found["open"]:
        return (-math.inf, low) if found["open"] == "less" else (low, math.inf)
    return low, float(found["high"] or low)


def _holds(ranges: frozenset[tuple[float, float]], values: frozenset[tuple[float, float]]) -> bool:
    return any(low <= first and last <= high for low, high in ranges for first, last in values)


@dataclass(frozen=True, slots=True)
class Fit:
    code: str
    missing: frozenset[str]
    """What the row says and the code does not."""
    unstated: frozenset[str]
    """What the code says and the row does not."""
    is_by_title: bool = False

    @property
    def added(self) -> frozenset[str]:
        """The unstated words that mean something."""
        return self.unstated - GENERIC

    @property
    def says_all(self) -> bool:
        """Many conditions have no code for each side."""
        return self.missing <= SIDES

    @property
    def is_exact(self) -> bool:
        return self.says_all and not self.added

    @property
    def distance(self) -> tuple[int, int]:
        return len(self.missing), len(self.added)
