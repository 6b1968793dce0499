"""Both sides of a mapping, described in the same vector spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from icdesk.db.codesets.codes import System
from icdesk.engine.crosswalks.propose.problem import Problem
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy
from icdesk.engine.crosswalks.propose.ranked.names import NameKind, Names, Vocabulary
from icdesk.engine.crosswalks.propose.ranked.nodes import Node, source_nodes, target_nodes
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.runtime.progress import Progress

_INHERITED_WEIGHT = 0.35


class View:
    """One side. Each matrix has a row of unit length for each node."""

    meaning: Floats
    """The encoder's vector of the title."""
    branch: Floats
    """The mean meaning of the node and all below it."""
    gist: Floats
    """The mean vector of the words of its names. Far cheaper than encoding each term."""
    title_words: Any
    all_words: Any
    spelling: Any
    same_names: Any

    def __init__(self, nodes: list[Node], system: System, vocabulary: Vocabulary) -> None:
        self.nodes = nodes
        self.system = system
        self.shape = Hierarchy(nodes, system)
        self.names = Names(nodes, vocabulary)
        self.signed_words = self.names.signed_words

    def describe(self, titles: Floats, word_vectors: Floats, rarity: Floats) -> None:
        names, shape, width = self.names, self.shape, len(rarity)
        self.word_weights = names.weights(rarity)
        is_titled = np.array([bool(node.title) for node in self.nodes])[:, None]
        branch = titles * is_titled
        for node in reversed(range(len(self.nodes))):
            if children := shape.children[node]:
                branch[node] += normalize(branch[children]).sum(0)
        self.branch = normalize(branch)
        self.meaning = np.where(is_titled, titles, self.branch)
        in_title = names.by_node(names.kind == NameKind.TITLE, width)
        in_terms = names.by_node(names.is_synonym, width).log1p()
        own = normalize(in_title * rarity) + normalize(in_terms * rarity)
        has_code_above = sparse.diags_array((shape.depth > 0).astype(np.float32))
        inherited = has_code_above @ (own[shape.parent] + own[shape.category])
        self.title_words = normalize(in_title * rarity)
        self.all_words = normalize(own + _INHERITED_WEIGHT * normalize(inherited))
        self.gist = normalize(self.all_words @ word_vectors)


class Space:
    def __init__(self, problem: Problem, encoder: Encoder, progress: Progress) -> None:
        progress("reading titles and terms", 0, 0)
        vocabulary = Vocabulary()
        source, target = problem.source.classification, problem.target.classification
        self.source = View(source_nodes(problem.source, target.system), source.system, vocabulary)
        self.target = View(target_nodes(problem.target), target.system, vocabulary)
        views = (self.source, self.target)
        titles = [node.title for view in views for node in view.nodes]
        vectors = encoder.encode(titles + vocabulary.spellings, progress, "encoding")
        progress("indexing", 0, 0)
        self.word_vectors = _centred(vectors[len(titles) :])
        self.rarity = _rarity(views, len(vocabulary.spellings))
        spelling = _tf_idf(titles, analyzer="char_wb", ngram_range=(3, 3))
        same_names = _tf_idf([k for view in views for k in view.names.signatures()], analyzer=list)
        split = len(self.source.nodes)
        for view, part in zip(views, (slice(split), slice(split, len(titles))), strict=True):
            view.describe(vectors[part], self.word_vectors, self.rarity)
            view.spelling, view.same_names = spelling[part], same_names[part]


def _centred(vectors: Floats) -> Floats:
    """Lone words all point somewhat the same way. Taking that away sharpens their cosines."""
    centred: Floats = normalize(vectors - 0.7 * vectors.mean(0))
    centred[0] = 0
    return centred


def _rarity(views: Sequence[View], width: int) -> Floats:
    uses = sparse.vstack([view.names.by_node(view.names.is_synonym, width) for view in views])
    nodes_using = np.bincount(uses.tocsr().indices, minlength=width)
    # As a share of its greatest value, so that it means the same in small and large code sets.
    rarity = np.log((uses.shape[0] + 1) / (nodes_using + 0.5)) / np.log(uses.shape[0] + 1)
    return np.asarray(np.maximum(rarity, 0.01), np.float32)


def _tf_idf(documents: Sequence[object], **options: object) -> Any:
    if not any(documents):
        return sparse.csr_array((len(documents), 1), dtype=np.float32)
    vectorizer = TfidfVectorizer(dtype=np.float32, binary=True, **options)
    return sparse.csr_array(vectorizer.fit_transform(documents))
