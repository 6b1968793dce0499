"""The Textual app: it owns the stack of pages, and hands them keys strictly in order."""

import os
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence

from rich.control import Control
from rich.text import Text
from textual import events
from textual.app import App
from textual.driver import Driver
from textual.message import Message

from icdesk.db.errors import EXPECTED, explain
from icdesk.db.store import Store
from icdesk.db.waiting import WAITING, WaitEndedError
from icdesk.tui.widgets.page import Page

_POLL_SECONDS = 1
_QUIT_KEYS = ("ctrl+c", "ctrl+q")
_REVERSE, _PLAIN = "\x1b[0;7m", "\x1b[0m"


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
        store.waiter.observer = self._show_wait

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

    async def on_event(self, event: events.Event) -> None:
        # Textual would post a key to the screen that is on top now, and go on to the next key.
        # One typed ahead could then reach a page that an earlier key is about to close.
        if isinstance(event, events.Key):
            for press in _presses(event):
                await self._press(press)
        elif isinstance(event, events.Paste):
            self.page.paste(event.text)
            self.page.canvas.redraw()
        else:
            await super().on_event(event)

    async def _press(self, press: str) -> None:
        if press in _QUIT_KEYS:
            self.exit()
        if self._exit:
            return
        self.page.message = ""
        try:
            await self.page.press(press)
        except EXPECTED as error:
            self.page.message = explain(error)
            if isinstance(error, WaitEndedError) and self._quit_pressed.is_set():
                self._exit_with(error)
        while self._transitions:
            await self._transitions.pop(0)
        self.page.canvas.redraw()
        self._clear_wait()

    def _show_wait(self, is_first: bool) -> None:
        """Written straight to the terminal, since Textual paints nothing until the wait ends."""
        if self._quit_pressed.is_set():
            raise WaitEndedError("You quit during a wait, so the change in hand was not saved.")
        _leave_dropped_terminal(self)
        if is_first and self._driver:
            width, height = self.size
            line = f"{WAITING:{width}.{width}}"
            self._driver.write(f"{Control.move_to(0, max(height - 2, 0))}{_REVERSE}{line}{_PLAIN}")
            self._driver.flush()
            self._is_wait_shown = True

    def _clear_wait(self) -> None:
        if self._is_wait_shown:
            self._is_wait_shown = False
            self.page.canvas.refresh()

    def _exit_with(self, error: Exception) -> None:
        self.exit(return_code=1, message=Text(explain(error)))

    def _poll(self) -> None:
        if not self._exit:
            self._checkpoint_and_look()
        _leave_dropped_terminal(self)

    def _checkpoint_and_look(self) -> None:
        try:
            self.store.checkpoint()
            has_changed = self.page.poll()
        except EXPECTED as error:
            # Told once, so that it does not keep covering the answers to keys.
            has_changed = explain(error) != self._poll_failure
            if has_changed:
                self._poll_failure = self.page.message = explain(error)
        if has_changed:
            self.page.canvas.redraw()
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


def _presses(event: events.Key) -> list[str]:
    # Enter typed before the app has the terminal arrives as a line feed.
    if event.key == "ctrl+j":
        return ["enter"]
    if not event.is_printable or event.key == "space":
        return [event.key]
    # A slow link delivers Escape and the next letter together, which reads as Alt.
    return ["escape"] * event.key.startswith("alt+") + [str(event.character)]
