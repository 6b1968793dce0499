"""Every name of every node (its title, terms and exclusions) as words in flat arrays."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from scipy import sparse

from icdesk.db.codesets.codes import TermKind
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.nodes import EXCLUSIONS, Node
from icdesk.engine.text.word_vectors import weighted_tokens
from icdesk.engine.text.words import NEEDED, NEGATED, OPTIONAL, respelled, stem, words

_CODE_REFERENCE = re.compile(r"\([^()]*\d[^()]*\)")
_ROLE_WEIGHTS = np.zeros(3, np.float32)
_ROLE_WEIGHTS[[NEEDED, OPTIONAL, NEGATED]] = 1, 0.02, 0.25


class NameKind(IntEnum):
    TITLE = 0
    INCLUSION = 1
    INDEX = 2
    EXCLUSION = 3


class Vocabulary:
    """The stems of both sides, each with its shortest spelling. Word 0 stands for none."""

    def __init__(self) -> None:
        self.spellings = [""]
        self.tokens: dict[str, int] = {}
        """The word model's tokens, numbered. It tells apart words that share a stem."""
        self._by_stem: dict[str, int] = {}
        self._by_spelling: dict[str, int] = {}

    def number(self, written: str) -> int:
        if written not in self._by_spelling:
            word = respelled(written)
            number = self._by_stem.setdefault(stem(word), len(self.spellings))
            if number == len(self.spellings):
                self.spellings.append(word)
            self.spellings[number] = min(word, self.spellings[number], key=lambda w: (len(w), w))
            self._by_spelling[written] = number
        return self._by_spelling[written]


class Names:
    """A node's names are consecutive, with its title first. So are a name's words."""

    def __init__(self, nodes: Sequence[Node], vocabulary: Vocabulary) -> None:
        kinds, owners, lengths = [], [], []
        stems: list[int] = []
        roles: list[int] = []
        self._tokens: list[int] = []
        self._token_weights: list[float] = []
        self._first_token = [0]
        for index, node in enumerate(nodes):
            named = [(NameKind.TITLE, node.title), *((_kind(t.kind), t.text) for t in node.terms)]
            for kind, text in named:
                found = _words_of(kind, text)
                self._add_tokens(kind, found, vocabulary.tokens)
                word_roles = _word_roles(found, vocabulary)
                stems += word_roles
                roles += word_roles.values()
                kinds.append(kind.value)
                owners.append(index)
                lengths.append(len(word_roles))
        self.kind, self.owner = np.array(kinds), np.array(owners)
        self.words: Indexes = np.array(stems)
        self.roles = np.array(roles)
        self.first_word: Indexes = np.concatenate([[0], np.cumsum(lengths)])
        self.first_name: Indexes = np.searchsorted(self.owner, np.arange(len(nodes) + 1))
        self.name_of_word: Indexes = np.repeat(np.arange(len(lengths)), lengths)
        self.is_synonym = self.kind != NameKind.EXCLUSION
        self.synonym_count = np.bincount(self.owner[self.is_synonym]) - 1

    def _add_tokens(
        self, kind: NameKind, found: list[tuple[str, int]], numbers: dict[str, int]
    ) -> None:
        weights = weighted_tokens(found, is_index_term=kind is NameKind.INDEX)
        self._tokens += [numbers.setdefault(token, len(numbers)) for token in weights]
        self._token_weights += weights.values()
        self._first_token.append(len(self._tokens))

    def by_token(self, width: int) -> sparse.csr_array:
        """The weight of each of the word model's tokens in each name."""
        weights, tokens = np.array(self._token_weights, np.float32), np.array(self._tokens, np.intp)
        return sparse.csr_array((weights, tokens, self._first_token), shape=(len(self.kind), width))

    @property
    def signed_words(self) -> Indexes:
        """Twice the word's number, plus one where it is negated."""
        signed: Indexes = 2 * self.words + (self.roles == NEGATED)
        return signed

    def weights(self, rarity: Floats) -> Floats:
        weights: Floats = rarity[self.words] * _ROLE_WEIGHTS[self.roles]
        return weights

    def by_node(self, chosen: np.ndarray, width: int) -> sparse.csr_array:
        """How often each node's chosen names use each word."""
        keep = chosen[self.name_of_word] & (self.words > 0)
        cells = (self.owner[self.name_of_word[keep]], self.words[keep])
        shape = (len(self.first_name) - 1, width)
        return sparse.csr_array((_ROLE_WEIGHTS[self.roles[keep]], cells), shape=shape)

    def signatures(self) -> list[list[tuple[int, ...]]]:
        """For each node, its synonyms in a form that ignores word order and optional words."""
        needed = np.where(self.roles == NEEDED, self.words, 0).tolist()
        bounds = self.first_word.tolist()
        keys: list[list[tuple[int, ...]]] = [[] for _ in self.first_name[1:]]
        for name in np.flatnonzero(self.is_synonym).tolist():
            if key := tuple(sorted(filter(None, needed[bounds[name] : bounds[name + 1]]))):
                keys[self.owner[name]].append(key)
        return keys


def group_members(starts: Indexes, chosen: Indexes) -> tuple[Indexes, Indexes]:
    """The members of the chosen groups, end to end, and where each group begins among them."""
    lengths = starts[chosen + 1] - starts[chosen]
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts[chosen] - offsets, lengths) + np.arange(lengths.sum()), offsets


def _words_of(kind: NameKind, text: str) -> list[tuple[str, int]]:
    plain = _CODE_REFERENCE.sub("", text) if kind is NameKind.EXCLUSION else text
    return words(plain, is_index_term=kind is NameKind.INDEX)


def _word_roles(found: list[tuple[str, int]], vocabulary: Vocabulary) -> dict[int, int]:
    """The distinct stems of a name, each as needed, optional or negated. Never empty."""
    roles: dict[int, int] = {}
    for word, role in found:
        number = vocabulary.number(word)
        roles[number] = min(role, roles.get(number, role))
    return roles or {0: NEEDED}


def _kind(kind: TermKind) -> NameKind:
    if kind in EXCLUSIONS:
        return NameKind.EXCLUSION
    return NameKind.INDEX if kind is TermKind.INDEX else NameKind.INCLUSION
