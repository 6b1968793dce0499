"""The medical word model: a vector for each word and for each run of its letters.

A word is the sum of its own vector and those of its runs, so a misspelt or unknown word still lands
near its like. A text is the sum of its words. It needs numpy alone, so a key press can use it.
`tests/benchmarks/train_word_vectors.py` builds the shipped file.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from icdesk.engine.text.words import NEGATED, OPTIONAL, respelled, words

Vectors = NDArray[np.float32]

SHIPPED = Path(__file__).with_name("word_vectors.npz")

NEGATION_MARK = "-"
"""Begins a word that follows "without". It is a token of its own, with no runs."""

_RUN_LENGTHS = (3, 4, 5)
_RUN_MARK = "#"
# A word in a title's brackets often names the thing, and one in an index entry's may be left out.
_OPTIONAL_WEIGHT, _OPTIONAL_INDEX_WEIGHT = 0.6, 0.1
_SUMS_A_BLOCK = 2048


def tokens(text: str, *, is_index_term: bool = False) -> dict[str, float]:
    """The distinct tokens of a text, each with its weight."""
    return weighted_tokens(words(text, is_index_term=is_index_term), is_index_term=is_index_term)


def weighted_tokens(found: Iterable[tuple[str, int]], *, is_index_term: bool) -> dict[str, float]:
    """As `tokens`, for a caller that has the text's words and their roles already."""
    weights: dict[str, float] = {}
    for written, role in found:
        word = respelled(written)
        if role == NEGATED:
            weights[NEGATION_MARK + word] = 1
        elif role == OPTIONAL:
            weights.setdefault(word, _OPTIONAL_INDEX_WEIGHT if is_index_term else _OPTIONAL_WEIGHT)
        else:
            weights[word] = 1
    return weights


def letter_runs(token: str) -> list[str]:
    """The keys of a word's runs of letters, with < and > for its ends. Numbers have none."""
    if not token.isalpha():
        return []
    marked = f"<{token}>"
    return [
        _RUN_MARK + marked[start : start + length]
        for length in _RUN_LENGTHS
        if length < len(marked)
        for start in range(len(marked) - length + 1)
    ]


def weighted_rows(token: str, rows: Mapping[str, int]) -> dict[int, float]:
    """The rows of the table that make up a token. Its runs together weigh as much as its own."""
    runs = {rows[run] for run in letter_runs(token) if run in rows}
    weights = dict.fromkeys(sorted(runs), max(len(runs), 1) ** -0.5)
    if token in rows:
        weights[rows[token]] = 1.0
    return weights


class WordVectors:
    def __init__(
        self,
        keys: Sequence[str],
        table: NDArray[np.int8],
        scales: Vectors,
        counts: Mapping[str, int],
    ) -> None:
        self._rows = {key: row for row, key in enumerate(keys)}
        self._table = table
        self._scales = scales
        self.counts = counts
        """Every word of the training names, as `respelled` gives it, with how many use it."""

    @classmethod
    def from_floats(cls, keys: Sequence[str], table: Vectors, counts: Mapping[str, int]) -> Self:
        scales = np.abs(table).max(1) / np.iinfo(np.int8).max
        return cls(keys, np.round(table / scales[:, None]).astype(np.int8), scales, counts)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            keys, known = (stored[name].tobytes().decode().split() for name in ("keys", "words"))
            counts = dict(zip(known, stored["counts"].tolist(), strict=True))
            return cls(keys, stored["table"], stored["scales"], counts)

    def save(self, path: Path) -> None:
        """Not compressed: that would save little, and slow the first search."""
        np.savez(
            path,
            keys=np.frombuffer(" ".join(self._rows).encode(), np.uint8),
            table=self._table,
            scales=self._scales,
            words=np.frombuffer(" ".join(self.counts).encode(), np.uint8),
            counts=np.array(list(self.counts.values()), np.int32),
        )

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._scales.tobytes()).hexdigest()[:16]

    def of_tokens(self, listed: Sequence[str]) -> Vectors:
        """A row for each token. The more a word tells conditions apart, the longer its vector."""
        parts = [weighted_rows(token, self._rows) for token in listed]
        return _weighted_sums(parts, self._table, self._scales)

    def encode(self, texts: Iterable[str], *, is_index_term: bool = False) -> Vectors:
        """A unit vector for each text, or zeros if the model knows nothing of it."""
        numbers: dict[str, int] = {}
        parts = [
            {
                numbers.setdefault(token, len(numbers)): weight
                for token, weight in tokens(text, is_index_term=is_index_term).items()
            }
            for text in texts
        ]
        token_vectors = self.of_tokens(list(numbers))
        return unit(_weighted_sums(parts, token_vectors, np.ones(len(numbers), np.float32)))


@cache
def shipped() -> WordVectors:
    return WordVectors.load(SHIPPED)


def unit(vectors: Vectors) -> Vectors:
    """Each row at length 1, in place. A row of zeros stays."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    vectors /= np.where(lengths, lengths, 1)[:, None]
    return vectors


def _weighted_sums(
    parts: Sequence[Mapping[int, float]], table: np.ndarray, scales: Vectors
) -> Vectors:
    """For each part, its rows of the table summed by their weights."""
    sums = np.zeros((len(parts), table.shape[1]), np.float32)
    lengths = np.fromiter(map(len, parts), np.intp, len(parts))
    rows = np.fromiter(chain.from_iterable(parts), np.intp)
    weights = np.fromiter(chain.from_iterable(part.values() for part in parts), np.float32)
    weights *= scales[rows]
    starts = np.cumsum(lengths) - lengths
    # Parts of one length make a rectangle, which numpy sums far faster than ragged groups.
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        for first in range(0, len(alike), _SUMS_A_BLOCK):
            block = alike[first : first + _SUMS_A_BLOCK]
            places = starts[block, None] + np.arange(length)
            sums[block] = (weights[places][:, None] @ table[rows[places]])[:, 0]
    return sums
