"""The tags and names of languages, from Unicode's locale data."""

from collections.abc import Iterator

from babel import Locale, localedata
from babel.core import get_global

from icdesk.db.errors import IcdeskError
from icdesk.engine.text.normalise import base_language, folded

# Unknown, several, and none.
_NO_LANGUAGE = frozenset(["und", "mul", "zxx"])
# A language may be named in any of these, and in itself.
_NAMING_LANGUAGES = ("en", "es", "fr", "de", "pt", "it", "nl")


def language_tag(typed: str) -> str:
    """The stored tag of a language typed as es, ES-mx, spa, Spanish or español."""
    wanted = folded(base_language(typed.partition("(")[0]).strip())
    tag = base_language(get_global("language_aliases").get(wanted, wanted))
    if tag not in Locale("en").languages:
        tag = next((base_language(tag) for tag, name in _names() if folded(name) == wanted), "")
    if not tag or tag in _NO_LANGUAGE:
        raise IcdeskError(
            f"{typed[:40]!r} is not a language that icdesk knows. "
            "Give its tag, such as es or pt-BR, or its name, such as Spanish."
        )
    return tag


def language_name(tag: str) -> str:
    """In English."""
    return str(Locale("en").languages.get(tag, tag))


def own_name(tag: str) -> str:
    """What a language calls itself, or else its English name."""
    return (localedata.exists(tag) and Locale(tag).language_name) or language_name(tag)


def _names() -> Iterator[tuple[str, str]]:
    """Tags with their names, those that are quickest to load first."""
    for naming in _NAMING_LANGUAGES:
        yield from Locale(naming).languages.items()
    for tag in map(str, Locale("en").languages):
        if len(tag) == 2:
            yield tag, own_name(tag)
