"""Rebuild the shipped word model.

    python -m tests.benchmarks.train_word_vectors DATA

It learns that the names of one concept lie near each other, and apart from those of others. The
names are the titles, inclusion terms and index entries of ICD-9-CM and ICD-10-CM, and the synonyms
of MeSH, the Disease Ontology and Mondo. It reads no map, no WHO content and no term list.
"""

import argparse
import csv
import gzip
import random
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from icdesk.db.codesets.codes import Kind, TermKind
from icdesk.engine.codesets.systems import profile
from icdesk.engine.codesets.variants import stems_of
from icdesk.engine.text.word_vectors import (
    SHIPPED,
    WordVectors,
    letter_runs,
    tokens,
    weighted_rows,
)
from tests.benchmarks import sets

# The code sets that share their codes, so that their names can be pooled.
SYSTEMS = (("cm9",), ("cm10", "icd10cm"))
SYNONYM_FILES = ("mesh", "doid", "mondo")

DIMENSIONS = 256
STEPS = 3000
PAIRS_A_STEP = 1024
LEARNING_RATE = 0.1
INVERSE_TEMPERATURE = 14
FEWEST_USES_OF_A_WORD, FEWEST_WORDS_WITH_A_RUN = 2, 4
# Concepts are drawn in groups from a stretch of the classification, so that a name must be told
# from its near neighbours too.
GROUP_SIZE, GROUP_REACH = 8, 48
SHARE_WITH_TITLE = 0.6
# Some names are paired with the heading above them, which teaches what is a kind of what.
SHARE_WITH_HEADING, SHARE_OF_LONE_TITLES_WITH_HEADING = 0.05, 0.3
# A long word sometimes goes without its own row, so that its runs learn to stand for it.
SHARE_BY_RUNS_ALONE, FEWEST_RUNS_ALONE = 0.15, 8
# A concept is drawn by its number of names to this power.
NAMES_EXPONENT = 0.75
# Poisonings and external causes have very many entries, and would crowd out the diseases.
EXTERNAL_CAUSE_WEIGHT = 0.25
POISONINGS = re.compile(r"T|9[6-8]")
OPTIONAL_WORDINGS = 2
HELD_OUT_ONE_IN = 25

_BRACKETS = re.compile(r"\(([^()]*)\)")
_ROOT_LETTERS = 5


@dataclass(frozen=True)
class Concept:
    names: list[str]
    """The title first."""
    heading: str = ""
    weight: float = 1


def plain_term(term):
    """A term without its optional words, and without the other forms of its first word."""
    parts = []
    for part in _BRACKETS.sub("", term).replace(" NEC", "").split(","):
        part = " ".join(part.split())
        is_form = parts and part[:_ROOT_LETTERS].lower() == parts[-1][:_ROOT_LETTERS].lower()
        if part and not (is_form and " " not in part):
            parts.append(part)
    return ", ".join(parts)


def is_held_out(name):
    """These are kept for training the ranker, which must meet names that are new to this model."""
    return zlib.crc32(" ".join(sorted(tokens(name))).encode()) % HELD_OUT_ONE_IN == 0


def wordings(term, chance):
    plain = plain_term(term)
    if not plain or is_held_out(plain):
        return []
    optional = [words for words in _BRACKETS.findall(term) if len(words) > len("(s)")]
    chosen = chance.sample(optional, min(len(optional), OPTIONAL_WORDINGS))
    return [plain, *(f"{words} {plain}" for words in chosen)]


def code_concepts(code_sets):
    """A concept for each code, with its sides and seventh characters counted as that code."""
    chance = random.Random(0)
    codes, names = {}, defaultdict(list)
    for content in code_sets:
        stems = stems_of(content)
        for code in content.codes:
            if code.kind is Kind.CODE and code.value not in stems and code.title != code.value:
                codes.setdefault(code.value, code)
                names[code.value].append(code.title)
        for term in content.terms:
            value = stems.get(term.code, term.code)
            if value in codes and term.kind in (TermKind.INDEX, TermKind.INCLUSION):
                names[value] += wordings(term.text, chance)
    external_causes = profile(code_sets[0].system).external_cause_and_contact_chapters[0]
    for value, code in sorted(codes.items()):
        is_external = code.chapter == external_causes or POISONINGS.match(value)
        yield Concept(
            list(dict.fromkeys(names[value])),
            codes[code.parent].title if code.parent in codes else "",
            EXTERNAL_CAUSE_WEIGHT if is_external else 1,
        )


def synonym_groups(data, source):
    """Each concept's names, the preferred one first, without mere plurals and inversions."""
    names = defaultdict(dict)
    with gzip.open(data / f"synonyms/{source}.csv.gz", "rt", encoding="utf-8") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["kind"] != "name"):
            words = frozenset(token.removesuffix("s") for token in tokens(row["term"]))
            names[row["id"]].setdefault(words, row["term"])
    return [list(group.values()) for group in names.values()]


def concepts(data):
    for names in SYSTEMS:
        yield from code_concepts([sets.code_set(data, name) for name in names])
    for source in SYNONYM_FILES:
        groups = synonym_groups(data, source)
        # By last word, which brings the syndromes together, and the carcinomas.
        for group in sorted(groups, key=lambda group: group[0].lower().split()[::-1]):
            if len(kept := [name for name in group if not is_held_out(name)]) > 1:
                yield Concept(kept)


def sparse_rows(parts, width):
    bounds = np.cumsum([0, *map(len, parts)])
    columns = [column for part in parts for column in part]
    weights = np.array([weight for part in parts for weight in part.values()], np.float32)
    return sparse.csr_array((weights, columns, bounds), shape=(len(parts), width))


