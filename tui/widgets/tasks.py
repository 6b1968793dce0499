"""Slow work that runs in a worker thread, so that the screen stays alive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from icdesk.db.store import Store

Result = TypeVar("Result")


@dataclass(frozen=True)
class SlowTask(Generic[Result]):
    """An action returns one to have it run. Keys typed meanwhile wait for its end."""

    label: str
    """What the progress line says, such as "Exporting digestive"."""
    run: Callable[[Store], Result]
    """Called in the worker with a store of its own. It must touch no page and no desk."""
    show: Callable[[Result], object] = str
    """Gives the message, page or further task that the result leads to."""
    summary: Callable[[Result], str] | None = str
    """The message for a user who did not wait. None where the result is only for reading."""
