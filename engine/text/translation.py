"""A diagnosis in another European language as English words, in the order of the original.

Each word is looked up in its language's glossary, matched to an English word of like spelling,
or split into words that can be. The result is for matching with English titles, not for reading.
"""

import hashlib
import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from icdesk.engine.text.cognates import Cognate, english_cognates
from icdesk.engine.text.glossary import FOLDER, RULES, RULES_FILE, glossary, plain
from icdesk.engine.text.languages import ENGLISH
from icdesk.engine.text.normalise import WORD, base_language
from icdesk.engine.text.word_vectors import shipped
from icdesk.engine.text.words import CONVENTIONS, respelled

_CLAUSE = re.compile(r"[^,;()\[\]]+")
_ELISION = re.compile(r"(?<=\w)['`\u00b4\u2019](?=\w\w)")
_LETTERED = re.compile(RULES["lettered"])
_NEGATED_WORD = re.compile(r"\bnot[ -](?!elsewhere)(\w+)")
_PARTS = "|".join(sorted(RULES["inflammations"], key=len, reverse=True))
_INFLAMED_PART = re.compile(rf"\b({_PARTS}) inflammation|inflammation (?:of |the )*({_PARTS})\b")
_LATIN_GREEK_OR_CYRILLIC = re.compile(r"[a-z\u0370-\u052f]+")
# The English vocabulary has a few uses of many Latin and foreign words.
_COMMON_WORD_COUNT = 20
# A cognate this like is trusted above any split of the word.
_CLOSE_LIKENESS = 0.93
_SHORTEST_PART, _SHORTEST_COGNATE_PART, _SHORTEST_HEAD = 3, 5, 6
_LONGEST_WORD = 50
_ENTRY_COST, _INFLECTED_COST, _COGNATE_COST = 1.0, 1.2, 1.4
_WORDS_REMEMBERED = 100_000


class _Split(NamedTuple):
    """A compound word, or some of it, read as English words."""

    cost: float
    english: str


def to_english(text: str, language: str) -> str:
    """The English for each word or phrase of a text. A word that is not known stays as it is."""
    language = base_language(language)
    if language == ENGLISH:
        return text
    language = RULES["read_as"].get(language, language)
    text = _ELISION.sub(" ", unicodedata.normalize("NFC", html.unescape(text)))
    return _CLAUSE.sub(lambda clause: _clause_in_english(clause[0], language), text)


@cache
def fingerprint() -> str:
    """Changes with any of the data that `to_english` reads."""
    digest = hashlib.sha256(shipped().fingerprint.encode())
    for path in [RULES_FILE, *sorted(FOLDER.glob("*.toml"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _clause_in_english(clause: str, language: str) -> str:
    found = list(WORD.finditer(clause))
    pieces, end = [], 0
    for first, last, english in _translated_spans([plain(word[0]) for word in found], language):
        pieces += [clause[end : found[first].start()], english]
        end = found[last].end()
    translated = _INFLAMED_PART.sub(_inflammation_name, "".join(pieces) + clause[end:])
    return _NEGATED_WORD.sub(_with_negative_prefix, translated)


def _translated_spans(words: Sequence[str], language: str) -> Iterator[tuple[int, int, str]]:
    """The first and last place of each word or phrase that has English, with that English."""
    place = 0
    while place < len(words):
        phrase = glossary(language).phrase_at(words, place)
        length, english = phrase or (1, _word_in_english(words[place], language))
        if english and not _is_letter_name(words, place):
            yield place, place + length - 1, english
            place += length
        else:
            place += 1


def _is_letter_name(words: Sequence[str], place: int) -> bool:
    """Whether a word is a letter as in "hepatitis E", where Italian would read "and"."""
    follows_lettered = place > 0 and bool(_LETTERED.fullmatch(words[place - 1]))
    return len(words[place]) == 1 and (follows_lettered or place == len(words) - 1)


def _inflammation_name(inflamed: re.Match[str]) -> str:
    return str(RULES["inflammations"][inflamed[1] or inflamed[2]])


def _with_negative_prefix(negated: re.Match[str]) -> str:
    """English has "nontraumatic" for "no traumático", and its "not" would deny the whole clause."""
    word = negated[1]
    joined = max(f"non{word}", f"un{word}", key=_english_count)
    return joined if _english_count(joined) else f"non {word}"


def _english_count(word: str) -> int:
    return shipped().counts.get(respelled(word), 0)


@lru_cache(_WORDS_REMEMBERED)
def _word_in_english(word: str, language: str) -> str | None:
    entries = glossary(language)
    if word in entries.words:
        return entries.words[word]
    if len(word) > _LONGEST_WORD or not _LATIN_GREEK_OR_CYRILLIC.fullmatch(word):
        return None
    if _english_count(word) >= _COMMON_WORD_COUNT or word in CONVENTIONS["grammar"]:
        return word
    if english := entries.inflected(word):
        return english
    cognate = _cognate(word, language)
    is_close = cognate is not None and cognate.likeness >= _CLOSE_LIKENESS
    is_compound = language in RULES["compounding"] and not is_close and not _english_count(word)
    if is_compound and (split := _cheapest_split(word, language)):
        return split.english
    if cognate:
        return cognate.english
    return _with_known_head(word, language) if is_compound else None


def _cognate(word: str, language: str) -> Cognate | None:
    """Of the word as it stands or, if that has no close one, of the word without its ending."""
    found = []
    for form in glossary(language).uninflected(word):
        if cognate := english_cognates().nearest(form):
            if cognate.likeness >= _CLOSE_LIKENESS:
                return cognate
            found.append(cognate)
    return max(found, key=lambda cognate: cognate.likeness, default=None)


def _with_known_head(word: str, language: str) -> str | None:
    """A compound whose last part alone is known. That part says what kind of thing it names."""
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_HEAD + 1):
        if head := glossary(language).inflected(word[cut:]):
            return f"{word[:cut]} {head}"
    return None


@lru_cache(_WORDS_REMEMBERED)
def _cheapest_split(word: str, language: str) -> _Split | None:
    """The word as the fewest and surest known words, if any make it up."""
    if whole := _as_one_part(word, language):
        return whole
    splits = [
        _Split(first.cost + rest.cost, f"{first.english} {rest.english}")
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
        if (first := _as_one_part(word[:cut], language))
        and (rest := _cheapest_split(word[cut:], language))
    ]
    return min(splits, default=None)


@lru_cache(_WORDS_REMEMBERED)
def _as_one_part(part: str, language: str) -> _Split | None:
    entries = glossary(language)
    if english := entries.inflected(part):
        return _Split(_ENTRY_COST if part in entries.words else _INFLECTED_COST, english)
    cognate = _cognate(part, language) if len(part) >= _SHORTEST_COGNATE_PART else None
    if cognate and cognate.likeness >= _CLOSE_LIKENESS:
        return _Split(_COGNATE_COST, cognate.english)
    return None
