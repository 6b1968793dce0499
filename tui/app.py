"""The Textual app: it owns the stack of pages, and hands them keys strictly in order."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rich.control import Control
from rich.text import Text
from textual import events
from textual.app import App
from textual.driver import Driver
from textual.message import Message

from icdesk.db.errors import EXPECTED, explain
from icdesk.db.files.waiting import WAITING, WaitEndedError, observed_by
from icdesk.db.store import Store
from icdesk.tui.terminal_keys import install_parser, presses
from icdesk.tui.widgets.page import Page
from icdesk.tui.widgets.tasks import SlowTask

_POLL_SECONDS = 1
_QUIT_KEYS = ("ctrl+c", "ctrl+q")
_REVERSE, _PLAIN = "\x1b[0;7m", "\x1b[0m"


@dataclass(frozen=True)
class _RunningTask:
    task: SlowTask[Any]
    began: float = field(default_factory=time.monotonic)

    @property
    def progress(self) -> str:
        seconds = time.monotonic() - self.began
        escape = "goes back while it runs on" if self.task.summary else "gives it up"
        return f"{self.task.label}… {seconds:.0f} s. Escape {escape}."


class Workbench(App[None]):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, store: Store, user: str, pages: Callable[[], Sequence[Page]]) -> None:
        super().__init__(ansi_color=True)
        # The terminal's own sixteen colours suit light and dark themes, and are short to send.
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.store = store
        self.user = user
        self._first_pages = pages
        self._transitions: list[Awaitable[object]] = []
        self._quit_pressed = threading.Event()
        self._is_wait_shown = False
        self._poll_failure = ""
        self._typed_ahead: deque[str | events.Paste] = deque()
        self._awaited: _RunningTask | None = None
        """The task that keys are waiting for."""
        store.waiter.observer = self._show_wait
        install_parser()

    def get_driver_class(self) -> type[Driver]:
        """A wait for the database blocks the event loop, but not the thread that reads keys."""
        bench = self

        class QuitNoticingDriver(super().get_driver_class()):  # type: ignore[misc]
            def process_message(self, message: Message) -> None:
                if isinstance(message, events.Key) and message.key in _QUIT_KEYS:
                    bench._quit_pressed.set()
                super().process_message(message)

        return QuitNoticingDriver

    @property
    def page(self) -> Page:
        assert isinstance(self.screen, Page)
        return self.screen

    async def on_mount(self) -> None:
        try:
            for page in self._first_pages():
                await self.push_screen(page)
        except EXPECTED as error:
            self._exit_with(error)
            return
        self.set_interval(_POLL_SECONDS, self._poll)

    def open(self, page: Page) -> None:
        self._transitions.append(self.push_screen(page))

    def close_page(self) -> None:
        if len(self.screen_stack) <= 2:
            self.exit()
            return
        self._transitions.append(self.pop_screen())
        self.page.poll()

    @property
    def is_awaiting_task(self) -> bool:
        return self._awaited is not None

    def start_task(self, task: SlowTask[Any]) -> None:
        self._awaited = _RunningTask(task)
        self.page.message = self._awaited.progress
        self.run_worker(partial(self._run_in_worker, self._awaited), thread=True)

    async def on_event(self, event: events.Event) -> None:
        # Textual would post a key to the screen that is on top now, and go on to the next key.
        # One typed ahead could then reach a page that an earlier key is about to close.
        if isinstance(event, events.Key):
            if event.key in _QUIT_KEYS:
                self.exit()
            self._typed_ahead.extend(presses(event))
        elif isinstance(event, events.Paste):
            self._typed_ahead.append(event)
        else:
            await super().on_event(event)
            return
        await self._handle_typed_ahead()

    async def _handle_typed_ahead(self) -> None:
        while self._typed_ahead and not self._exit:
            if self._awaited and self._typed_ahead[0] != "escape":
                return
            self._awaited = None
            await self._act(partial(self._handle, self._typed_ahead.popleft()))

    async def _handle(self, typed: str | events.Paste) -> None:
        if isinstance(typed, str):
            await self.page.press(typed)
        else:
            self.page.paste(typed.text)

    async def _act(self, action: Callable[[], Awaitable[None]]) -> None:
        """Run an action to its end, with the pages that it opens or closes."""
        self.page.message = ""
        try:
            await action()
        except EXPECTED as error:
            self.page.fail(error)
            if isinstance(error, WaitEndedError) and self._quit_pressed.is_set():
                self._exit_with(error)
        while self._transitions:
            await self._transitions.pop(0)
        self.page.redraw()
        self._clear_wait()

    def _run_in_worker(self, running: _RunningTask) -> None:
        try:
            with observed_by(self._end_wait_on_quit), Store(self.store.path) as store:
                result = running.task.run(store)
        except Exception as error:
            self.call_later(self._end_task, running, None, error)
        else:
            self.call_later(self._end_task, running, result, None)

    async def _end_task(self, running: _RunningTask, result: Any, error: Exception | None) -> None:
        task = running.task

        async def show_result() -> None:
            if error:
                self.page.fail(error)
            else:
                self.page.finish(task.show(result))

        if running is self._awaited:
            self._awaited = None
            await self._act(show_result)
            await self._handle_typed_ahead()
        elif task.summary:
            # The user has gone on to other work, so no page opens under their hands.
            self.page.message = (
                f"{task.label} failed. {explain(error)}" if error else task.summary(result)
            )
            self.page.redraw()

    def _show_wait(self, is_first: bool) -> None:
        """Written straight to the terminal, since Textual paints nothing until the wait ends."""
        self._end_wait_on_quit(is_first)
        _leave_dropped_terminal(self)
        if is_first and self._driver:
            width, height = self.size
            line = f"{WAITING:{width}.{width}}"
            self._driver.write(f"{Control.move_to(0, max(height - 2, 0))}{_REVERSE}{line}{_PLAIN}")
            self._driver.flush()
            self._is_wait_shown = True

    def _end_wait_on_quit(self, is_first: bool) -> None:
        if self._quit_pressed.is_set():
            raise WaitEndedError("You quit during a wait, so the change in hand was not saved.")

    def _clear_wait(self) -> None:
        if self._is_wait_shown:
            self._is_wait_shown = False
            self.page.refresh()

    def _exit_with(self, error: Exception) -> None:
        self.exit(return_code=1, message=Text(explain(error)))

    def _poll(self) -> None:
        if self._awaited:
            self.page.message = self._awaited.progress
            self.page.redraw()
        elif not self._exit:
            self._checkpoint_and_poll_page()
        _leave_dropped_terminal(self)

    def _checkpoint_and_poll_page(self) -> None:
        try:
            self.store.checkpoint()
            has_changed = self.page.poll()
        except EXPECTED as error:
            # Told once, so that it does not keep covering the answers to keys.
            has_changed = explain(error) != self._poll_failure
            if has_changed:
                self._poll_failure = self.page.message = explain(error)
        if has_changed:
            self.page.redraw()
        self._clear_wait()

    def _fatal_error(self) -> None:
        """Textual's crash screen prints local variables, and those hold patients' notes."""
        self._exit_renderables.append(
            Text(explain(self._exception or sys.exception() or Exception()))
        )
        self._close_messages_no_wait()


def _leave_dropped_terminal(app: App[None]) -> None:
    # Where no SIGHUP follows a dropped line, Textual would spin on it, and cannot shut down.
    if not app.is_headless and not os.isatty(0):
        os._exit(1)
