"""How a coder's work enters the log: into the set, or under blind review into their own draft."""

import json
from collections.abc import Collection
from dataclasses import replace

from icdesk.db import log
from icdesk.db.charts import notes
from icdesk.db.charts import opinions as chart_opinions
from icdesk.db.charts.annotations import AnnotationSet, subject
from icdesk.db.charts.opinions import CHART, DRAFT, draft_subject
from icdesk.db.charts.queues import QueuePosition, notes_of_chart
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.charts.review import blind
from icdesk.engine.charts.review.changes import Edits
from icdesk.engine.charts.review.chart import CodedChart, CodeKey, load


class ChartLog:
    """One coder's access to a set's log. Methods that write need an open transaction."""

    def __init__(self, store: Store, annotation_set: AnnotationSet, user: str) -> None:
        self._store = store
        self._set = annotation_set
        self._user = user

    def record(self, kind: str, chart: CodedChart, edits: Edits) -> bool:
        """Whether anything changed."""
        for note_id, _ in edits:
            self.need_note(note_id)
        changes = self._changes(chart, edits, drafted=chart.blind_review.blind_notes)
        if not changes:
            return False
        blind_review = self._blind_review_as_shown(chart)
        if blind_review.is_blind and blind_review.has_handed_in(self._user):
            raise IcdeskError("You have handed this chart in. Take it back first.")
        log.record(self._store, self._set.scope, self._user, kind, changes)
        return True

    def hand_in(self, shown: CodedChart) -> None:
        """The second opinion to arrive also writes both into the set."""
        blind_review = self._blind_review_as_shown(shown)
        if not blind_review.is_blind:
            raise IcdeskError("This chart is not under blind review, so nothing needs handing in.")
        for note in shown.notes:
            self.need_note(note.id)
        own = load(self._store, self._set, shown.notes, self._user)
        is_changed = own.occurrences != shown.occurrences or self.is_regrouped(shown)
        if is_changed or blind_review.has_handed_in(self._user):
            raise StaleRowError("Not handed in: this chart has just changed. Look again.")
        opinions = [blind_review.first] if blind_review.first else []
        opinions.append(blind.opinion_of(own, self._user))
        changes = chart_opinions.handing_in(self._store, self._set, blind_review, opinions)
        if len(opinions) == 2:
            shared = load(self._store, self._set, shown.notes, None)
            changes += self._changes(shared, blind.merged(shared, opinions), drafted=())
        log.record(self._store, self._set.scope, self._user, "hand in", changes)

    def withdraw(self, shown: CodedChart) -> None:
        self._blind_review_as_shown(shown)
        changes = chart_opinions.withdrawing(shown.blind_review.waiting)
        log.record(self._store, self._set.scope, self._user, "withdraw", changes)

    def is_regrouped(self, shown: CodedChart) -> bool:
        """Whether a note has joined or left the chart since it was shown."""
        now = notes_of_chart(self._store, self._set.corpus, shown.notes[0].id)
        return [note.id for note in now] != [note.id for note in shown.notes]

    def reverse(self, *, redo: bool) -> tuple[log.Reversal, list[QueuePosition]]:
        """Undo or redo, and say where. An opinion that others have built on stays as it is."""
        scope = self._set.scope
        subjects = log.next_subjects(self._store, scope, self._user, redo=redo)
        parts = [json.loads(name) for name in subjects]
        covered = self._covered_notes(subjects)
        was_closed = bool(covered) and all(map(self._is_closed, covered))
        reversal = (log.redo if redo else log.undo)(self._store, scope, self._user)
        if parts and parts[0][0] == CHART:
            covered = covered or self._covered_notes(subjects)
            positions = [QueuePosition(note_id) for note_id in covered]
            is_final = bool(reversal.kept) or (was_closed and all(map(self._is_closed, covered)))
            # How many codes the second opinion changed says something about the first.
            reversal = replace(reversal, subjects=reversal.subjects[:1])
        elif parts and parts[0][0] == DRAFT:
            positions = [
                QueuePosition(note_id, system, code) for _, note_id, _, system, code in parts
            ]
            is_final = self._is_closed(positions[0].note_id)
        else:
            positions = [QueuePosition(*json.loads(name)) for name in reversal.subjects]
            is_final = False
        if is_final:
            raise IcdeskError(
                f"Not {'redone' if redo else 'undone'}: others have since built on that chart's "
                "opinions. Go to the chart, and change the code there."
            )
        return reversal, [
            position for position in positions if notes.get(self._store, position.note_id)
        ]

    def history(self, chart: CodedChart, key: CodeKey) -> list[log.Event]:
        """Of a code, on all the chart's notes. While it is blind, only the person's own."""
        events = []
        for note in chart.notes:
            is_blind = note.id in chart.blind_review.blind_notes
            pair = chart.blind_review.pairs.get(note.id, ())
            coders = [self._user] if is_blind else [opinion.by for opinion in pair]
            shared = subject(note.id, *key)
            names = [draft_subject(note.id, coder, *key) for coder in coders]
            for name in names if is_blind else [*names, shared]:
                found = log.history(self._store, self._set.scope, name)
                events += [replace(event, subject=shared) for event in found]
        return sorted(events, key=lambda event: event.action_id)

    def need_note(self, note_id: int) -> None:
        if notes.get(self._store, note_id) is None:
            raise IcdeskError("Not saved: this note has been deleted. Go to the next chart.")

    def _blind_review_as_shown(self, chart: CodedChart) -> chart_opinions.BlindReviewState:
        blind_review = chart_opinions.blind_review_state(self._store, self._set, chart.notes)
        if blind_review.blind_notes != chart.blind_review.blind_notes:
            turn = "begun" if blind_review.blind_notes - chart.blind_review.blind_notes else "ended"
            raise StaleRowError(f"Not saved: this chart's blind review has {turn}. Look again.")
        return blind_review

    def _is_closed(self, note_id: int) -> bool:
        """Whether two opinions have ended the note's blind review."""
        chart_notes = notes_of_chart(self._store, self._set.corpus, note_id)
        if not chart_notes:
            return False
        return (
            note_id in chart_opinions.blind_review_state(self._store, self._set, chart_notes).pairs
        )

    def _covered_notes(self, subjects: list[str]) -> list[int]:
        """Of the opinions that an action handed in or took back."""
        if not subjects:
            return []
        return chart_opinions.covered_notes(self._store, self._set, subjects[0])

    def _changes(
        self, chart: CodedChart, edits: Edits, *, drafted: Collection[int]
    ) -> list[log.Change]:
        """Edits of the `drafted` notes go into the person's own draft."""
        changes = []
        for note_id, new in edits:
            old = chart.occurrences.get((note_id, new.key))
            if old and replace(new, decided_at=old.annotation.decided_at) == old.annotation:
                continue
            before = old.stored_state if old else None
            shown = old.annotation.dumps() if old and before is None else None
            name = subject(note_id, *new.key)
            if note_id in drafted:
                name = draft_subject(note_id, self._user, *new.key)
            changes.append(log.Change(name, before, new.dumps(), shown))
        return changes
