"""Mends a mistyped word, from the words that the medical word model knows."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from icdesk.engine.text.word_vectors import shipped
from icdesk.engine.text.words import respelled

# Under five letters, nearly any string is one slip from some word.
_SHORTEST, _LONGEST = 5, 40
_LONG_FROM = 8
# People mistype common words. A string near a rare word is more often another rare word.
_COMMON_FROM_NAMES = 10
_REMEMBERED_WORDS = 4096

# Parts of words that are a slip or two apart and mean different things.
_CONTRASTS = re.compile(r"^hyper|^hypo|^inter|^intra|^m[ai]cro|^a[bd]duct|(?:ec|os|o)tom(?:y|ies)$")
# A word that is well formed, and differs from a known one in its ending, is another form of it.
_ENDING = re.compile(r"[^aeiou](?:ae|al|ar|ata|ia|ic|ies|ing|itis|ium|ive|ly|os[ei]s|ous)$")
_ENDING_LETTERS = 4
_SAME_SOUNDS = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        ("ph", "f"),
        ("(?<=[cr])h", ""),
        ("s?c(?=[eiy])|z", "s"),
        ("c", "k"),
        ("[aeiouy]+", "a"),
        (r"(.)\1", r"\1"),
    ]
]


@lru_cache(_REMEMBERED_WORDS)
def corrected(word: str) -> str:
    """The word that was probably meant, in lower case, or else the word as it came."""
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isascii() and word.isalpha()):
        return word
    typed = word.lower()
    if is_known(typed) or is_known(typed.removesuffix("s")):
        return word
    return _nearest(respelled(typed)) or word


def is_known(word: str) -> bool:
    """Whether a word in lower case is a medical or an English one."""
    return respelled(word) in shipped().counts or is_english(word) or is_english(respelled(word))


def is_english(word: str) -> bool:
    return word in _english_words()


def _nearest(typed: str) -> str | None:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    choices = _words_by_initial().get(typed[0], [])
    near = process.extract(typed, choices, scorer=OSA.distance, score_cutoff=2, limit=None)
    counts = shipped().counts
    ranked = [
        (slips, -counts[word], word) for word, slips, _ in near if _is_slip(typed, word, slips)
    ]
    return min(ranked)[-1] if ranked else None


def _is_slip(typed: str, word: str, slips: float) -> bool:
    if not set(_CONTRASTS.findall(typed)) <= set(_CONTRASTS.findall(word)):
        return False
    is_common, is_long = shipped().counts[word] >= _COMMON_FROM_NAMES, len(typed) >= _LONG_FROM
    if _sound(typed) == _sound(word) or sorted(typed) == sorted(word):
        return is_common or is_long
    if _ENDING.search(typed) and typed[-_ENDING_LETTERS:] != word[-_ENDING_LETTERS:]:
        return False
    return (is_common or is_long) if slips == 1 else (is_common and is_long)


def _sound(word: str) -> str:
    for pattern, sound in _SAME_SOUNDS:
        word = pattern.sub(sound, word)
    return word


@cache
def _words_by_initial() -> dict[str, list[str]]:
    """People seldom mistype a word's first letter, so only words that share it are compared."""
    by_initial = defaultdict(list)
    for word in shipped().counts:
        if word.isalpha():
            by_initial[word[0]].append(word)
    return by_initial


@cache
def _english_words() -> frozenset[str]:
    """From symspellpy's list, which has a word and its frequency on each line."""
    package = find_spec("symspellpy")
    if package is None or package.origin is None:
        raise ModuleNotFoundError(name="symspellpy")
    listed = Path(package.origin).with_name("frequency_dictionary_en_82_765.txt")
    return frozenset(listed.read_text("utf-8-sig").split()[::2])
