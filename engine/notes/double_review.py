"""How far a chart's blind double review has come, for those who write codes from outside it."""

from collections.abc import Sequence
from enum import Enum, auto

from icdesk.db import annotation_sets, chart_opinions, teams
from icdesk.db.annotations import AnnotationSet
from icdesk.db.chart_queues import notes_of_chart
from icdesk.db.store import Store


class Stage(Enum):
    NONE = auto()
    """It was not drawn, or its review is over."""
    DRAWN = auto()
    """Two coders are to review it, and neither has begun."""
    BEGUN = auto()
    """From the first draft until the last disagreement is settled."""


class DoubleReview:
    """Valid within one transaction."""

    def __init__(self, store: Store, layer: AnnotationSet) -> None:
        self._store, self._layer = store, layer
        has_share = teams.double_share(store, layer.scope) > 0
        self._is_in_use = has_share or annotation_sets.has_blind_work(store, layer)
        self._stages: dict[int, Stage] = {}

    def stage(self, note_id: int) -> Stage:
        """Of the note's chart."""
        if self._is_in_use and note_id not in self._stages:
            self._read_chart(note_id)
        return self._stages.get(note_id, Stage.NONE)

    def _read_chart(self, note_id: int) -> None:
        store, layer = self._store, self._layer
        chart = notes_of_chart(store, layer.corpus, note_id)
        if not chart:
            return
        standing = chart_opinions.standing(store, layer, chart)
        has_drafts = any(chart_opinions.drafts(store, layer, id_) for id_ in standing.blind_notes)
        if standing.waiting or has_drafts or self._is_disputed(list(standing.pairs)):
            stage = Stage.BEGUN
        else:
            stage = Stage.DRAWN if standing.is_blind else Stage.NONE
        self._stages |= dict.fromkeys((note.id for note in chart), stage)

    def _is_disputed(self, compared_notes: Sequence[int]) -> bool:
        return any(
            coded.stored_state and coded.annotation.status.awaits_decision
            for note_id in compared_notes
            for coded in annotation_sets.of_note(self._store, self._layer, note_id)
        )
