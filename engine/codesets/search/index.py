"""A code set's names as arrays: the words of each name, and the names that have each word."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from icdesk.engine.codesets.search.names import Name
from icdesk.engine.text.word_vectors import Vectors, WordVectors, unit

Numbers = NDArray[np.integer]

# Only the commonest words of a huge set are matched by meaning. The rest are by their letters.
_MOST_VECTORS = 30_000
# A word weighs 1 if it is in one family of codes, and this much if it is in all of them.
_LEAST_WORD_WEIGHT = 0.3


@dataclass(frozen=True)
class Lists:
    """Lists of numbers, stored end to end."""

    starts: Numbers
    numbers: Numbers

    def places(self, chosen: Numbers) -> tuple[Numbers, Numbers]:
        """Where the chosen lists' numbers stand, and the length of each list."""
        starts = self.starts[chosen]
        lengths = self.starts[chosen + 1] - starts
        shifts = starts - (np.cumsum(lengths) - lengths)
        return np.repeat(shifts, lengths) + np.arange(lengths.sum()), lengths


@dataclass(frozen=True)
class Index:
    """Every field is an array, so that the whole is saved and loaded as it is."""

    # By word, in alphabetical order.
    spellings: NDArray[np.uint8]
    """The words in UTF-8, each followed by a line break."""
    word_weights: Vectors
    word_starts: Numbers
    word_names: Numbers
    vector_rows: Numbers
    """The word's row of `vectors`. Row 0 is zeros."""
    vectors: NDArray[np.float16]

    # By name.
    name_starts: Numbers
    name_words: Numbers
    name_shares: NDArray[np.float16]
    name_weights: Vectors
    """The sum of its words' weights, each by its share."""
    positions: Numbers
    families: Numbers
    settings: Numbers
    priors: Vectors
    term_numbers: Numbers

    # By term. The first is empty, and stands for a title.
    term_starts: Numbers
    term_texts: NDArray[np.uint8]

    @property
    def names_by_word(self) -> Lists:
        return Lists(self.word_starts, self.word_names)

    @property
    def words_by_name(self) -> Lists:
        return Lists(self.name_starts, self.name_words)

    def term(self, name: int) -> str:
        number = self.term_numbers[name]
        start, end = self.term_starts[number : number + 2]
        return self.term_texts[start:end].tobytes().decode()


def build(names: Iterable[Name], model: WordVectors) -> Index:
    word_numbers: dict[str, int] = defaultdict(count().__next__)
    terms = {"": 0}
    words, lengths, positions, settings, term_numbers = (array("i") for _ in range(5))
    shares, priors, families = array("f"), array("f"), array("q")
    for name in names:
        words.extend(map(word_numbers.__getitem__, name.words))
        shares.extend(name.words.values())
        lengths.append(len(name.words))
        positions.append(name.position)
        settings.append(name.settings)
        term_numbers.append(terms.setdefault(name.term, len(terms)))
        priors.append(name.prior)
        families.append(name.family)

    spellings = sorted(word_numbers)
    alphabetical = np.argsort([word_numbers[word] for word in spellings])
    name_words = alphabetical.astype(np.min_scalar_type(len(spellings)))[np.asarray(words)]
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    family_numbers = np.unique(families, return_inverse=True)[1].astype(np.int32)
    word_counts = np.bincount(name_words)
    weights = _word_weights(name_words, owners, family_numbers, len(spellings))
    vector_rows, vectors = _word_vectors(spellings, word_counts, model)
    encoded_terms = [term.encode() for term in terms]
    return Index(
        spellings=np.frombuffer("".join(f"{word}\n" for word in spellings).encode(), np.uint8),
        word_weights=weights,
        word_starts=_starts(word_counts),
        word_names=owners[np.argsort(name_words, kind="stable")],
        vector_rows=vector_rows,
        vectors=vectors.astype(np.float16),
        name_starts=_starts(np.asarray(lengths)),
        name_words=name_words,
        name_shares=np.asarray(shares, np.float16),
        name_weights=np.bincount(owners, weights[name_words] * shares).astype(np.float32),
        positions=np.asarray(positions),
        families=family_numbers,
        settings=np.asarray(settings, np.uint16),
        priors=np.asarray(priors),
        term_numbers=np.asarray(term_numbers),
        term_starts=_starts(np.array([len(term) for term in encoded_terms])),
        term_texts=np.frombuffer(b"".join(encoded_terms), np.uint8),
    )


def _starts(lengths: Numbers) -> Numbers:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def _word_weights(name_words: Numbers, owners: Numbers, families: Numbers, size: int) -> Vectors:
    """Rare words weigh more. A family counts once, or its seventh characters would drown a word."""
    is_first = np.zeros(len(families), bool)
    firsts = np.unique(families, return_index=True)[1]
    is_first[firsts] = True
    families_with_word = np.bincount(name_words[is_first[owners]], minlength=size)
    commonness = np.log(np.maximum(families_with_word, 1)) / np.log(max(len(firsts), 2))
    weights: Vectors = (1 - (1 - _LEAST_WORD_WEIGHT) * commonness).astype(np.float32)
    return weights


def _word_vectors(
    spellings: list[str], counts: Numbers, model: WordVectors
) -> tuple[Numbers, Vectors]:
    commonest = np.argsort(-counts, kind="stable")[:_MOST_VECTORS]
    rows = np.zeros(len(spellings), np.int32)
    rows[commonest] = np.arange(1, len(commonest) + 1)
    return rows, unit(model.of_tokens(["", *(spellings[word] for word in commonest)]))
