"""Which language a list of titles is in, judged by its words."""

import html
from collections.abc import Sequence

from icdesk.engine.text.glossary import RULES, glossary, glossary_languages, plain_words
from icdesk.engine.text.word_vectors import shipped
from icdesk.engine.text.words import respelled

ENGLISH = "en"

_FEWEST_TITLES = 4
_TITLES_SAMPLED = 1000
# A shorter word in Latin letters may be an abbreviation, which no vocabulary holds.
_SHORTEST_TELLING_WORD = 6
# An English list with many typing errors has under a fifth of its words outside the vocabulary.
# French, the nearest language, has two thirds.
_UNKNOWN_SHARE_OF_ENGLISH_LIST, _UNKNOWN_SHARE_OF_FOREIGN_LIST = 0.25, 0.4
# So that a few odd words cannot make a short list foreign.
_UNKNOWN_WORDS_ALLOWED = 2
# A language that has no glossary still shares a few words with one that has.
_GLOSSARY_SHARE_OF_ITS_LANGUAGE = 0.12
_SHORTEST_COMPOUND_PART, _LONGEST_COMPOUND_PART = 5, 20


def looks_english(titles: Sequence[str]) -> bool:
    """False only where there are enough words to tell, and many of them are not English."""
    telling = _telling_words(titles)
    most_unknown = _UNKNOWN_SHARE_OF_FOREIGN_LIST * len(telling) + _UNKNOWN_WORDS_ALLOWED
    return len(titles) < _FEWEST_TITLES or _unknown_count(telling) < most_unknown


def likely_language(titles: Sequence[str]) -> str | None:
    """English or the language of a glossary. None for another, or for too few words to tell."""
    if looks_english(titles):
        telling = _telling_words(titles)
        is_english = _unknown_count(telling) < _UNKNOWN_SHARE_OF_ENGLISH_LIST * len(telling)
        return ENGLISH if is_english else None
    words = _sampled_words(titles)
    found = {
        language: [word for word in words if _is_in_glossary(word, language)]
        for language in glossary_languages()
    }
    likeliest = max(found, key=lambda language: len(found[language]))
    is_clear = len(found[likeliest]) >= _GLOSSARY_SHARE_OF_ITS_LANGUAGE * len(words)
    return likeliest if is_clear else None


def _is_in_glossary(word: str, language: str) -> bool:
    """Whether the word is an entry or, where words are joined, begins or ends with one."""
    entries = glossary(language).words
    if word in entries or language not in RULES["compounding"]:
        return word in entries
    lengths = range(_SHORTEST_COMPOUND_PART, min(len(word), _LONGEST_COMPOUND_PART))
    return any(word[:length] in entries or word[-length:] in entries for length in lengths)


def _sampled_words(titles: Sequence[str]) -> list[str]:
    sample = titles[:: len(titles) // _TITLES_SAMPLED + 1]
    return [word for word in plain_words(html.unescape(" ".join(sample))) if word.isalpha()]


def _telling_words(titles: Sequence[str]) -> list[str]:
    return [
        word
        for word in _sampled_words(titles)
        if len(word) >= _SHORTEST_TELLING_WORD or not word.isascii()
    ]


def _unknown_count(words: Sequence[str]) -> int:
    return sum(respelled(word) not in shipped().counts for word in words)
