"""Which language a list of titles is in, judged by its words."""

import html
from collections.abc import Sequence

from icdesk.engine.text.glossary import glossary, glossary_languages, plain_words
from icdesk.engine.text.word_vectors import shipped
from icdesk.engine.text.words import respelled

ENGLISH = "en"

_FEWEST_TITLES = 4
_FEWEST_WORDS = 6
_TITLES_SAMPLED = 1000
# A shorter word in Latin letters may be an abbreviation, which no vocabulary holds.
_SHORTEST_TELLING_WORD = 6
# English lists have under a tenth of such words. French, the nearest to English, has over half.
_UNKNOWN_SHARE_OF_FOREIGN_LIST = 0.4
# A language that has no glossary still shares a few words with one that has.
_GLOSSARY_SHARE_OF_ITS_LANGUAGE = 0.12


def looks_english(titles: Sequence[str]) -> bool:
    """False only where there are enough words to tell, and many of them are not English."""
    telling = _telling_words(titles)
    return len(titles) < _FEWEST_TITLES or len(telling) < _FEWEST_WORDS or _are_english(telling)


def likely_language(titles: Sequence[str]) -> str | None:
    """English or the language of a glossary. None for another, or for too few words to tell."""
    if looks_english(titles):
        telling = _telling_words(titles)
        return ENGLISH if telling and _are_english(telling) else None
    words = _sampled_words(titles)
    found = {
        language: [word for word in words if word in glossary(language).words]
        for language in glossary_languages()
    }
    likeliest = max(found, key=lambda language: len(found[language]))
    is_clear = len(found[likeliest]) >= _GLOSSARY_SHARE_OF_ITS_LANGUAGE * len(words)
    return likeliest if is_clear else None


def _sampled_words(titles: Sequence[str]) -> list[str]:
    sample = titles[:: len(titles) // _TITLES_SAMPLED + 1]
    return [word for word in plain_words(html.unescape(" ".join(sample))) if word.isalpha()]


def _telling_words(titles: Sequence[str]) -> list[str]:
    return [
        word
        for word in _sampled_words(titles)
        if len(word) >= _SHORTEST_TELLING_WORD or not word.isascii()
    ]


def _are_english(words: Sequence[str]) -> bool:
    unknown = sum(respelled(word) not in shipped().counts for word in words)
    return unknown < _UNKNOWN_SHARE_OF_FOREIGN_LIST * len(words)
