import csv

import pytest
from rich.style import Style
from rich.text import Text
from textual import events

from icdesk.db import log
from icdesk.db.crosswalks import maps
from icdesk.db.jobs import JobState
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.runtime import jobs
from icdesk.tui.widgets.lines import Scroller
from tests.charts import add_ward
from tests.samples import add_map
from tests.screens import reviewing


def _stored(store, map_):
    return {
        row.source.value: f"{row.state.status} {row.state.entry}"
        for row in maps.each_row(store, map_)
        if row.stored_state
    }


@pytest.mark.parametrize(
    ("presses", "stored"),
    [
        ("enter", "accepted K02.61"),
        ("ctrl+j", "accepted K02.61"),
        ("3", "accepted K02.51"),
        ("j j k enter", "accepted K02.62"),
        ("x enter", "accepted K02.62"),
        ("0", "no_map no map"),
        ("j o j & enter", "accepted (K02.61 or K02.62) and K02.51"),
        ("j & j O enter", "accepted K02.51 or [K02.61 and K02.62]"),
        ("= j o < enter", "accepted K02.61 (equivalent) or K02.62 (narrower)"),
        ("f", "flagged None"),
        ("/ c r o h n enter enter", "accepted K50.90"),
        ("/ k 3 5 8 enter & enter", "accepted K02.61 and K35.80"),
        ("/ c r o escape enter", "accepted K02.61"),
        ("t h h k enter l j enter enter", "accepted A00.9"),
        ("2 u 3 u u U", "accepted K02.51"),
        ("? j q H q i escape 9 enter", "accepted K02.61"),
    ],
)
async def test_keys_store_a_decision(store, map_, presses, stored):
    async with reviewing(store) as person:
        await person.press(presses)
    assert _stored(store, map_) == {"521.07": stored}


async def test_keys_typed_ahead_act_once_each_on_their_own_row(store, map_):
    async with reviewing(store) as person:
        await person.press("2 c n o 0 backspace enter 0 / b 2 0 enter enter g 0 4 2 enter enter")
        assert "001.0" in person.sees
    assert [(event.subject, event.kind) for event in log.every_event(store, map_.scope)] == [
        ("521.07", "pick"),
        ("521.06", "comment"),
        ("521.06", "no map"),
        ("540.9", "accept"),
        ("042", "accept"),
    ]
    assert maps.row(store, map_, "521.06").state.comment == "no"


async def test_escape_and_a_letter_that_arrive_together_are_two_keys(store, map_):
    async with reviewing(store) as person:
        await person.press("2 /")
        person.app.post_message(events.Key("alt+u", "u"))
        await person.press("")
        assert "Undid pick." in person.sees


async def test_pasted_text_is_never_taken_for_commands(store, map_):
    async with reviewing(store) as person:
        person.app.post_message(events.Paste("10 of"))
        await person.press("")
    assert _stored(store, map_) == {}


async def test_place_queue_and_undo_survive_a_restart(store, map_):
    async with reviewing(store) as person:
        await person.press("s c o d e enter enter")
    async with reviewing(store) as person:
        assert "queue: code order" in person.sees
        assert "─ 042 " in person.sees
        await person.press("u H")
        assert "ana: accept -> accepted; A00.0" in person.sees
    assert _stored(store, map_) == {}


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_row_shows_its_context(store, map_, size):
    async with reviewing(store, size=size) as person:
        for text in (
            "used 1,204x",
            "Digestive diseases > 521 Diseases of teeth",
            "Cavity, smooth surface",
            "521.06 > K02.51",
            "a synthetic reason",
            "worn teeth",
            "0.50 score",
        ):
            assert text in person.sees


async def test_a_long_message_does_not_hide_what_enter_will_store(store, map_):
    async with reviewing(store) as person:
        await person.press("L")
        assert len(person.app.page.message) > 80
        assert "enter ->  K02.61" in person.sees


async def test_brackets_and_control_codes_stay_text(store, map_, desk):
    desk.jump("042")
    desk.comment("[bold]\x1b[2Jsee")
    async with reviewing(store) as person:
        assert "virus [HIV] disease [/b]" in person.sees
        assert "[bold]\ufffd[2Jsee" in person.sees


@pytest.mark.parametrize("size", [(80, 24), (20, 6)])
async def test_no_key_crashes_a_finished_map_or_a_tiny_terminal(store, map_, size):
    async with reviewing(store, size=size) as person:
        await person.press("t q / a escape 1 1 1 1 1")
        await person.press("enter 1 0 j o & O x = f c i H t enter q / b 2 0 enter ] [ U")
        assert person.app.is_running
    assert maps.tally(store, map_).decided == 5


