"""Putting titles and terms into English words, which are all that the word model knows."""

from dataclasses import replace

from icdesk.db.codesets.codes import ENGLISH, Classification
from icdesk.engine.crosswalks.propose.problem import Problem, language_of
from icdesk.engine.text.translation import to_english


def in_english(problem: Problem) -> tuple[Problem, dict[str, str]]:
    """The problem with English names, and the original of each name that was translated.

    Translated titles go the same way as the source's, so a word that the glossary lacks still
    matches. Terms in a language that neither side uses are left out.
    """
    sides = (problem.source, problem.target)
    languages = {ENGLISH, *(language_of(side.classification.language) for side in sides)}
    originals: dict[str, str] = {}
    source, target = (
        replace(side, classification=_translated(side.classification, languages, originals))
        for side in sides
    )
    return Problem(source, target), originals


def _translated(
    content: Classification, languages: set[str], originals: dict[str, str]
) -> Classification:
    def english(text: str, language: str) -> str:
        translation = to_english(text, language) or text
        originals.setdefault(translation, text)
        return translation

    codes, own = content.codes, language_of(content.language)
    if own != ENGLISH:
        # A heading that has no title holds its code in that place.
        codes = tuple(
            code if code.title == code.value else replace(code, title=english(code.title, own))
            for code in codes
        )
    terms = []
    for term in content.terms:
        language = language_of(term.language, default=own)
        if language == ENGLISH:
            terms.append(term)
        elif language in languages:
            terms.append(replace(term, text=english(term.text, language)))
    return replace(content, codes=codes, terms=tuple(terms))
