"""A note as sentences of words, each word with the context that it stands in.

The context follows the ConText algorithm: a cue reaches forward or back to the edge of its
sentence, or to a word such as "but".
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import spacy
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc
from spacy.util import filter_spans

from icdesk.engine.charts.suggest.language import WORD, Language, folded


class Context(StrEnum):
    """Where several apply, the first listed prevails."""

    NEGATED = "negated"
    FAMILY = "family"
    HYPOTHETICAL = "hypothetical"
    UNCERTAIN = "uncertain"
    MEDICATION = "medication"
    HISTORICAL = "historical"
    AFFIRMED = ""


PRECEDENCE = {context: rank for rank, context in enumerate(Context)}

_REACH = {"before": 35, "after": 6}
_SENTENCE_END = re.compile(r"[.!?](?=\s+[^a-z\s]|\s*\n|\s*$)|\n\s*\n|\n(?=[ \t]*[^a-z \t\r\n])")
_HEADING = re.compile(r"^[ \t]*([^\W\d][^\n:.]{1,40}?)[ \t]*(:|\r?$)", re.MULTILINE)
_PAUSE = re.compile(r"[,;:()\[\]]| or ")
_MOST_WORDS_IN_VOCABULARY = 200_000


@dataclass(frozen=True, slots=True)
class Word:
    begin: int
    end: int
    said: tuple[str, ...]
    """Its concepts: one, or several for an abbreviation."""
    implied: tuple[str, ...]
    context: Context
    clause: int
    """Rises at each comma or the like, so that a phrase can be kept from crossing one."""


Sentence = list[Word]


class SentenceReader:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._sections = {
            folded(title): Context.AFFIRMED if kind == "plain" else Context(kind)
            for kind, titles in language.rules.get("sections", {}).items()
            for title in titles
        }
        self._load()

    @property
    def has_cues(self) -> bool:
        return len(self._cues) > 0

    def sentences(self, text: str) -> list[Sentence]:
        # spaCy keeps every string that it has seen.
        if len(self._nlp.vocab) > _MOST_WORDS_IN_VOCABULARY:
            self._load()
        doc = self._nlp.tokenizer(text)
        ends = [found.end() for found in _SENTENCE_END.finditer(text)]
        starts = [token.idx for token in doc]
        numbers = [bisect_right(ends, start) for start in starts]
        contexts = self._contexts(doc, numbers, self._section_contexts(text, starts))
        pauses = [found.start() for found in _PAUSE.finditer(text)]
        sentences: dict[int, Sentence] = {}
        # "History of present illness" names no illness.
        body = _HEADING.sub(self._blanked, text)
        for found in WORD.finditer(body):
            if read := self.language.read(found[0]):
                token = bisect_right(starts, found.start()) - 1
                said = tuple(concept for concept, is_implied in read if not is_implied)
                implied = tuple(concept for concept, is_implied in read if is_implied)
                clause = bisect_right(pauses, found.start())
                word = Word(*found.span(), said, implied, contexts[token], clause)
                sentences.setdefault(numbers[token], []).append(word)
        return list(sentences.values())

    def _blanked(self, heading: re.Match[str]) -> str:
        return " " * len(heading[0]) if folded(heading[1]) in self._sections else heading[0]

    def _load(self) -> None:
        self._nlp = spacy.blank(self.language.name if self.language.name in ("en", "es") else "xx")
        self._cues = PhraseMatcher(self._nlp.vocab, attr="LOWER")
        for kind, entry in self.language.rules.get("cues", {}).items():
            for side, phrases in entry.items() if isinstance(entry, dict) else [("", entry)]:
                spellings = {form for p in phrases for form in (p, folded(p), p.upper())}
                self._cues.add(f"{kind} {side}", [self._nlp.tokenizer(p) for p in spellings])

    def _section_contexts(self, text: str, starts: list[int]) -> list[Context]:
        places, contexts = [0], [Context.AFFIRMED]
        for found in _HEADING.finditer(text):
            known = self._sections.get(folded(found[1]))
            is_alone = not text[found.end() : text.find("\n", found.end() - 1)].strip()
            # "Mother: diabetes" is a line within a section, and "LABS" starts another.
            if known is not None or (found[1].isupper() and len(found[1]) > 3 and is_alone):
                places.append(found.end())
                contexts.append(known or Context.AFFIRMED)
                if known and not is_alone:
                    places.append(_end_of_paragraph(text, found.end()))
                    contexts.append(Context.AFFIRMED)
        return [contexts[bisect_right(places, start) - 1] for start in starts]

    def _contexts(self, doc: Doc, sentence: list[int], contexts: list[Context]) -> list[Context]:
        matches = self._cues(doc, as_spans=True) if self.has_cues else []
        # "Fever: no" answers its label, but "Lungs: no wheezes" goes on.
        matches = [m for m in matches if m[0].text != ":" or not _goes_on(doc, m.end)]
        longest = {(span.start, span.end) for span in filter_spans(matches)}
        cues = [span for span in matches if (span.start, span.end) in longest]
        stops = {span.start for span in cues if span.label_ == "stops "}
        for cue in cues:
            kind, side = cue.label_.split(" ")
            if not side:
                continue
            for token in _reach(doc, cue.start, cue.end, side):
                if sentence[token] != sentence[cue.start] or token in stops:
                    break
                contexts[token] = min(contexts[token], Context(kind), key=PRECEDENCE.__getitem__)
        return contexts


def _goes_on(doc: Doc, token: int) -> bool:
    return token < len(doc) and doc[token].text[0].isalnum()


def _reach(doc: Doc, start: int, end: int, side: str) -> Iterator[int]:
    if side == "prefix":
        yield from range(end, min(end + 1 + doc[end : end + 1].text.startswith("-"), len(doc)))
        return
    if side == "before":
        yield from range(end, min(end + _REACH[side], len(doc)))
        return
    for token in range(start - 1, max(start - 1 - _REACH[side], -1), -1):
        if doc[token].text == ",":
            return
        yield token


def _end_of_paragraph(text: str, start: int) -> int:
    """A heading with text on its own line holds only until a blank line or another label."""
    found = re.compile(r"\n\s*\n|\n(?=[^\n:.]{1,40}:)").search(text, start)
    return found.start() if found else len(text)
