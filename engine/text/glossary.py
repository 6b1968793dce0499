"""The glossaries: for each language, medical words and short phrases with their English."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from icdesk.engine.text.normalise import WORD, folded

FOLDER = Path(__file__).with_name("glossaries")
RULES_FILE = Path(__file__).with_name("translation.toml")
RULES: dict[str, Any] = tomllib.loads(RULES_FILE.read_text("utf-8"))

# Letters that `folded` keeps, as they are typed on a keyboard that lacks them.
_PLAIN_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})
_DOUBLED = re.compile(r"(\w)\1")
_SHORTEST_STEM = 3


def plain(text: str) -> str:
    """A text in the letters in which a glossary holds it."""
    return folded(text).translate(_PLAIN_LETTERS)


def plain_words(text: str) -> list[str]:
    return WORD.findall(plain(text))


class Glossary:
    """One language's entries. Every method takes words as `plain` gives them."""

    def __init__(self, translations: dict[str, str], endings: Sequence[str]) -> None:
        self._endings = sorted(endings, key=len)
        self.words: dict[str, str] = {}
        self._phrases: dict[str, list[tuple[list[set[str]], str]]] = {}
        for english, listed in translations.items():
            for first, *rest in map(plain_words, listed.split(",")):
                if not rest:
                    self.words.setdefault(first, english)
                    continue
                following = [set(self._stems(word)) for word in rest]
                for stem in self._stems(first):
                    self._phrases.setdefault(stem, []).append((following, english))
        self._whole: dict[str, str] = {}
        self._by_stem: dict[str, str] = {}
        for word, english in self.words.items():
            whole, *stems = self._stems(word)
            if len(word) >= _SHORTEST_STEM:
                self._whole.setdefault(whole, english)
            for stem in stems:
                self._by_stem.setdefault(stem, english)

    def inflected(self, word: str) -> str | None:
        """The English of an entry that differs from the word by its ending at most."""
        if word in self.words:
            return self.words[word]
        stems = self._stems(word)
        found = (
            index[stem] for index in (self._whole, self._by_stem) for stem in stems if stem in index
        )
        return next(found, None)

    def phrase_at(self, words: Sequence[str], start: int) -> tuple[int, str] | None:
        """The longest phrase that begins at a word, as its number of words and its English."""
        found = [
            (len(following) + 1, english)
            for stem in self._stems(words[start])
            for following, english in self._phrases.get(stem, ())
            if start + len(following) < len(words)
            and all(
                stems.intersection(self._stems(words[place]))
                for place, stems in enumerate(following, start + 1)
            )
        ]
        return max(found, key=lambda phrase: phrase[0], default=None)

    def uninflected(self, word: str) -> list[str]:
        """The word, then the word without each ending that it may have."""
        return [word] + [
            word.removesuffix(ending)
            for ending in self._endings
            if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM
        ]

    def _stems(self, word: str) -> list[str]:
        stems = self.uninflected(word)
        # An ending may double a letter or undo that: Dutch has rib, ribben and been, benen.
        return [_DOUBLED.sub(r"\1", stem) if len(stem) > _SHORTEST_STEM else stem for stem in stems]


def glossary_languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def glossary(language: str) -> Glossary:
    """An empty one for a language that has none."""
    if language not in glossary_languages():
        return Glossary({}, ())
    translations = tomllib.loads((FOLDER / f"{language}.toml").read_text("utf-8"))
    return Glossary(translations, plain_words(RULES["endings"][language]))
