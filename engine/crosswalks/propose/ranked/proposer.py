"""`--method ranked`: retrieve, rank, rank again among kin, then choose the entry."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from icdesk.db.codesets.codes import Code, System
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Candidate, Proposal
from icdesk.engine.codesets.variants import closest
from icdesk.engine.crosswalks.propose.options import Granularity, Method
from icdesk.engine.crosswalks.propose.problem import CANDIDATES_KEPT, Problem
from icdesk.engine.crosswalks.propose.ranked import features
from icdesk.engine.crosswalks.propose.ranked.adjustment import Adjustment
from icdesk.engine.crosswalks.propose.ranked.entry_options import options
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats
from icdesk.engine.crosswalks.propose.ranked.icd11_residuals import handed_over
from icdesk.engine.crosswalks.propose.ranked.model import Ranker, predict
from icdesk.engine.crosswalks.propose.ranked.neighbour_features import finalists
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.reasons import reasons
from icdesk.engine.crosswalks.propose.ranked.retrieval import Retrieval
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.models.encoders.hub import FAST_ENCODER, full_name
from icdesk.engine.runtime.progress import Progress

_TRAINED_ON = {System.ICD9CM, System.ICD10CM}
_CANDIDATES_EXPLAINED = 5
# In log odds. The GEMs share no codes, so the ranker cannot learn what an equal code is worth.
_SAME_CODE_BONUS = 3.0


class Ranking:
    """One problem, indexed and ready to be ranked a family of codes at a time."""

    def __init__(
        self, problem: Problem, encoder: Encoder, ranker: Ranker, progress: Progress
    ) -> None:
        self.ranker = ranker
        self.space = Space(problem, encoder, progress)
        self.retrieval = Retrieval(self.space, progress)

    def slates(self, sources: Collection[str]) -> Iterator[tuple[Pairs, Floats]]:
        """The finalists of these sources and their kin, with their log odds."""
        space = self.space
        wanted = (
            index
            for index, node in enumerate(space.source.nodes)
            if any(code.value in sources for code in node.members)
        )
        for batch in features.families(space.source, wanted):
            pairs = features.describe(space, self.retrieval, batch)
            same = np.array([self.retrieval.same_code.get(s, -1) for s in batch.tolist()])
            has_same_code = pairs.targets == same[pairs.slate]
            bonus = _SAME_CODE_BONUS * has_same_code
            first = expit(predict(self.ranker.first, pairs.values, raw=True) + bonus)
            merit = handed_over(space, pairs, first)
            pairs, rows = finalists(pairs, first, space.source.shape, space.target.shape, merit)
            second = expit(predict(self.ranker.second, pairs.values, raw=True) + bonus[rows] / 2)
            yield pairs, logit(np.clip(handed_over(space, pairs, second), 1e-6, 1 - 1e-6))


@dataclass(frozen=True)
class RankedProposer:
    encoder: Encoder
    ranker: Ranker
    adjustment: Adjustment | None = None

    @property
    def basis(self) -> str:
        return f"{self.encoder.fingerprint}-{self.ranker.fingerprint}"

    @property
    def fingerprint(self) -> str:
        return f"{self.basis}-{self.adjustment.fingerprint}" if self.adjustment else self.basis

    def propose(
        self, problem: Problem, wanted: Collection[str], progress: Progress
    ) -> Iterator[dict[str, Proposal]]:
        ranking = Ranking(problem, self.encoder, self.ranker, progress)
        calibrated = self.is_calibrated_for(problem)
        for pairs, odds in ranking.slates(wanted):
            yield dict(
                self.proposals(ranking.space, pairs, self.adjusted(pairs, odds), wanted, calibrated)
            )

    def adjusted(self, pairs: Pairs, odds: Floats) -> Floats:
        return self.adjustment.rescore(pairs, odds) if self.adjustment else odds

    def proposals(
        self, space: Space, pairs: Pairs, odds: Floats, wanted: Collection[str], calibrated: bool
    ) -> Iterable[tuple[str, Proposal]]:
        chance = expit(odds)
        sizes, exact, combined = self.ranker.choose(options(pairs, chance, space.target.shape))
        exact = self.adjustment.recalibrate(exact) if self.adjustment else exact
        order = pairs.order(chance)
        for number, slate in enumerate(pairs.slates()):
            sources = [
                c
                for c in space.source.nodes[pairs.sources[slate.start]].members
                if c.value in wanted
            ]
            rows = order[slate][:CANDIDATES_KEPT] if sources else order[:0]
            why = [
                reasons(space, pairs, row) if i < _CANDIDATES_EXPLAINED else ()
                for i, row in enumerate(rows)
            ]
            for source in sources:
                codes = [
                    closest(space.target.nodes[t].members, source) for t in pairs.targets[rows]
                ]
                candidates = tuple(
                    Candidate(code.value, round(float(p), 4), said)
                    for code, p, said in zip(codes, chance[rows], why, strict=True)
                )
                entry = _entry(codes[: sizes[number]], combined[number] > 0.5)
                confidence = round(float(exact[number]), 4)
                yield (
                    source.value,
                    Proposal(candidates, entry, confidence, Method.RANKED, calibrated),
                )

    def is_calibrated_for(self, problem: Problem) -> bool:
        systems = {side.classification.system for side in (problem.source, problem.target)}
        return self.adjustment is not None or (
            systems == _TRAINED_ON
            and problem.target.granularity == Granularity.BILLABLE
            and full_name(self.encoder.name) == FAST_ENCODER
        )


def _entry(codes: Sequence[Code], is_combination: bool) -> Entry:
    """In a combination, the codes of one category are the choices for one of its parts."""
    parts: dict[str, list[str]] = {}
    for code in codes:
        parts.setdefault(code.value.partition(".")[0], []).append(code.value)
    if is_combination and len(parts) > 1:
        return Entry.all_of(parts.values())
    return Entry.any_of(code.value for code in codes)
