"""Following background jobs from a screen that goes on with its own work."""

from icdesk.db.jobs import JobState
from icdesk.db.store import Store
from icdesk.engine.runtime import jobs
from icdesk.tui.widgets.page import Page


class JobWatch:
    def __init__(self, store: Store, *names: str) -> None:
        self._store = store
        self._names = names
        self._running: dict[str, str] = {}

    @property
    def line(self) -> str:
        return "; ".join(self._running.values())

    def expect(self, page: Page, name: str) -> None:
        """A job was just started, and its end is to be told however soon it comes."""
        self._running[name] = ""
        self.poll(page)

    def poll(self, page: Page) -> bool:
        """Whether anything changed. A job that has ended leaves its summary as the message."""
        found = {name: job for name, job in jobs.watch(self._store).items() if name in self._names}
        before = self._running
        self._running = {
            n: jobs.describe(job) for n, job in found.items() if job.state is JobState.RUNNING
        }
        for name in (before.keys() - self._running.keys()) & found.keys():
            page.message = jobs.describe(found[name])
        return before != self._running
