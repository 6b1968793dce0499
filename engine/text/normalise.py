"""The one way in which text is split into words and folded, so that words can be compared."""

import re
import unicodedata

WORD = re.compile(r"[^\W_]+")
"""A run of letters and digits, in any script."""


def folded(text: str) -> str:
    """In lower case and without accents."""
    text = text.casefold()
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def folded_words(text: str) -> list[str]:
    return WORD.findall(folded(text))


def base_language(tag: str) -> str:
    """A language tag without its region: es-MX is read as es."""
    return re.split(r"[-_]", tag.lower())[0]
