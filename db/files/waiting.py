"""Waiting for another program's lock, in a way that can be shown and interrupted."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from icdesk.db.errors import IcdeskError

WAITING = "Waiting for another program that is writing to the database. Ctrl-C quits."

_SHOWN_AFTER_SECONDS = 0.5
_LIMIT_SECONDS = 120
# SQLite's own wait tries ever less often, which favours whoever came last.
_SECONDS_BETWEEN_TRIES = 0.002

Result = TypeVar("Result")
WaitObserver = Callable[[bool], None]
"""Called again and again during a long wait, the first time with True. It may raise to end it."""

_OBSERVER: ContextVar[WaitObserver | None] = ContextVar("wait_observer", default=None)


class WaitEndedError(IcdeskError):
    """A wait was given up, so the change was not made."""


@contextmanager
def observed_by(observer: WaitObserver) -> Iterator[None]:
    """Give this observer to every database that is opened within the block."""
    token = _OBSERVER.set(observer)
    try:
        yield
    finally:
        _OBSERVER.reset(token)


@dataclass
class Waiter:
    observer: WaitObserver | None = field(default_factory=_OBSERVER.get)
    limit_seconds: float = _LIMIT_SECONDS

    def until_free(self, attempt: Callable[[], Result]) -> Result:
        """Repeat an attempt for as long as it meets a lock."""
        began, is_first = time.monotonic(), True
        while True:
            try:
                return attempt()
            except (sqlite3.OperationalError, BlockingIOError) as error:
                if not is_locked(error):
                    raise
            waited = time.monotonic() - began
            if waited >= self.limit_seconds:
                raise WaitEndedError(
                    f"Not saved: another program has held the database for {waited:.0f} seconds. "
                    "Let it finish, or close it, and try again."
                )
            if self.observer and waited >= _SHOWN_AFTER_SECONDS:
                self.observer(is_first)
                is_first = False
            time.sleep(_SECONDS_BETWEEN_TRIES)

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        before, self.limit_seconds = self.limit_seconds, seconds
        try:
            yield
        finally:
            self.limit_seconds = before


def is_locked(error: Exception) -> bool:
    """Whether the same attempt can succeed once somebody else has finished."""
    code = getattr(error, "sqlite_errorcode", None)
    return isinstance(error, BlockingIOError) or code in (
        sqlite3.SQLITE_BUSY,
        sqlite3.SQLITE_BUSY_RECOVERY,
    )
