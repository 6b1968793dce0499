"""A note as an encoder's tokens, in chunks, and the way back from tokens to whole words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor

from icdesk.db.charts.annotations import Span

# A combining accent belongs to the letter before it.
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")


@dataclass(frozen=True)
class SpecialTokens:
    start: int
    end: int
    padding: int
    mask: int


@dataclass(frozen=True)
class Chunks:
    ids: Tensor
    """A row for each chunk."""
    is_filled: Tensor
    is_text: Tensor
    """False for special tokens as well as for padding."""

    def groups(self, size: int) -> Iterator["Chunks"]:
        parts = (torch.split(rows, size) for rows in (self.ids, self.is_filled, self.is_text))
        return (Chunks(*group) for group in zip(*parts, strict=True))


@dataclass(frozen=True)
class Tokens:
    chunks: Chunks
    spans: list[Span]


class Chunker:
    def __init__(
        self, vocabulary: str, markers: SpecialTokens, size: int, device: torch.device
    ) -> None:
        self._markers, self._size, self._device = markers, size, device
        self._tokenizer = Tokenizer.from_str(vocabulary)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # "[MASK]" in a note is text.
        self._tokenizer.encode_special_tokens = True

    def tokens(self, text: str, limit: int | None = None) -> Tokens:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        # Text of which the tokenizer keeps nothing still needs one token to attend to.
        ids = encoding.ids[:limit] or [self._markers.mask]
        room = min(self._size - 2, len(ids))
        bodies = [ids[start : start + room] for start in range(0, len(ids), room)]
        start, end, padding = self._markers.start, self._markers.end, self._markers.padding
        rows = [[start, *body, end, *[padding] * (room - len(body))] for body in bodies]
        lengths = torch.tensor([[len(body)] for body in bodies], device=self._device)
        places = torch.arange(room + 2, device=self._device)
        is_text = (places > 0) & (places <= lengths)
        chunks = Chunks(torch.tensor(rows, device=self._device), places < lengths + 2, is_text)
        return Tokens(chunks, encoding.offsets[:limit] or [(0, 0)])


def words(text: str) -> list[Span]:
    return [found.span() for found in _WORD.finditer(text)]


def overlapping(units: Sequence[Span], spans: Sequence[Span]) -> list[range]:
    """For each span, the places of the units that overlap it. The units are in order."""
    begins, ends = [begin for begin, _ in units], [end for _, end in units]
    return [range(bisect_right(ends, begin), bisect_left(begins, end)) for begin, end in spans]


def marked(units: Sequence[Span], spans: Sequence[Span]) -> list[bool]:
    """For each unit, a word or a token, whether one of the spans overlaps it."""
    inside = {place for places in overlapping(units, spans) for place in places}
    return [place in inside for place in range(len(units))]
