import json
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from icdesk.db import teams
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Code
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry, Target
from icdesk.db.crosswalks.rows import Row, RowState, Status
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.versions import checks, versions
from icdesk.engine.crosswalks.versions.report import Share, shown
from tests import samples
from tests.screens import reviewing

MARKUP = "</title><script>alert(1)</script><img src=x> &amp; [/b]"


@pytest.fixture
def report(icdesk):
    def rows(section, *options, name="sample"):
        made = json.loads(icdesk("map", "report", name, "--json", *options).out)
        return made[section]["rows"]

    return rows


def import_(icdesk, tmp_path, name, lines, source="old", target="new"):
    (tmp_path / "gem.txt").write_text(lines)
    sets = ("--source", source, "--target", target)
    assert icdesk("map", "import", name, "gem.txt", *sets, "--as", "decisions").code == 0


def row(source, *targets, parent="P"):
    return Row(Code(source, "", parent), 0, None, RowState(Status.ACCEPTED, Entry(targets)), None)


def test_progress_by_rows_and_by_usage(icdesk, report, desk):
    desk.accept()
    assert report("progress") == [
        {"status": "proposed", "rows": 4, "share": 0.8, "usage_share": 445 / 1649},
        {"status": "accepted", "rows": 1, "share": 0.2, "usage_share": 1204 / 1649},
    ]
    assert "Decided: 1 of 5 rows, 73.0% of usage." in icdesk("map", "report", "sample").out
    assert [shown(Share(share)) for share in (0.9999, 1)] == ["99.9%", "100.0%"]


def test_reviewers_and_agreement(icdesk, tmp_path, monkeypatch, report, store, desk):
    monkeypatch.setenv("ICDESK_USER", "cy")
    import_(icdesk, tmp_path, "sample", "042 NoDx 11000\n0010 A000 00000\n")
    teams.set_double_share(store, desk.map.scope, 1, by="lead")
    for user, second in (("ana", 1), ("ben", 2)):
        own = Desk(store, desk.map, user)
        for source, number in (("521.07", 1), ("521.06", second)):
            own.jump(source)
            own.pick(number)
    counts = [(r["reviewer"], r["one_by_one"], r["imported"]) for r in report("reviewers")]
    assert counts == [("ana", 1, 0), ("ben", 1, 0), ("cy", 0, 2)]
    assert report("agreement") == [
        {"pairs": 2, "agreeing": 1, "share": 0.5, "kappa": 0, "conflicts": 1}
    ]


def test_a_version_keeps_the_bound_of_a_batch_that_is_later_taken_back(report, store):
    desk = Desk(store, samples.add_map(store, calibrated=True), "ana")
    bulk_accept.draw(desk, 0, 1)
    bulk_accept.abandon(desk)
    bulk_accept.draw(desk, 0, 2)
    desk.accept()
    desk.accept()
    bulk_accept.finish(desk)
    versions.freeze(store, desk.map, "v1", "ana")
    bulk_accept.take_back(desk, 2)

    def batches(name):
        rows = report("bulk_accepts", name=name)
        return [(r["stage"], r["standing"], r["error_bound"]) for r in rows]

    # With no error in two, the bound is 1 - 0.05 ** (1 / 2) = 0.7764.
    assert batches("sample@v1") == [("abandoned", 0, None), ("accepted", 3, 0.777)]
    assert batches("sample")[1] == ("taken back", 0, 0.777)


def test_targets_are_checked_against_any_release(icdesk, tmp_path, report, store):
    import_(icdesk, tmp_path, "sample", "042 B20 00000\n0010 A00 10000\n5409 K3580 10000\n")
    assert [r["problem"] for r in report("targets")] == ["A00 is not billable in new"]
    codes = tuple(code for code in samples.NEW.codes if code.value != "B20")
    code_sets.add_set(store, "newer", replace(samples.NEW, codes=codes))
    assert report("targets", "--release", "newer")[1]["problem"] == "B20 is not in newer"
    assert "not ICD-10-CM" in icdesk("map", "report", "sample", "--release", "old").err


def test_a_lone_sibling_in_another_chapter():
    codes = {code.value: code for code in samples.NEW.codes}
    teeth = [row(str(number), Target("K02.51")) for number in range(3)]
    odd, stranger = row("odd", Target("B20")), row("stranger", Target("B20"), parent="Q")
    assert [f.row for f in checks.odd_siblings([*teeth, odd, stranger], codes)] == [odd]
    assert not list(checks.odd_siblings([*teeth[:2], odd], codes))
    assert not list(checks.odd_siblings([*teeth, odd, row("also", Target("B20"))], codes))


@pytest.mark.parametrize(
    ("forward", "problem"),
    [
        ("52107 K0261 00000", None),
        ("52106 K0261 10000", None),
        ("52106 K0262 00000", None),
        ("52106 K0261 00000", "back does not map its exact target back to it"),
        ("5409 K0261 10000", "back maps no target back into 540"),
        ("52107 NoDx 11000", "back maps K02.61 to it"),
    ],
)
def test_disagreement_with_the_reverse_map(icdesk, tmp_path, report, store, forward, problem):
    import_(icdesk, tmp_path, "sample", f"042 B20 00000\n{forward}\n")
    assert "there is no reverse map" in icdesk("map", "report", "sample").out
    import_(icdesk, tmp_path, "back", "K0261 52107 10000\n", "new", "old")
    assert [r["problem"] for r in report("reverse")] == [problem] * bool(problem)


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_keeps_text_as_text(icdesk, tmp_path, store):
    Desk(store, samples.add_map(store, MARKUP), f"é {MARKUP}").accept()
    assert icdesk("map", "report", MARKUP, "--html", "r.html").code == 0
    page = Parsed((tmp_path / "r.html").read_text("utf-8"))
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    assert f"é {MARKUP}" in page.texts
    assert page.texts.count(f"{MARKUP}: ICD-9-CM v1 to ICD-10-CM v2") == 2
    assert "73.0%" in page.texts


@pytest.mark.parametrize("width", [50, 80, 160])
async def test_the_report_by_keyboard(store, map_, tmp_path, monkeypatch, width):
    monkeypatch.chdir(tmp_path)
    Desk(store, map_, "[/b]").accept()
    (tmp_path / "sample.html").write_text("earlier")
    async with reviewing(store, None, size=(width, 24)) as person:
        await person.press("v enter")
        assert "accepted  1     20.0%  73.0%" in person.sees
        assert "\n[/b]" in person.sees
        await person.press("q v j enter enter")
        assert (tmp_path / "sample.html").read_text() == "earlier"
        await person.press("tab right enter")
    assert "Decided: 1 of 5 rows" in (tmp_path / "sample.html").read_text()
    assert maps.all_maps(store) == [map_]
