"""How often two blind reviewers agreed, as they first answered: adjudication changes nothing."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from icdesk.db import teams
from icdesk.db.charts import opinions as chart_opinions
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.crosswalks.rows import Map, RowState, Status
from icdesk.db.store import Store
from icdesk.engine.charts.review import blind as chart_blind
from icdesk.engine.crosswalks.review import blind


@dataclass(frozen=True, slots=True)
class Agreement:
    pairs: int
    agreeing: int
    share: float
    kappa: float | None
    """Cohen's, of first against second opinions. None where all answers are of one kind."""
    conflicts: int
    """Disagreements that still await adjudication."""

    def __str__(self) -> str:
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        return (
            f"{self.agreeing:,} of {self.pairs:,} pairs of opinions agree ({self.share:.1%}), "
            f"kappa {kappa}. Conflicts to adjudicate: {self.conflicts:,}."
        )


def map_agreement(store: Store, map_: Map) -> Agreement | None:
    """None until some row has two opinions."""
    pairs, conflicts = [], 0
    for row in teams.with_two_opinions(store, map_):
        pairs.append(_answers(blind.signed(row.state)))
        conflicts += row.state.status is Status.CONFLICT
    return _measure(pairs, conflicts)


def chart_agreement(store: Store, annotation_set: AnnotationSet) -> Agreement | None:
    """A pair is one code in one chart. None until two coders have handed in a chart with codes."""
    with store.snapshot():
        pairs = [
            [chart_blind.verdict(opinion, key) for opinion in opinions]
            for opinions in chart_opinions.each_pair(store, annotation_set)
            for key in chart_blind.judged(opinions)
        ]
        return _measure(pairs, chart_opinions.conflict_count(store, annotation_set))


def in_words(agreement: Agreement | None) -> str:
    return str(agreement) if agreement else "Nothing has two opinions yet."


def _answers(opinions: Sequence[RowState]) -> list[Hashable]:
    """Rows share few targets. Two people agree by chance mostly by both taking the proposal."""
    # Only an entry taken as proposed has a confidence, and no later run changes that.
    proposed = next((blind.verdict(o)[0] for o in opinions if o.confidence is not None), None)
    answers: list[Hashable] = []
    for opinion in opinions:
        meaning, relations = blind.verdict(opinion)
        in_order = tuple(relation for _, relation in sorted(relations))
        answers.append(in_order if meaning == proposed else (meaning, relations))
    return answers


def _measure(pairs: Sequence[Sequence[Hashable]], conflicts: int) -> Agreement | None:
    if not pairs:
        return None
    count, agreeing = len(pairs), sum(first == second for first, second in pairs)
    firsts, seconds = (Counter(side) for side in zip(*pairs, strict=True))
    by_chance = sum(n * seconds[answer] for answer, n in firsts.items()) / count
    kappa = (agreeing - by_chance) / (count - by_chance) if by_chance < count else None
    return Agreement(count, agreeing, agreeing / count, kappa, conflicts)
