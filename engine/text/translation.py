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

from icdesk.engine.text.cognates import english_cognates
from icdesk.engine.text.glossary import FOLDER, RULES, RULES_FILE, glossary, plain
from icdesk.engine.text.languages import ENGLISH
from icdesk.engine.text.normalise import WORD, base_language
from icdesk.engine.text.word_vectors import shipped
from icdesk.engine.text.words import respelled

_CLAUSE = re.compile(r"[^,;()\[\]]+")
_LETTERED = re.compile(RULES["lettered"])
_NEGATED_WORD = re.compile(r"\bnot (?!elsewhere)(\w+)")
_LATIN_GREEK_OR_CYRILLIC = re.compile(r"[a-z\u0370-\u052f]+")
# The English vocabulary has a few uses of many Latin and foreign words.
_COMMON_WORD_COUNT = 20
# A cognate this like is trusted above any split of the word.
_CLOSE_LIKENESS = 0.93
_SHORTEST_PART, _SHORTEST_COGNATE_PART, _LONGEST_WORD = 3, 5, 50
_WORDS_REMEMBERED = 100_000


def to_english(text: str, language: str) -> str:
    """The English for each word or phrase of a text. A word that is not known stays as it is."""
    language = base_language(language)
    if language == ENGLISH:
        return text
    language = RULES["read_as"].get(language, language)
    text = unicodedata.normalize("NFC", html.unescape(text))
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
        pieces += [clause[end : found[first].start()].replace("'", " "), english]
        end = found[last].end()
    return _NEGATED_WORD.sub(_with_negative_prefix, "".join(pieces) + clause[end:])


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
    if _english_count(word) >= _COMMON_WORD_COUNT:
        return None
    if english := entries.inflected(word):
        return english
    cognate = english_cognates().nearest(word)
    is_close = cognate is not None and cognate.likeness >= _CLOSE_LIKENESS
    is_compound = language in RULES["compounding"] and not is_close and not _english_count(word)
    if is_compound and (parts := _compound_parts(word, language)):
        return " ".join(parts)
    return cognate.english if cognate else None


@lru_cache(_WORDS_REMEMBERED)
def _compound_parts(word: str, language: str) -> tuple[str, ...]:
    """The English of the fewest known words that make up a word, or none if no words do."""
    if whole := _part_in_english(word, language):
        return (whole,)
    splits = [
        (first, *rest)
        for cut in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1)
        if (first := _part_in_english(word[:cut], language))
        and (rest := _compound_parts(word[cut:], language))
    ]
    return min(splits, key=len, default=())


@lru_cache(_WORDS_REMEMBERED)
def _part_in_english(part: str, language: str) -> str | None:
    if english := glossary(language).inflected(part):
        return english
    if len(part) < _SHORTEST_COGNATE_PART:
        return None
    cognate = english_cognates().nearest(part)
    return cognate.english if cognate and cognate.likeness >= _CLOSE_LIKENESS else None
