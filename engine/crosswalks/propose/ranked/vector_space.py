"""Both sides of a mapping, described in the same vector spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks.propose.problem import Problem
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy
from icdesk.engine.crosswalks.propose.ranked.names import NameKind, Names, Vocabulary
from icdesk.engine.crosswalks.propose.ranked.nodes import Node, source_nodes, target_nodes
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.runtime.progress import Progress

_INHERITED_WEIGHT = 0.35
"""What the words of a code's parent and category count beside its own."""
_SHARE_OF_MEAN_REMOVED = 0.7
_LOWEST_RARITY = 0.01


class IndexedSide:
    """The source or target side. Each matrix has a row of unit length for each node."""

    meaning: Floats
    """The encoder's vector of the title."""
    branch: Floats
    """The mean meaning of the node and all below it."""
    word_meaning: Floats
    """The mean vector of the words of its names. Far cheaper than encoding each term."""
    title_words: Any
    """The words of the title, weighted by their rarity."""
    all_words: Any
    """The same for all its names, and more faintly for those of the codes above it."""
    spelling: Any
    """The title's runs of three characters."""
    same_names: Any
    """Its names taken whole, whatever the order of their words."""

    def __init__(self, nodes: list[Node], system: System, vocabulary: Vocabulary) -> None:
        self.nodes = nodes
        self.profile = profile(system)
        self.tree = Hierarchy(nodes, self.profile)
        self.names = Names(nodes, vocabulary)
        self.signed_words = self.names.signed_words

    def build_vectors(self, titles: Floats, word_vectors: Floats, rarity: Floats) -> None:
        names, tree, width = self.names, self.tree, len(rarity)
        self.word_weights = names.weights(rarity)
        is_titled = np.array([bool(node.title) for node in self.nodes])[:, None]
        branch = titles * is_titled
        for node in reversed(range(len(self.nodes))):
            if children := tree.children[node]:
                branch[node] += normalize(branch[children]).sum(0)
        self.branch = normalize(branch)
        self.meaning = np.where(is_titled, titles, self.branch)
        in_title = names.by_node(names.kind == NameKind.TITLE, width)
        in_terms = names.by_node(names.is_synonym, width).log1p()
        own = normalize(in_title * rarity) + normalize(in_terms * rarity)
        has_code_above = sparse.diags_array((tree.depth > 0).astype(np.float32))
        inherited = has_code_above @ (own[tree.parent] + own[tree.category])
        self.title_words = normalize(in_title * rarity)
        self.all_words = normalize(own + _INHERITED_WEIGHT * normalize(inherited))
        self.word_meaning = normalize(self.all_words @ word_vectors)


class VectorSpace:
    def __init__(self, problem: Problem, encoder: Encoder, progress: Progress) -> None:
        progress("reading titles and terms", 0, 0)
        vocabulary = Vocabulary()
        source, target = problem.source.classification, problem.target.classification
        sources = source_nodes(problem.source, target.system)
        self.source = IndexedSide(sources, source.system, vocabulary)
        self.target = IndexedSide(target_nodes(problem.target), target.system, vocabulary)
        sides = (self.source, self.target)
        titles = [node.title for side in sides for node in side.nodes]
        vectors = encoder.encode(titles + vocabulary.spellings, progress, "encoding")
        progress("indexing", 0, 0)
        self.word_vectors = _centred(vectors[len(titles) :])
        self.rarity = _rarity(sides, len(vocabulary.spellings))
        spelling = _tf_idf(titles, analyzer="char_wb", ngram_range=(3, 3))
        signatures = self.source.names.signatures() + self.target.names.signatures()
        same_names = _tf_idf(signatures, analyzer=list)
        split = len(self.source.nodes)
        for side, part in zip(sides, (slice(split), slice(split, len(titles))), strict=True):
            side.build_vectors(vectors[part], self.word_vectors, self.rarity)
            side.spelling, side.same_names = spelling[part], same_names[part]


def _centred(vectors: Floats) -> Floats:
    """Lone words all point somewhat the same way. Taking that away sharpens their cosines."""
    centred: Floats = normalize(vectors - _SHARE_OF_MEAN_REMOVED * vectors.mean(0))
    centred[0] = 0
    return centred


def _rarity(sides: Sequence[IndexedSide], width: int) -> Floats:
    """The inverse document frequency of each word."""
    uses = sparse.vstack([side.names.by_node(side.names.is_synonym, width) for side in sides])
    nodes_using = np.bincount(uses.tocsr().indices, minlength=width)
    # As a share of its greatest value, so that it means the same in small and large code sets.
    rarity = np.log((uses.shape[0] + 1) / (nodes_using + 0.5)) / np.log(uses.shape[0] + 1)
    return np.asarray(np.maximum(rarity, _LOWEST_RARITY), np.float32)


def _tf_idf(documents: Sequence[object], **options: object) -> Any:
    if not any(documents):
        return sparse.csr_array((len(documents), 1), dtype=np.float32)
    vectorizer = TfidfVectorizer(dtype=np.float32, binary=True, **options)
    return sparse.csr_array(vectorizer.fit_transform(documents))
