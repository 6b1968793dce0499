"""Agreement between the two blind opinions on a map's rows."""

from collections.abc import Hashable, Sequence

from icdesk.db.crosswalks import queues
from icdesk.db.crosswalks.rows import Map, RowState, Status
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review import blind
from icdesk.engine.review.kappa import Agreement, measure


def map_agreement(store: Store, map_: Map) -> Agreement | None:
    """None until some row has two opinions."""
    states = [row.state for row in queues.with_two_opinions(store, map_)]
    conflicts = sum(state.status is Status.CONFLICT for state in states)
    return measure([_answers(blind.signed(state)) for state in states], conflicts)


def _answers(opinions: Sequence[RowState]) -> list[Hashable]:
    """The opinions as kappa's categories, where "as proposed" is one category for all rows.

    Rows share few targets, so two people agree by chance mostly by both taking the proposal.
    """
    # Only an entry taken as proposed has a confidence, and no later run changes that.
    as_proposed = next((one for one in opinions if one.confidence is not None), None)
    proposed_meaning = blind.verdict(as_proposed)[0] if as_proposed else None
    answers: list[Hashable] = []
    for opinion in opinions:
        meaning, relations = blind.verdict(opinion)
        in_order = tuple(relation for _, relation in sorted(relations))
        answers.append(in_order if meaning == proposed_meaning else (meaning, relations))
    return answers