async def test_export_asks_before_replacing_a_file(store, map_, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "sample.csv"
    path.write_text("mine")
    async with reviewing(store) as person:
        await person.press("enter e enter enter")
        assert path.read_text() == "mine"
        await person.press("shift+tab shift+tab d e c tab tab tab r enter")
        assert "See sample.csv." in " ".join(person.sees.split())
    assert [row["source_code"] for row in csv.DictReader(path.open())] == ["521.07"]


async def test_home_starts_cancels_resumes_and_clears_a_run(store, map_):
    async with reviewing(store, None) as person:
        assert "0/5 decided" in person.sees
        await person.press("n tab tab 7 enter")
        assert "old has no chapter '7'" in person.sees
        await person.press("backspace 9 enter x")
        cancelled = jobs.watch(store)["map old-new-9"]
        assert cancelled.state is JobState.STOPPED
        assert "stopped: cancelled" in person.sees
        await person.press("r x")
        resumed = jobs.watch(store)["map old-new-9"]
        assert (resumed.id, resumed.arguments) == (cancelled.id + 1, cancelled.arguments)
        await person.press("x")
        assert "old-new-9" not in person.sees
        await person.press("enter enter q")
        assert "1/5 decided" in person.sees


async def test_the_home_cursor_stays_on_its_item_when_another_arrives(store):
    add_ward(store)
    async with reviewing(store, None) as person:
        add_map(store)
        person.app.page.poll()
        await person.press("enter")
        assert person.sees.startswith("ward:suggested")


@pytest.mark.parametrize("press", ["o", "O", "&"])
async def test_adding_a_code_twice_says_so_and_reopens_nothing(store, map_, press):
    async with reviewing(store) as person:
        await person.press(f"enter [ {press}")
        assert "K02.61 is in the entry already" in person.sees
    assert _stored(store, map_) == {"521.07": "accepted K02.61"}


@pytest.mark.parametrize(("code", "warned"), [("B20", True), ("K50.90", False)])
async def test_a_target_outside_the_searched_chapter_is_taken_with_a_warning(store, code, warned):
    map_ = add_map(store, target_chapter="11")
    async with reviewing(store) as person:
        await person.type(f"/{code}")
        await person.press("enter")
        assert ("is outside chapter 11" in person.sees) is warned
        await person.press("enter")
    assert _stored(store, map_) == {"521.07": f"accepted {code}"}


async def test_a_refused_answer_is_kept_and_keys_typed_ahead_decide_nothing(store, map_):
    async with reviewing(store) as person:
        await person.press("g 0 4 3 enter enter enter backspace 2 enter")
        assert "─ 042 ─" in person.sees
    assert _stored(store, map_) == {}


async def test_a_comment_outlasts_a_colleagues_change(store, map_):
    async with reviewing(store) as person:
        await person.press("c a s k")
        ben = Desk(store, map_, "ben")
        ben.jump("521.07")
        ben.flag()
        await person.press("enter")
        assert "ben has just changed this" in person.sees
        await person.press("enter")
    assert maps.row(store, map_, "521.07").state.comment == "ask"


async def test_colours_can_be_read_on_white_and_on_black(store, map_):
    add_ward(store)
    colours = set()
    async with reviewing(store) as person:
        for presses in ("f", "x", "enter [", "a", "/ k", "escape q j enter", "f", "enter", "0"):
            await person.press(presses)
            lines = person.app.page.canvas.lines
            colours |= {Style.parse(span.style).color for line in lines for span in line.spans}
    assert {colour.name for colour in colours if colour} == {"magenta", "red"}


async def test_the_text_cursor_needs_no_colour(store, map_):
    async with reviewing(store) as person:
        await person.press("c a b left")
        parts = person.app.page.field.editor.render_line(0)
        assert [part.text for part in parts if part.style.reverse] == ["b"]
        assert all(part.style.bgcolor.is_default for part in parts)


async def test_a_crash_shows_no_private_text(store, map_, monkeypatch, capsys):
    def fail(desk, text):
        raise ValueError(text)

    monkeypatch.setattr(Desk, "comment", fail)
    with pytest.raises(ValueError, match="Smith"):
        async with reviewing(store) as person:
            await person.press("c S m i t h enter")
    shown = "".join(capsys.readouterr())
    assert "icdesk met a bug: ValueError" in shown
    assert "Smith" not in shown


def test_a_list_scrolls_no_further_than_the_cursor_needs():
    items = [[Text("a")], [Text("b"), Text("b")], [Text("c")], [Text("d")], [Text("e")]]
    scroller = Scroller()
    shown = [
        "".join(line.plain for line in scroller.visible(items, cursor, 3))
        for cursor in (0, 1, 2, 3, 4, 3, 2, 1, 0)
    ]
    assert shown == ["abb", "abb", "bbc", "cde", "cde", "cde", "cde", "bbc", "abb"]
