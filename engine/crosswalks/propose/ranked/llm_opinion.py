"""A language model's second opinion on the ranker's unsure rows, weighted by an exam."""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Proposal
from icdesk.engine.crosswalks.propose.adviser import Adviser, Question
from icdesk.engine.crosswalks.propose.problem import Problem
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.crosswalks.propose.ranked.labels import mark
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.proposer import RankedProposer, Ranking
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space
from icdesk.engine.runtime.progress import Progress, silent

_OPTIONS = 5
_UNSURE_BELOW = 0.7
_SURE_FROM = 0.95
_FEWEST_CASES, _MOST_CASES = 20, 60
_WEIGHTS = np.linspace(0, 2, 41)
# The gain in log likelihood that chance alone reaches about once in 2,000 exams.
_PROOF = 5.4
_FLOOR = 0.02


@dataclass(frozen=True)
class _TestQuestion:
    question: Question
    odds: Floats
    is_right: np.ndarray


@dataclass(frozen=True)
class ConsultingProposer:
    ranked: RankedProposer
    adviser: Adviser
    decisions: Mapping[str, Entry]

    @property
    def fingerprint(self) -> str:
        return f"{self.ranked.fingerprint}-{self.adviser.fingerprint}"

    def propose(
        self, problem: Problem, wanted: Collection[str], progress: Progress
    ) -> Iterator[dict[str, Proposal]]:
        ranking = Ranking(problem, self.ranked.encoder, self.ranked.ranker, progress)
        weight = self._examine(ranking, problem, progress)
        calibrated, space = self.ranked.is_calibrated_for(problem), ranking.space
        for pairs, shipped in ranking.slates(wanted):
            odds = self.ranked.adjusted(pairs, shipped)
            unsure = {
                source: rows
                for source, rows in _leading(pairs, odds)
                if weight and expit(odds[rows[0]]) < _UNSURE_BELOW
                if any(
                    c.value in wanted and c.value not in self.decisions
                    for c in space.source.nodes[source].members
                )
            }
            opinions = self._opinions([_question(space, pairs, rows) for rows in unsure.values()])
            for rows, opinion in zip(unsure.values(), opinions, strict=True):
                odds[rows] += weight * opinion
            proposals = dict(self.ranked.proposals(space, pairs, odds, wanted, calibrated))
            for source in unsure:
                for code in space.source.nodes[source].members:
                    if code.value in proposals:
                        proposals[code.value] = _marked(proposals[code.value])
            yield proposals

    def _examine(self, ranking: Ranking, problem: Problem, progress: Progress) -> float:
        """The weight that best explains known answers, or 0 if chance explains them as well."""
        progress("setting the language model an exam", 0, 0)
        sources = [code.value for code in problem.source.codes]
        cases = self._cases(
            ranking, [code for code in sources if code in self.decisions], self.decisions
        )
        kind, trust = "decided rows", 1.0
        if len(cases) < _FEWEST_CASES:
            # These are easier than the rows that it will be asked about.
            cases, kind, trust = (
                self._cases(ranking, sources, None),
                "rows that the ranker is sure of",
                0.5,
            )
        if len(cases) < _FEWEST_CASES:
            self.adviser.remarks.append(
                "It was not consulted: too few rows have a known answer to test it on."
            )
            return 0
        opinions = self._opinions([case.question for case in cases], progress)
        fits = np.sum(
            [_fit(case, opinion) for case, opinion in zip(cases, opinions, strict=True)], 0
        )
        weight = trust * float(_WEIGHTS[fits.argmax()]) if fits.max() - fits[0] > _PROOF else 0
        verdict = (
            f"earned a weight of {weight:.2f}" if weight else "did not help, so it changed nothing"
        )
        self.adviser.remarks.append(f"On {len(cases)} {kind} it {verdict}.")
        return weight

    def _cases(
        self, ranking: Ranking, sources: Sequence[str], entries: Mapping[str, Entry] | None
    ) -> list[_TestQuestion]:
        """Without entries, the answer is the ranker's where that is sure but not word for word."""
        sample = set(random.Random(0).sample(sources, min(len(sources), 10 * _MOST_CASES)))
        cases = []
        for pairs, odds in ranking.slates(sample) if sample else ():
            if entries is None:
                is_right = (expit(odds) > _SURE_FROM) & (pairs["titles_agree"] < 0.95)
                odds = 1e-3 * odds  # Keeps the order of the options, but not the answer.
            else:
                is_right = mark(ranking.space, pairs, entries).belongs
            cases += [
                _TestQuestion(_question(ranking.space, pairs, rows), odds[rows], is_right[rows])
                for _, rows in _leading(pairs, odds)
                if 0 < is_right[rows].sum() < len(rows)
            ]
        return random.Random(0).sample(cases, min(len(cases), _MOST_CASES))

    def _opinions(self, questions: Sequence[Question], progress: Progress = silent) -> list[Floats]:
        """For each option, the log of how much more than an even share the model gives it.

        Several options can gain, and all lose if it prefers none. Each question is put in a
        shuffled order and in its reverse, which cancels a liking for one letter.
        """
        orders = []
        for question in questions:
            order = random.Random(question.title).sample(
                range(len(question.options)), len(question.options)
            )
            orders += [(question, order), (question, order[::-1])]
        asked = [Question(q.title, tuple(q.options[i] for i in order)) for q, order in orders]
        choices = self.adviser.consult(
            asked, progress=progress, stage="consulting the language model"
        )
        shares = []
        for (_, order), choice in zip(orders, choices, strict=True):
            even = 1 / (len(order) + 1)
            chances = np.array(choice.chances or [even] * len(order))[np.argsort(order)]
            shares.append((chances + _FLOOR) / (even + _FLOOR))
        return [
            np.log((one + other) / 2) for one, other in zip(shares[::2], shares[1::2], strict=True)
        ]


def _leading(pairs: Pairs, odds: Floats) -> Iterator[tuple[int, Indexes]]:
    order = pairs.order(odds)
    return ((int(pairs.sources[slate.start]), order[slate][:_OPTIONS]) for slate in pairs.slates())


def _question(space: Space, pairs: Pairs, rows: Indexes) -> Question:
    source = space.source.nodes[pairs.sources[rows[0]]]
    parent = space.source.nodes[source.parent]
    within = f" (under: {parent.title})" if parent is not source and parent.title else ""
    return Question(
        source.title + within, tuple(space.target.nodes[t].title for t in pairs.targets[rows])
    )


def _fit(case: _TestQuestion, opinion: Floats) -> Floats:
    """The log likelihood of the right answer, at each weight."""
    scores = log_softmax(case.odds + _WEIGHTS[:, None] * opinion, axis=1)
    return np.asarray(logsumexp(scores[:, case.is_right], axis=1))


def _marked(proposal: Proposal) -> Proposal:
    """The ranker was calibrated without a second opinion, so these figures are only scores."""
    return replace(proposal, method=f"{proposal.method}+llm", calibrated=False)
