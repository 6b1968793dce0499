"""Driving the screens with key presses."""

from contextlib import asynccontextmanager

from textual import events

from icdesk.tui.app import Workbench
from icdesk.tui.home import first_pages
from icdesk.tui.widgets.form import Form

_NAMED = {"enter": "\r", "escape": "\x1b", "tab": "\t", "space": " "}


class Person:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    async def press(self, presses, *, wait=True):
        """Send keys, separated by spaces, all at once, as a fast typist on a slow link does."""
        for press in presses.split():
            character = press if len(press) == 1 else _NAMED.get(press)
            self.app.post_message(events.Key(press, character))
        await self.pilot.pause()
        while wait and self.app.is_awaiting_task:
            await self.pilot.pause(0.01)
            if not self.app.is_awaiting_task:
                await self.pilot.pause()

    async def type(self, text):
        await self.press(" ".join("space" if letter == " " else letter for letter in text))

    @property
    def screen(self):
        """The terminal's cells, as Textual composes them."""
        return "\n".join(
            strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()
        )

    @property
    def sees(self):
        if isinstance(self.app.page, Form):
            return self.screen
        return "\n".join(line.plain for line in self.app.page.canvas.lines)


@asynccontextmanager
async def reviewing(store, name="sample", user="ana", size=(80, 24)):
    """The app on the named map, or on the home screen if the name is None."""
    app = Workbench(store, user, lambda: first_pages(store, user, name))
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        yield Person(pilot)
