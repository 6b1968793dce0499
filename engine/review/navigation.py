"""What moving through a map and through an annotation set share: leases and the saved place."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from icdesk.db import names, places, teams
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.crosswalks.rows import Map
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store

Work = TypeVar("Work", Map, AnnotationSet)


class Navigator(ABC, Generic[Work]):
    """One person's place among the items of their work: a map's rows, or a set's charts.

    An item is chosen and leased in one transaction, so that two people never get the same.
    """

    def __init__(self, store: Store, work: Work, user: str) -> None:
        self.store = store
        self.work: Work = work
        self.user = user
        self._takes_leases = False
        self._resume(places.recall(store, work.scope, user))

    @property
    def holder(self) -> str | None:
        """Who else has this item open."""
        item = self._open_item()
        return None if item is None else teams.holder(self.store, self.work.scope, self.user, item)

    def start_leasing(self) -> None:
        """Keep others off the open item from now on. A desk that serves one command never does."""
        self._takes_leases = not self._is_read_only()
        with self._writing():
            self._resume(places.recall(self.store, self.work.scope, self.user))
            self._lease_open_item()

    def leave(self) -> None:
        self._takes_leases = False
        teams.release(self.store, self.work.scope, self.user)

    def follow_renaming(self) -> bool:
        """Whether the work or a part of it has another name now. Raises if it was deleted."""
        before = self.work
        self.work = names.current(self.store, before)
        return self.work != before

    @abstractmethod
    def _open_item(self) -> int | None:
        """The id by which the open item is leased."""

    @abstractmethod
    def _place(self) -> dict[str, Any]:
        """The queue and the position in it, as JSON for `_resume`."""

    @abstractmethod
    def _resume(self, place: dict[str, Any]) -> None:
        """Open the saved item if it is free, or else the first. A first visit has no place."""

    def _is_read_only(self) -> bool:
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A transaction, unless the work has been deleted."""
        with self.store.writing():
            names.need(self.store, self.work)
            yield

    def _save_place(self) -> None:
        with self._writing():
            places.remember(self.store, self.work.scope, self.user, self._place())
            self._lease_open_item()

    def _lease_open_item(self) -> None:
        if self._takes_leases:
            teams.hold(self.store, self.work.scope, self.user, self._open_item())

    def _nothing_open(self, item: str) -> IcdeskError:
        names.need(self.store, self.work)
        return IcdeskError(f"No {item} is open. Go to the previous {item}, or change the queue.")


def end_of_queue(*, backward: bool) -> IcdeskError:
    return IcdeskError(f"That is the {'start' if backward else 'end'} of the queue.")
