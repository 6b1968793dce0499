"""A language's rules, and the reduction of its words to concepts that can be compared."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import read_members
from icdesk.engine.files.text import decode

SHIPPED = Path(__file__).with_name("languages")
WORD = re.compile(r"[^\W_]+")

_MOST_WORDS_REMEMBERED = 300_000


class Language:
    def __init__(self, name: str, overrides: str | None = None) -> None:
        """A language with no file is still read, but word for word and with no cues."""
        self.name = base_name(name)
        path = next((path for path in self.files(overrides) if path.stem == self.name), None)
        try:
            self.rules: dict[str, Any] = (
                tomllib.loads(decode(read_members(path)[0])) if path else {}
            )
            self._read(self.rules)
        except (ValueError, KeyError, AttributeError, TypeError, re.error) as error:
            raise IcdeskError(
                f"{path} is not a language file ({error}). Compare it with those in {SHIPPED}."
            ) from error

    @staticmethod
    def files(overrides: str | None) -> list[Path]:
        """The user's own first."""
        own = sorted(Path(overrides).glob("*.toml")) if overrides else []
        if overrides and not own:
            raise IcdeskError(f"{overrides} holds no language file. Copy one there from {SHIPPED}.")
        return [*own, *sorted(SHIPPED.glob("*.toml"))]

    def concept(self, word: str) -> str:
        """For a folded word: the same string for its inflections, spellings and synonyms."""
        if word not in self._concepts:
            if len(self._concepts) > _MOST_WORDS_REMEMBERED:
                self._concepts.clear()
            self._concepts[word] = self._reduced(self._same.get(word, word))
        return self._concepts[word]

    def concepts(self, text: str) -> list[str]:
        return [self.concept(w) for w in WORD.findall(folded(text)) if w not in self.grammar]

    def read(self, written: str) -> list[tuple[str, bool]]:
        """What a word of a note says, each concept with whether it is only implied."""
        word = folded(written)
        if word in self._abbreviations and (written.isupper() or word not in self._capitals_only):
            return [(concept, False) for concept in self.concepts(self._abbreviations[word])]
        if word in self.grammar:
            return []
        implied = self._implies.get(self.concept(word), ())
        return [(self.concept(word), False), *((concept, True) for concept in implied)]

    def is_drug(self, written: str) -> bool:
        return len(written) > 5 and folded(written).endswith(self._drug_endings)

    def _read(self, rules: Mapping[str, Any]) -> None:
        self._concepts: dict[str, str] = {}
        self._spellings = [(re.compile(p), text) for p, text in rules.get("spellings", {}).items()]
        self._same: dict[str, str] = dict(rules.get("same", {}))
        self._abbreviations: dict[str, str] = dict(rules.get("abbreviations", {}))
        self.phrases: dict[str, str] = dict(rules.get("phrases", {}))
        self.grammar, self._unstemmed, self._capitals_only, endings = (
            frozenset(rules.get(key, "").split())
            for key in ("grammar", "unstemmed", "capitals_only", "drug_endings")
        )
        self._drug_endings = tuple(endings)
        self._implies = {
            self.concept(w): self.concepts(t) for w, t in rules.get("implies", {}).items()
        }
        self.vague = frozenset(self.concepts(rules.get("vague", "")))
        self.complaints = frozenset(self.concepts(rules.get("complaints", "")))
        self.modifiers = frozenset(self.concepts(rules.get("modifiers", "")))
        self.lasting = frozenset(self.concepts(rules.get("lasting", "")))

    def _reduced(self, word: str) -> str:
        if word in self._unstemmed:
            return word
        for pattern, replacement in self._spellings:
            word = pattern.sub(replacement, word)
        return word


def base_name(language: str) -> str:
    """Without its region: es-MX is read as es."""
    return re.split(r"[-_]", language.lower())[0]


def folded(text: str) -> str:
    """In lower case and without accents."""
    text = text.casefold()
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
