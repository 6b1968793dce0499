"""Putting titles and terms into English words, which are all that the word model knows."""

from dataclasses import replace

from icdesk.db.codesets.codes import ENGLISH
from icdesk.engine.crosswalks.propose.problem import Problem, Side, language_of
from icdesk.engine.text.translation import to_english

Originals = dict[tuple[str, str], str]
"""By code and translation, the title or term as it was written."""


def in_english(side: Side, problem: Problem) -> tuple[Side, Originals]:
    """One side of the problem, with English names.

    Translated titles go the same way as the source's, so a word that the glossary lacks still
    matches. Terms in a language that neither side uses are left out.
    """
    content, originals = side.classification, Originals()
    languages = {language_of(s.classification.language) for s in (problem.source, problem.target)}

    def english(code: str, text: str, language: str) -> str:
        translation = to_english(text, language) or text
        originals.setdefault((code, translation), text)
        return translation

    codes, own = content.codes, language_of(content.language)
    if own != ENGLISH:
        # A heading that has no title holds its code in that place.
        codes = tuple(
            code
            if code.title == code.value
            else replace(code, title=english(code.value, code.title, own))
            for code in codes
        )
    terms = []
    for term in content.terms:
        language = language_of(term.language, default=own)
        if language == ENGLISH:
            terms.append(term)
        elif language in languages:
            terms.append(replace(term, text=english(term.code, term.text, language)))
    translated = replace(content, codes=codes, terms=tuple(terms))
    return replace(side, classification=translated), originals
