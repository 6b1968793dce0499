"""How far a chart's blind double review has come, so that imports and new runs can spare it."""

from collections.abc import Sequence
from enum import Enum, auto

from icdesk.db import teams
from icdesk.db.charts import annotation_sets, opinions
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.charts.queues import notes_of_chart
from icdesk.db.store import Store


class DoubleReviewStage(Enum):
    NONE = auto()
    """It was not drawn, or its review is over."""
    DRAWN = auto()
    """Two coders are to review it, and neither has begun."""
    BEGUN = auto()
    """From the first draft until the last disagreement is settled."""


class DoubleReview:
    """The stages of a set's charts, each read once. Valid within one transaction."""

    def __init__(self, store: Store, annotation_set: AnnotationSet) -> None:
        self._store, self._set = store, annotation_set
        has_share = teams.double_share(store, annotation_set.scope) > 0
        self._is_in_use = has_share or annotation_sets.has_blind_work(store, annotation_set)
        self._stages: dict[int, DoubleReviewStage] = {}

    def stage(self, note_id: int) -> DoubleReviewStage:
        """Of the note's chart."""
        if self._is_in_use and note_id not in self._stages:
            self._read_chart(note_id)
        return self._stages.get(note_id, DoubleReviewStage.NONE)

    def _read_chart(self, note_id: int) -> None:
        store, annotation_set = self._store, self._set
        chart = notes_of_chart(store, annotation_set.corpus, note_id)
        if not chart:
            return
        blind_review = opinions.blind_review_state(store, annotation_set, chart)
        has_drafts = any(
            opinions.drafts(store, annotation_set, id_) for id_ in blind_review.blind_notes
        )
        if blind_review.waiting or has_drafts or self._is_disputed(list(blind_review.pairs)):
            stage = DoubleReviewStage.BEGUN
        elif blind_review.is_blind:
            stage = DoubleReviewStage.DRAWN
        else:
            stage = DoubleReviewStage.NONE
        self._stages |= dict.fromkeys((note.id for note in chart), stage)

    def _is_disputed(self, compared_notes: Sequence[int]) -> bool:
        return any(
            coded.stored_state and coded.annotation.status.awaits_decision
            for note_id in compared_notes
            for coded in annotation_sets.of_note(self._store, self._set, note_id)
        )
