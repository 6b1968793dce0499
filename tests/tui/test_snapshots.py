"""Whole screens as plain text. After a deliberate change, run with ICDESK_WRITE_SNAPSHOTS=1."""

import os
from pathlib import Path

import pytest

from icdesk.tui.widgets.canvas import Canvas
from tests.charts import add_ward
from tests.screens import reviewing

SNAPSHOTS = Path(__file__).with_name("snapshots")
SCREENS = {
    "home": (None, "", (80, 24)),
    "new-map-form": (None, "n tab tab 7 enter", (80, 24)),
    "crosswalk": ("sample", "j", (80, 24)),
    "crosswalk-wide": ("sample", "j", (140, 24)),
    "chart": ("ward", "", (80, 24)),
}


@pytest.mark.parametrize("screen", SCREENS)
async def test_a_screen_looks_as_recorded(store, map_, screen):
    add_ward(store)
    name, presses, size = SCREENS[screen]
    async with reviewing(store, name, size=size) as person:
        await person.press(presses)
        seen = person.screen + "\n"
    path = SNAPSHOTS / f"{screen}.txt"
    if os.environ.get("ICDESK_WRITE_SNAPSHOTS"):
        path.write_text(seen, encoding="utf-8")
    assert seen == path.read_text(encoding="utf-8")


async def test_the_footer_stays_in_the_first_frame_after_a_refusal(store, map_, monkeypatch):
    async with reviewing(store, None) as person:
        await person.press("n tab tab 7")
        height = person.app.page.canvas.size.height
        # That frame is painted before the canvas hears that the refusal has taken some of its room.
        monkeypatch.setattr(Canvas, "on_resize", lambda _: None)
        await person.press("enter")
        assert person.app.page.canvas.size.height < height
        assert person.screen.endswith("escape cancel")
