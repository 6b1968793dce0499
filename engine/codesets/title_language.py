"""Recording the language of a code set's titles, as it is imported or later."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from icdesk.db import code_set_log
from icdesk.db.codesets import amendments, code_sets
from icdesk.db.codesets.codes import ENGLISH, UNKNOWN_LANGUAGE, Classification, Code, CodeSet
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.text.language_names import language_name
from icdesk.engine.text.languages import likely_language, looks_english

# Fewer titles may well all be words that two languages share.
_FEWEST_TITLES_TO_CONTRADICT = 4


def add_with_language(
    store: Store, name: str, content: Classification, stated: str | None, user: str
) -> tuple[CodeSet, list[str]]:
    """Store an imported code set, and return it with any warning about its language.

    The language is the stated one, else the one that is stored or that the files give, else English
    if the titles look so. Any other language is only ever suggested.
    """
    titles = titles_of(content.codes)
    language = stated or content.language
    if earlier := code_sets.find_set(store, name):
        # Terms that were added since must not make the same files count as other content.
        content = replace(content, terms=(*content.terms, *amendments.added_terms(store, earlier)))
        if not stated and earlier.language != UNKNOWN_LANGUAGE:
            language = earlier.language
    if language == UNKNOWN_LANGUAGE and likely_language(titles) == ENGLISH:
        language = ENGLISH
    code_set = catalog.add(store, name, replace(content, language=language))
    _store_language(store, code_set, language, user)
    is_doubtful = stated or language == UNKNOWN_LANGUAGE
    warnings = _warnings(name, titles, language) if is_doubtful else []
    return replace(code_set, language=language), warnings


def set_language(store: Store, code_set: CodeSet, language: str, user: str) -> list[str]:
    """Returns a warning if the titles do not look so."""
    _store_language(store, code_set, language, user)
    return _warnings(code_set.name, titles_of(code_sets.each_code(store, code_set)), language)


def titles_of(codes: Iterable[Code]) -> list[str]:
    """A heading that its file does not name has its code for a title, which is no language."""
    return [code.title for code in codes if code.title != code.value]


def contradicting_language(titles: Sequence[str], stated: str) -> str | None:
    """The likely language, if just one of it and the stated one is English.

    Close relatives, such as Spanish and Catalan, are confused too easily to contradict the user.
    """
    likely = likely_language(titles) if len(titles) >= _FEWEST_TITLES_TO_CONTRADICT else None
    return likely if likely and (likely == ENGLISH) != (stated == ENGLISH) else None


def _store_language(store: Store, code_set: CodeSet, language: str, user: str) -> None:
    if language != code_set.language:
        with store.writing():
            detail = {"from": code_set.language, "to": language}
            code_set_log.record(store, code_set, user, code_set_log.SET_LANGUAGE, **detail)
            amendments.set_language(store, code_set, language)


def _warnings(name: str, titles: Sequence[str], language: str) -> list[str]:
    command = f"icdesk codes set-language {shlex.quote(name)}"
    if language == UNKNOWN_LANGUAGE:
        if looks_english(titles):
            return []
        likely = likely_language(titles)
        seems = f", but {language_name(likely)}" if likely else ""
        return [
            f"The titles of {name} do not look English{seems}. They map better once their "
            f"language is recorded: run `{command} {likely or 'LANGUAGE'}`, or import with "
            "--language."
        ]
    if likely := contradicting_language(titles, language):
        return [
            f"The titles of {name} look {language_name(likely)}, not {language_name(language)}. "
            f"If they are, run `{command} {likely}`."
        ]
    return []
