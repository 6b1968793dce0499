"""The five match types of evidence against gold, over ranges of tokens or of characters."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from enum import StrEnum

from icdesk.db.charts.annotations import Evidence, Span
from icdesk.engine.text.normalise import WORD

TOKENIZER = "runs of letters and digits"
CHARACTERS_A_TOKEN = 6


class Match(StrEnum):
    EMPTY = "empty"
    EXACT = "exact"
    PROXIMATE = "proximate"
    PARTIAL = "partial"
    NO_MATCH = "no match"


def match_type(predicted: Sequence[Span], gold: Sequence[Span], window: int) -> Match:
    tested = merged(predicted)
    if not tested:
        return Match.EMPTY
    if not overlap(tested, gold):
        return Match.NO_MATCH
    if tested == merged(gold):
        return Match.EXACT
    near = [(begin - window, end + window) for begin, end in gold]
    if all(_touches(sequence, tested) for sequence in gold) and overlap(tested, near) == size(
        tested
    ):
        return Match.PROXIMATE
    return Match.PARTIAL


def merged(ranges: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for begin, end in sorted(ranges):
        if joined and begin <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((begin, end))
    return joined


def size(ranges: Iterable[Span]) -> int:
    return sum(end - begin for begin, end in merged(ranges))


def overlap(one: Sequence[Span], other: Sequence[Span]) -> int:
    return size(one) + size(other) - size([*one, *other])


def _touches(sequence: Span, disjoint: Sequence[Span]) -> bool:
    index = bisect_right(disjoint, sequence[0], key=lambda span: span[1])
    return index < len(disjoint) and disjoint[index][0] < sequence[1]


def characters(evidence: Iterable[Evidence]) -> list[Span]:
    return [(begin, end) for piece in evidence for begin, end in piece.spans if begin < end]


class EvidenceUnits:
    """Measures a note's evidence in tokens, or in characters where the note has no text."""

    def __init__(self, text: str | None) -> None:
        self._has_text = text is not None
        words = list(WORD.finditer(text or ""))
        self._begins = [word.start() for word in words]
        self._ends = [word.end() for word in words]

    def ranges(self, evidence: Iterable[Evidence]) -> list[Span]:
        """A span that cuts a word counts the whole word."""
        spans = characters(evidence)
        if not self._has_text:
            return spans
        tokens = ((bisect_right(self._ends, b), bisect_left(self._begins, e)) for b, e in spans)
        return [(first, last) for first, last in tokens if first < last]

    def window(self, tokens: int) -> int:
        return tokens if self._has_text else tokens * CHARACTERS_A_TOKEN
