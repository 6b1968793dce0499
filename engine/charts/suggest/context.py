"""Which tokens are negated, uncertain, past or about somebody else.

This is the ConText algorithm: a cue reaches forward or back to the edge of its sentence, or to a
word such as "but".
"""

from collections.abc import Iterator, Sequence

import spacy
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from icdesk.engine.charts.language import PRECEDENCE, Context, CuePosition, Language
from icdesk.engine.text.normalise import folded

_TOKENS_REACHED_FORWARD = 35
_TOKENS_REACHED_BACK = 6
_MOST_WORDS_IN_VOCABULARY = 200_000


class CueMatcher:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._cue_lists = {f"{cues.kind} {cues.position}": cues for cues in language.cues}
        self._load()

    def tokenize(self, text: str) -> Doc:
        # spaCy keeps every string that it has seen.
        if len(self._nlp.vocab) > _MOST_WORDS_IN_VOCABULARY:
            self._load()
        # spaCy remembers how it split a word only until the text's first special case, such as
        # "don't". Shown each new word alone, it remembers them all.
        for word in set(text.split()) - self._words_shown:
            self._nlp.tokenizer(word)
            self._words_shown.add(word)
        return self._nlp.tokenizer(text)

    def contexts(
        self, doc: Doc, sentence_of: Sequence[int], by_section: Sequence[Context]
    ) -> list[Context]:
        """Each token's context, given the number of its sentence and its section's context."""
        contexts = list(by_section)
        found = [(span, self._cue_lists[span.label_]) for span in self._find_cues(doc)]
        stops = {span.start for span, cues in found if cues.kind == "stops"}
        for span, cues in found:
            if cues.position is None:
                continue
            for token in _scope(span, cues.position):
                if sentence_of[token] != sentence_of[span.start] or token in stops:
                    break
                both = contexts[token], Context(cues.kind)
                contexts[token] = min(both, key=PRECEDENCE.__getitem__)
        return contexts

    def _load(self) -> None:
        name = self._language.name
        self._nlp = spacy.blank(name if name in ("en", "es") else "xx")
        self._nlp.tokenizer.max_cache_size = _MOST_WORDS_IN_VOCABULARY
        self._words_shown: set[str] = set()
        self._matcher = PhraseMatcher(self._nlp.vocab, attr="LOWER")
        for label, cues in self._cue_lists.items():
            spellings = {form for cue in cues.phrases for form in (cue, folded(cue), cue.upper())}
            self._matcher.add(label, [self._nlp.tokenizer(form) for form in spellings])

    def _find_cues(self, doc: Doc) -> list[Span]:
        """Of cues that overlap, only the longest."""
        matches = self._matcher(doc, as_spans=True) if self._cue_lists else []
        # "Fever: no" answers its label, but "Lungs: no wheezes" goes on.
        matches = [m for m in matches if m[0].text != ":" or not _is_word(doc, m.end)]
        longest = {(span.start, span.end) for span in filter_spans(matches)}
        return [span for span in matches if (span.start, span.end) in longest]


def _is_word(doc: Doc, token: int) -> bool:
    return token < len(doc) and doc[token].text[0].isalnum()


def _scope(cue: Span, position: CuePosition) -> Iterator[int]:
    """The tokens that a cue may govern, the nearest first."""
    doc = cue.doc
    if position is CuePosition.AFTER:
        for token in reversed(range(max(cue.start - _TOKENS_REACHED_BACK, 0), cue.start)):
            if doc[token].text == ",":
                return
            yield token
        return
    reach = _TOKENS_REACHED_FORWARD
    if position is CuePosition.PREFIX:
        has_hyphen = doc[cue.end : cue.end + 1].text.startswith("-")
        reach = 2 if has_hyphen else 1
    yield from range(cue.end, min(cue.end + reach, len(doc)))
