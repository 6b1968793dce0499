"""One person's way through a map: their queue, their place in it, and their lease on that row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from icdesk.db import names, places, teams
from icdesk.db.crosswalks import maps, queues
from icdesk.db.crosswalks.queues import Order, Queue, Reviewer
from icdesk.db.crosswalks.rows import UNDECIDED, Map, Role, Row, Status
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks.review import blind


class Route:
    """A row is chosen and leased in one transaction, so that two people never get the same."""

    def __init__(self, store: Store, map_: Map, user: str) -> None:
        self.store = store
        self.map = map_
        self.user = user
        self.row: Row | None = None
        """As this person may see it."""
        self.queue = Queue()
        self._is_seated = False
        self._resume()

    @property
    def has_rows(self) -> bool:
        return queues.step(self.store, self.map, self.queue, None) is not None

    @property
    def has_rows_for_others(self) -> bool:
        undecided = replace(self.queue, statuses=self.queue.statuses & UNDECIDED)
        return queues.step(self.store, self.map, undecided, None) is not None

    @property
    def holder(self) -> str | None:
        """Who else has this row open."""
        return teams.holder(self.store, self.map.scope, self.user, self.open_row().position)

    def open_row(self) -> Row:
        if self.row is None:
            names.need(self.store, self.map)
            raise IcdeskError("No row is open. Press [ to look back, or s to change the queue.")
        return self.row

    def siblings(self, limit: int) -> list[Row]:
        rows = maps.siblings(self.store, self.map, self.open_row(), limit)
        return [self._as_seen(row) for row in rows]

    def start_leasing(self) -> None:
        """Begin to take leases. A desk that serves one command takes none."""
        self._is_seated = self.map.role is Role.WORKING
        with self._writing():
            self._resume()
            self._hold()

    def follow_renaming(self) -> bool:
        """Whether the map or its code sets have other names now. Raises if it was deleted."""
        before, self.map = self.map, names.current(self.store, self.map)
        return self.map != before

    def leave(self) -> None:
        self._is_seated = False
        teams.release(self.store, self.map.scope, self.user)

    def turn(self, *, backward: bool = False) -> None:
        with self._writing():
            row = self._step(self.row, backward=backward)
            if row is None:
                raise IcdeskError(f"That is the {'start' if backward else 'end'} of the queue.")
            self._go(row)

    def jump(self, typed: str) -> None:
        names.need(self.store, self.map)
        code = catalog.lookup(self.store, self.map.source, typed)
        row = maps.row(self.store, self.map, code.value)
        if row is None:
            raise IcdeskError(f"{code.value} is not a row of this map.")
        self._go(row)

    def use_queue(self, queue: Queue) -> None:
        self.queue = queue
        with self._writing():
            self._go(self._first())

    def reload(self) -> None:
        self._show(maps.row(self.store, self.map, self.row.source.value) if self.row else None)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A transaction, unless the map has been deleted."""
        with self.store.writing():
            names.need(self.store, self.map)
            yield

    def _resume(self) -> None:
        place = places.recall(self.store, self.map.scope, self.user)
        self.queue = _queue_from(place["queue"]) if place else Queue()
        last = maps.row(self.store, self.map, place["source"]) if place.get("source") else None
        is_free = last and not teams.holder(self.store, self.map.scope, self.user, last.position)
        self._show(last if is_free else self._first())

    def _first(self) -> Row | None:
        return self._next_open(None) or self._step(None)

    def _after(self, row: Row) -> Row | None:
        """In a queue of decided rows, simply the next. Otherwise the next that needs a decision."""
        if self.queue.statuses & UNDECIDED:
            return self._next_open(row)
        return self._step(row)

    def _next_open(self, start: Row | None) -> Row | None:
        """Round the queue once, leaving flagged rows to the last."""
        taker = replace(self._taker(), skips_own_opinions=not self.queue.is_adjudication)
        for statuses in (UNDECIDED - {Status.FLAGGED}, UNDECIDED):
            queue = replace(self.queue, statuses=self.queue.statuses & statuses)
            for origin in dict.fromkeys([start, None]):
                if row := queues.step(self.store, self.map, queue, origin, taker=taker):
                    return row
        return None

    def _step(self, start: Row | None, *, backward: bool = False) -> Row | None:
        taker = self._taker()
        return queues.step(self.store, self.map, self.queue, start, backward=backward, taker=taker)

    def _taker(self) -> Reviewer:
        queue = self.queue
        is_asked_for = queue.only or queue.chapter or queue.is_adjudication
        return Reviewer(self.user, keeps_to_assignment=not is_asked_for)

    def _go(self, row: Row | None) -> None:
        self._show(row)
        self._remember()

    def _show(self, row: Row | None) -> None:
        self.row = row and self._as_seen(row)

    def _as_seen(self, row: Row) -> Row:
        return replace(row, state=blind.seen_by(row.state, self.user))

    def _remember(self) -> None:
        queue = asdict(self.queue) | {"statuses": sorted(self.queue.statuses)}
        place = {"queue": queue, "source": self.row.source.value if self.row else None}
        with self._writing():
            places.remember(self.store, self.map.scope, self.user, place)
            self._hold()

    def _hold(self) -> None:
        if self._is_seated:
            item = self.row.position if self.row else None
            teams.hold(self.store, self.map.scope, self.user, item)


def _queue_from(fields: dict[str, str]) -> Queue:
    statuses = frozenset(map(Status, fields["statuses"]))
    return Queue(
        Order(fields["order"]), statuses, fields["chapter"], fields["text"], tuple(fields["only"])
    )
