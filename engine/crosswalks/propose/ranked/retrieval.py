"""Finding each source's few dozen candidates, a block of sources at a time."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from icdesk.db.codesets.codes import System
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space, View
from icdesk.engine.models.encoders.nearest import best_columns
from icdesk.engine.runtime.progress import Progress

_SOURCES_A_BLOCK = 256
_BY_BLEND, _BY_ONE_MEASURE = 22, 7
_COMMON_WORD_SHARE = 0.05
_ICD10_FAMILY = (System.ICD10, System.ICD10AM, System.ICD10CM)


class Retrieval:
    """Scores every source once, keeping only its best targets and each target's best sources."""

    def __init__(self, space: Space, progress: Progress) -> None:
        source, target = self._source, self._target = space.source, space.target
        self._offered: Indexes = np.flatnonzero(target.shape.in_play)
        self._found: dict[int, list[int]] = {}
        self.best_score = np.zeros((len(target.nodes), 2), np.float32)
        """For each target, the blend of the two sources that are nearest to it."""
        self.best_source: Indexes = np.zeros(len(target.nodes), np.intp)
        self._wording = _wording(source), _without_common(_wording(target))
        self.same_code = _same_codes(source, target)
        meaning = _meaning(target, self._offered).T
        wording = self._wording[1][self._offered].T.tocsr()
        asked = np.flatnonzero(source.shape.is_code)
        for start in range(0, len(asked), _SOURCES_A_BLOCK):
            progress("retrieving candidates", start, len(asked))
            block = asked[start : start + _SOURCES_A_BLOCK]
            by_wording = (self._wording[0][block] @ wording).toarray()
            self._keep_best(block, _meaning(source, block) @ meaning, by_wording)
        self._votes = self._count_votes()

    def blend(self, sources: Indexes, targets: Indexes) -> Floats:
        by_meaning = dots(_meaning(self._source, sources), _meaning(self._target, targets))
        return by_meaning + dots(self._wording[0][sources], self._wording[1][targets])

    def candidates(self, source: int) -> Indexes:
        """The nearest targets, and the residual codes around where the source and its kin point."""
        own, shape, kin = self._found[source], self._target.shape, self._source.shape
        above = [self._found[node] for node in kin.lineage(source)[:2]]
        siblings = kin.children[kin.parent[source]] if kin.depth[source] else []
        homes = Counter(int(shape.parent[self._found[node][0]]) for node in siblings)
        anchors = [*own[:3], *(node for found in above for node in found[:2])]
        found = [*own, *(node for found in above for node in found[:4])]
        found += shape.children[shape.parent[own[0]]][:10] if shape.depth[own[0]] else []
        found += shape.children[own[0]][:8]
        for node in anchors:
            found += shape.residuals(node) + shape.lineage(node)
        headings = [int(shape.parent[node]) for node in anchors] + [int(shape.category[own[0]])]
        for node in headings + [home for home, _ in homes.most_common(2)]:
            found += [node, *shape.residuals(node)]
        if (same := self.same_code.get(source)) is not None:
            found += [same, *shape.residuals(same)]
        unique = np.unique(found)
        return np.extract(shape.in_play[unique], unique)

    def votes(self, sources: Indexes, targets: Indexes) -> dict[str, Floats]:
        """The share of the source's branch whose nearest target lies in the target's branch."""
        shares = {}
        for (above, beyond), counts in self._votes.items():
            rows = getattr(self._source.shape, above)[sources]
            columns = getattr(self._target.shape, beyond)[targets]
            shares[f"{above}_votes_{beyond}"] = counts[rows, columns] / counts.sum(1)[rows]
        return shares

    def _keep_best(self, block: Indexes, meaning: Floats, wording: Floats) -> None:
        blend = meaning + wording
        columns = np.hstack(
            [
                best_columns(blend, _BY_BLEND),
                best_columns(meaning, _BY_ONE_MEASURE),
                best_columns(wording + 0.05 * meaning, _BY_ONE_MEASURE),
            ]
        )
        self._found |= zip(block.tolist(), self._offered[columns].tolist(), strict=True)
        blend[~self._source.shape.in_play[block]] = 0
        rows, every = blend.argmax(0), np.arange(blend.shape[1])
        first = blend[rows, every]
        blend[rows, every] = 0
        before = self.best_score[self._offered]
        is_better = first > before[:, 0]
        self.best_source[self._offered[is_better]] = block[rows[is_better]]
        both = np.column_stack([before, first, blend.max(0)])
        self.best_score[self._offered] = -np.sort(-both)[:, :2]

    def _count_votes(self) -> dict[tuple[str, str], Any]:
        sources = np.array(list(self._found))
        targets = np.array([found[0] for found in self._found.values()])
        size = (len(self._source.nodes), len(self._target.nodes))
        levels = [
            ("category", "category"),
            ("category", "block"),
            ("block", "block"),
            ("block", "root"),
            ("root", "root"),
        ]
        return {
            (above, beyond): sparse.csr_array(
                (
                    np.ones(len(sources), np.float32),
                    (
                        getattr(self._source.shape, above)[sources],
                        getattr(self._target.shape, beyond)[targets],
                    ),
                ),
                shape=size,
            )
            for above, beyond in levels
        }


def dots(left: Any, right: Any) -> Floats:
    """Row by row, for dense or sparse matrices."""
    product = left.multiply(right).sum(1) if sparse.issparse(left) else np.vecdot(left, right)
    return np.asarray(product, np.float32)


def _meaning(view: View, nodes: Indexes) -> Floats:
    return np.hstack([0.55 * view.meaning[nodes], 0.5 * view.gist[nodes]])


def _wording(view: View) -> Any:
    parts = [0.35 * view.title_words, 0.5 * view.all_words, 0.6 * view.same_names]
    return sparse.csr_array(sparse.hstack(parts, format="csr"), dtype=np.float32)


def _without_common(wording: Any) -> Any:
    """The commonest words say little, and would make the sparse product a dense one."""
    uses = np.bincount(wording.indices, minlength=wording.shape[1])
    wording.data[uses[wording.indices] > max(500, _COMMON_WORD_SHARE * wording.shape[0])] = 0
    wording.eliminate_zeros()
    return wording


def _same_codes(source: View, target: View) -> dict[int, int]:
    """Between releases and national editions, the target that a source's own code lies in."""
    is_kin = source.system is target.system or {source.system, target.system} <= {*_ICD10_FAMILY}
    if not is_kin or source.system is System.OTHER:
        return {}
    places = {n.code.value: i for i, n in enumerate(target.nodes)}
    found = {
        index: max(places.get(node.code.value[:length], -1) for length in range(1, 9))
        for index, node in enumerate(source.nodes)
    }
    return {index: place for index, place in found.items() if place >= 0}
