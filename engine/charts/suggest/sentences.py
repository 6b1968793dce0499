"""A note as sentences of words, each word with its concepts and its context."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from icdesk.db.charts.annotations import Span
from icdesk.engine.charts.language import Context, Language
from icdesk.engine.charts.suggest.context import CueMatcher
from icdesk.engine.charts.suggest.sections import Sections
from icdesk.engine.text.normalise import WORD

_SENTENCE_END = re.compile(r"[.!?](?=\s+[^a-z\s]|\s*\n|\s*$)|\n\s*\n|\n(?=[ \t]*[^a-z \t\r\n])")
_CLAUSE_BREAK = re.compile(r"[,;:()\[\]]| or ")


@dataclass(frozen=True, slots=True)
class Word:
    begin: int
    end: int
    concepts: tuple[str, ...]
    """One, or several for an abbreviation."""
    implied: tuple[str, ...]
    context: Context
    clause: int
    """Rises at each comma or the like, so that a phrase can be kept from crossing one."""

    def overlaps(self, span: Span) -> bool:
        return span[0] < self.end and self.begin < span[1]


Sentence = list[Word]
Bag = frozenset[str]
"""Concepts without their order."""


def bag_of(words: Iterable[Word]) -> Bag:
    return frozenset(concept for word in words for concept in word.concepts)


class SentenceReader:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._cues = CueMatcher(language)

    def sentences(self, text: str, sections: Sections) -> list[Sentence]:
        doc = self._cues.tokenize(text)
        token_starts = [token.idx for token in doc]
        sentence_ends = [found.end() for found in _SENTENCE_END.finditer(text)]
        sentence_of = [bisect_right(sentence_ends, start) for start in token_starts]
        by_section = [sections.context_at(start) for start in token_starts]
        contexts = self._cues.contexts(doc, sentence_of, by_section)
        clause_breaks = [found.start() for found in _CLAUSE_BREAK.finditer(text)]
        sentences: dict[int, Sentence] = {}
        for found in WORD.finditer(sections.body):
            stated, implied = self._language.stated_and_implied(found[0])
            if stated:
                token = bisect_right(token_starts, found.start()) - 1
                clause = bisect_right(clause_breaks, found.start())
                word = Word(found.start(), found.end(), stated, implied, contexts[token], clause)
                sentences.setdefault(sentence_of[token], []).append(word)
        return list(sentences.values())