def compacted(matrix):
    """The matrix without its empty columns, and which columns are left."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return sparse.csr_array((matrix.data, columns, matrix.indptr)), used


class Corpus:
    """The names as rows of tokens, and the tokens as rows of the table."""

    def __init__(self, concepts):
        texts = {text: tokens(text) for c in concepts for text in (*c.names, c.heading)}
        self.counts = Counter(token for found in texts.values() for token in found)
        runs = Counter(run for token in self.counts for run in dict.fromkeys(letter_runs(token)))
        self.keys = [token for token, n in self.counts.items() if n >= FEWEST_USES_OF_A_WORD]
        self.keys += [run for run, n in runs.items() if n >= FEWEST_WORDS_WITH_A_RUN]
        rows = {key: row for row, key in enumerate(self.keys)}
        whole = [weighted_rows(token, rows) for token in self.counts]
        by_runs = [
            {row: weight for row, weight in part.items() if row != rows.get(token)}
            if len(part) > FEWEST_RUNS_ALONE
            else part
            for token, part in zip(self.counts, whole, strict=True)
        ]
        self.token_rows = sparse_rows(whole + by_runs, len(rows))
        numbers = {token: number for number, token in enumerate(self.counts)}
        parts = [{numbers[t]: weight for t, weight in found.items()} for found in texts.values()]
        self.text_tokens = sparse_rows(parts, 2 * len(numbers))
        places = {text: place for place, text in enumerate(texts)}
        self.names = np.array([places[name] for c in concepts for name in c.names])
        self.sizes = np.array([len(c.names) for c in concepts])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.headings = np.array([places[c.heading] if c.heading else -1 for c in concepts])
        weights = np.where(self.sizes > 1, self.sizes**NAMES_EXPONENT, 0.5)
        self.cumulative = np.cumsum(weights * [c.weight for c in concepts])

    def draw(self, chance):
        """Pairs of names, and which other pairs are no contrast to each."""
        total, count = self.cumulative[-1], PAIRS_A_STEP
        groups = chance.random((count // GROUP_SIZE, 1)) * total
        reach = chance.random((count // GROUP_SIZE, GROUP_SIZE)) * GROUP_REACH
        points = (groups + reach * total / len(self.sizes)) % total
        drawn = np.searchsorted(self.cumulative, points.ravel())
        starts, sizes, headings = self.starts[drawn], self.sizes[drawn], self.headings[drawn]
        first = self.names[starts + chance.integers(sizes)]
        with_title = chance.random(count) < SHARE_WITH_TITLE
        second = self.names[starts + np.where(with_title, 0, chance.integers(sizes))]
        share = np.where(first == second, SHARE_OF_LONE_TITLES_WITH_HEADING, SHARE_WITH_HEADING)
        with_heading = (headings >= 0) & (chance.random(count) < share)
        second = np.where(with_heading, headings, second)
        is_alike = drawn[:, None] == drawn
        is_alike |= (second[:, None] == second) | (first[:, None] == second)
        is_alike |= with_heading[:, None] & (headings[:, None] == headings)
        np.fill_diagonal(is_alike, False)
        return first, second, is_alike

    def matrices(self, texts, chance):
        """The texts by their tokens, those tokens by rows of the table, and which rows."""
        by_token = self.text_tokens[texts]
        by_token.indices += len(self.counts) * (chance.random(by_token.nnz) < SHARE_BY_RUNS_ALONE)
        by_token, used = compacted(by_token)
        return by_token, *compacted(self.token_rows[used])


def contrastive_gradient(sums, is_alike):
    """Of the loss for picking each name's partner among all the partners, and back at half."""
    lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 1e-6
    vectors = sums / lengths
    first, second = np.split(vectors, 2)
    odds = np.exp(np.float32(INVERSE_TEMPERATURE) * (first @ second.T - 1))
    odds[is_alike] = 0
    errors = odds * (1 / odds.sum(1, keepdims=True) + 0.5 / odds.sum(0))
    errors[np.diag_indices(len(errors))] -= 1.5
    gradient = np.vstack([errors @ second, errors.T @ first])
    return (gradient - vectors * np.vecdot(gradient, vectors)[:, None]) / lengths


def train(corpus, steps):
    """Adagrad by row, so that rare words learn fast. The rate falls over the second half."""
    chance = np.random.default_rng(0)
    table = chance.standard_normal((len(corpus.keys), DIMENSIONS), np.float32) / 10
    squares = np.full(len(table), 1e-8, np.float32)
    for step in range(steps):
        first, second, is_alike = corpus.draw(chance)
        by_token, by_row, rows = corpus.matrices(np.concatenate([first, second]), chance)
        used = table[rows]
        gradient = contrastive_gradient(by_token @ (by_row @ used), is_alike)
        gradient = by_row.T @ (by_token.T @ gradient)
        squares[rows] += np.vecdot(gradient, gradient) / DIMENSIONS
        rate = LEARNING_RATE * min(1, 2 * (1 - step / steps))
        gradient *= (rate / np.sqrt(squares[rows]))[:, None]
        used -= gradient
        table[rows] = used
    counts = {token: count for token, count in corpus.counts.items() if token.isalnum()}
    return WordVectors.from_floats(corpus.keys, table, counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    corpus = Corpus(list(concepts(parser.parse_args().data)))
    print(f"{len(corpus.sizes):,} concepts, {len(corpus.names):,} names, {len(corpus.keys):,} rows")
    train(corpus, STEPS).save(SHIPPED)


if __name__ == "__main__":
    main()
