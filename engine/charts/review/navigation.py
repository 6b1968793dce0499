"""One person's way through an annotation set: their queue, their place, and their lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from icdesk.db import names, places, teams
from icdesk.db.charts import queues
from icdesk.db.charts.annotations import AnnotationSet, CodeStatus
from icdesk.db.charts.queues import ChartOrder, ChartQueue, QueuePosition
from icdesk.db.crosswalks.queues import Reviewer
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.review import chart
from icdesk.engine.charts.review.cursor import ChartView

_WAITING = (CodeStatus.SUGGESTED, CodeStatus.CONFLICT)
_CONFLICTS = (CodeStatus.CONFLICT,)
_WHOLE_CHARTS = (ChartOrder.CHART, ChartOrder.CONFLICTS)
_PUT_FORWARD = tuple(status for status in CodeStatus if status is not CodeStatus.WITHHELD)


class ChartRoute:
    """A chart is chosen and leased in one transaction, so that two people never get the same."""

    def __init__(self, store: Store, annotation_set: AnnotationSet, user: str) -> None:
        self.store = store
        self.annotation_set = annotation_set
        self.user = user
        self.view: ChartView | None = None
        """None once the queue has run out."""
        self.queue = ChartQueue()
        self.stop: QueuePosition | None = None
        self._is_seated = False
        self._resume()

    @property
    def holder(self) -> str | None:
        """Who else has this chart open."""
        first_note = self.open_view().chart.notes[0]
        return teams.holder(self.store, self.annotation_set.scope, self.user, first_note.id)

    @property
    def owes_opinion(self) -> bool:
        standing = self.open_view().chart.standing
        return standing.is_blind and not standing.has_handed_in(self.user)

    def start_leasing(self) -> None:
        """Begin to take leases."""
        self._is_seated = True
        with self._writing():
            self._resume()
            self._hold()

    def follow_renaming(self) -> bool:
        """Whether the set or its corpus has another name now. Raises if it was deleted."""
        before, self.annotation_set = (
            self.annotation_set,
            names.current(self.store, self.annotation_set),
        )
        return self.annotation_set != before

    def leave(self) -> None:
        self._is_seated = False
        teams.release(self.store, self.annotation_set.scope, self.user)

    def open_view(self) -> ChartView:
        if self.view is None:
            names.need(self.store, self.annotation_set)
            raise IcdeskError("No chart is open. Press [ to look back, or s to change the queue.")
        return self.view

    def turn(self, *, backward: bool = False) -> None:
        """To the queue's next chart, decided or not."""
        with self._writing():
            if self.view is None:
                stop = self.stop if backward else None
                self.go(stop or self._first())
                return
            stop = self._step(self.stop, backward=backward)
            while stop and self.view.chart.note(stop.note_id):
                stop = self._step(stop, backward=backward)
            if stop is None:
                raise IcdeskError(f"That is the {'start' if backward else 'end'} of the queue.")
            self.go(stop)

    def jump(self, name: str) -> None:
        stop = queues.locate(self.store, self.annotation_set.corpus, name)
        if stop is None:
            raise IcdeskError(f"{self.annotation_set.corpus.name} has no chart or note {name!r}.")
        self.go(stop)

    def use_queue(self, queue: ChartQueue) -> None:
        with self._writing():
            before, self.queue = self.queue, queue
            stop = self._first()
            if stop is None:
                self.queue = before
                raise IcdeskError("That queue is empty, so nothing was changed.")
            self.go(stop)

    def go_on(self, *, was_waiting: bool) -> None:
        """After a code that awaited a decision, to the next that does. Else simply to the next."""
        view = self.open_view()
        if self._stay_in_chart(view, was_waiting):
            self.remember()
        elif was_waiting:
            self.go(self._next_waiting(self.stop))
        else:
            self.go(self._step(self.stop) or self._next_waiting(None))

    def go(self, stop: QueuePosition | None) -> None:
        self._show(stop)
        self.remember()

    def reload(self) -> None:
        """Read the chart's codes again, and stay on the same one."""
        if view := self.view:
            code, piece = view.code, view.piece
            view.chart = chart.load(self.store, self.annotation_set, view.chart.notes, self.user)
            mention = piece.mention if piece else code.lead if code else None
            spans = piece.evidence.spans if piece else ()
            view.move(0)
            if mention:
                view.point_at(mention.note_id, mention.annotation.key, spans)

    def remember(self) -> None:
        stop, code = self.stop, self.view.code if self.view else None
        if stop and code and self.queue.order is ChartOrder.CHART:
            stop = QueuePosition(code.lead.note_id, *code.key)
        place = asdict(self.queue) | {"stop": asdict(stop) if stop and self.view else None}
        with self._writing():
            places.remember(self.store, self.annotation_set.scope, self.user, place)
            self._hold()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A transaction, unless the set has been deleted."""
        with self.store.writing():
            names.need(self.store, self.annotation_set)
            yield

    def _hold(self) -> None:
        if self._is_seated:
            item = self.view.chart.notes[0].id if self.view else None
            teams.hold(self.store, self.annotation_set.scope, self.user, item)

    def _resume(self) -> None:
        if place := places.recall(self.store, self.annotation_set.scope, self.user):
            self.queue = ChartQueue(ChartOrder(place["order"]), place["system"], place["code"])
            self._show(QueuePosition(**place["stop"]) if place["stop"] else None)
        if not place or self.view is None or self.holder:
            self._show(self._first())

    def _stay_in_chart(self, view: ChartView, was_waiting: bool) -> bool:
        codes, stop = view.chart.codes, self.stop
        waiting = [index for index, code in enumerate(codes) if code.status in self._waited_for()]
        if self.queue.order is ChartOrder.CHART or self.owes_opinion:
            following = [] if was_waiting else list(range(view.cursor + 1, len(codes)))
            choices = following + sorted(waiting, key=lambda index: index < view.cursor)
        elif self.queue.order is ChartOrder.CONFLICTS:
            choices = sorted(waiting, key=lambda index: index < view.cursor)
        else:
            # The coder decided a neighbour of the code that the queue had brought them to.
            choices = [i for i in waiting if stop and codes[i].key == (stop.system, stop.code)]
        if choices:
            view.move(choices[0] - view.cursor)
        return bool(choices) or self.owes_opinion

    def _waited_for(self) -> tuple[CodeStatus, ...]:
        """Conflicts go to those who had no part in them, and to whoever asks for them."""
        is_party = self.view and self.view.chart.standing.has_handed_in(self.user)
        if self.queue.order is ChartOrder.CONFLICTS:
            return _CONFLICTS
        return (CodeStatus.SUGGESTED,) if is_party else _WAITING

    def _first(self) -> QueuePosition | None:
        return self._next_waiting(None) or self._step(None)

    def _next_waiting(self, start: QueuePosition | None) -> QueuePosition | None:
        return next(filter(None, self._searches(start)), None)

    def _searches(self, start: QueuePosition | None) -> Iterator[QueuePosition | None]:
        """Round the queue once, leaving flagged codes to the last."""
        origins, order = dict.fromkeys([start, None]), self.queue.order
        if order is ChartOrder.CONFLICTS:
            yield from (self._next_code(_CONFLICTS, origin) for origin in origins)
            return
        yield from (self._next_code(_WAITING, origin) for origin in origins)
        if order is ChartOrder.CHART:
            for origin in origins:
                yield queues.next_blind_chart(self.store, self.annotation_set, origin, self.user)
        yield from (self._next_code((CodeStatus.FLAGGED,), origin) for origin in origins)

    def _next_code(
        self, statuses: tuple[CodeStatus, ...], start: QueuePosition | None
    ) -> QueuePosition | None:
        order = self.queue.order
        taker = Reviewer(self.user, skips_own_opinions=order is not ChartOrder.CONFLICTS)
        stop = queues.next_code(
            self.store, self.annotation_set, self.queue, statuses, start, taker=taker
        )
        return QueuePosition(stop.note_id) if stop and order in _WHOLE_CHARTS else stop

    def _step(self, start: QueuePosition | None, *, backward: bool = False) -> QueuePosition | None:
        store, annotation_set, queue = self.store, self.annotation_set, self.queue
        if queue.order is ChartOrder.CHART:
            return queues.next_chart(store, annotation_set, start, self.user, backward=backward)
        listed = {ChartOrder.CODE: tuple(CodeStatus), ChartOrder.CONFLICTS: _CONFLICTS}
        statuses, taker = listed.get(queue.order, _PUT_FORWARD), Reviewer(self.user)
        return queues.next_code(
            store, annotation_set, queue, statuses, start, backward=backward, taker=taker
        )

    def _show(self, stop: QueuePosition | None) -> None:
        notes = (
            queues.notes_of_chart(self.store, self.annotation_set.corpus, stop.note_id)
            if stop
            else []
        )
        if not (stop and notes):
            self.view = None
            return
        self.stop = stop
        self.view = view = ChartView(
            chart.load(self.store, self.annotation_set, tuple(notes), self.user)
        )
        if stop.code:
            view.point_at(stop.note_id, (stop.system, stop.code))
        elif waiting := [
            (code.status not in self._waited_for(), index)
            for index, code in enumerate(view.chart.codes)
            if code.status.awaits_decision
        ]:
            view.move(min(waiting)[1])
