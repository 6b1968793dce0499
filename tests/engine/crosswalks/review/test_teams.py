"""Several people on one map."""

import csv
import gzip
import io
import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score

from icdesk.db import limits, teams
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.queues import Queue
from icdesk.db.crosswalks.rows import Status
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review import agreement, bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.review import team
from tests import samples
from tests.benchmarks import team_stress
from tests.released import database
from tests.screens import reviewing


def leasing_desks(store, map_, *users):
    desks = [Desk(store, map_, user) for user in users]
    for desk in desks:
        desk.start_leasing()
    return desks


def at(desk):
    return desk.row and desk.row.source.value


def state(store, map_, source="521.07"):
    return maps.row(store, map_, source).state


def decide(store, map_, user, number, source="521.07"):
    desk = Desk(store, map_, user)
    desk.jump(source)
    desk.pick(number)
    return desk


@pytest.fixture
def twice(store, map_):
    team.review_twice(store, map_, 1, by="lead")
    return map_


def test_queues_never_hand_out_an_open_row(store, map_):
    ana, ben = leasing_desks(store, map_, "ana", "ben")
    assert (at(ana), at(ben)) == ("521.07", "521.06")
    ana.accept()
    assert at(ana) == "540.9"
    ben.turn()
    assert at(ben) == "001.0"
    ana.leave()
    assert [at(desk) for desk in leasing_desks(store, map_, "cho", "dan")] == ["521.06", "540.9"]


def test_an_expired_lease_passes_on_and_the_late_decision_is_refused(store, map_, monkeypatch):
    monkeypatch.setattr(teams, "LEASE_SECONDS", 0)
    ana, ben = leasing_desks(store, map_, "ana", "ben")
    assert at(ana) == at(ben) == "521.07"
    ben.pick(2)
    with pytest.raises(StaleRowError, match="ben"):
        ana.accept()
    assert ana.row.state == state(store, map_)
    assert (ana.row.state.decided_by, ana.row.entry.codes) == ("ben", ("K02.62",))


def test_a_desk_that_serves_a_command_takes_no_lease(store, map_, desk):
    desk.use_queue(Queue())
    assert at(*leasing_desks(store, map_, "ben")) == at(desk)


def test_assigned_chapters_go_to_their_reviewer_only(store, map_, icdesk):
    assigned = icdesk("map", "assign", "sample", "ana", "--chapter", "1", "--json")
    assert json.loads(assigned.out) == {"ana": ["1"]}
    for desk in leasing_desks(store, map_, "ben", "ana"):
        while desk.row:
            desk.accept()
    by = {row.source.value: row.state.decided_by for row in maps.each_row(store, map_)}
    assert by == {"001.0": "ana", "042": "ana", "521.06": "ben", "521.07": "ben", "540.9": "ben"}
    assert "another person to chapter 1" in icdesk("map", "double-review", "sample").err
    assert icdesk("map", "assign", "sample", "ana", "--clear", "--json").out.strip() == "{}"


def team_actions(icdesk, *name):
    lines = csv.DictReader(io.StringIO(icdesk("audit", *name, "-o", "-").out))
    return [
        (line["user"], line["name"], line["kind"], json.loads(line["detail"]))
        for line in lines
        if line["kind"] in ("assign", "unassign", "double review")
    ]


def test_each_change_to_the_team_is_audited_once_and_leaves_undo_alone(store, desk, icdesk):
    desk.accept()
    for command in (
        "assign sample ben --chapter 9",
        "assign sample ben --chapter 9",
        "double-review sample --share 0.2",
        "double-review sample --share 0.2",
        "assign sample ben --clear",
    ):
        assert icdesk("--user", "ana", "map", *command.split()).code == 0
    expected = [
        ("ana", "sample", "assign", {"reviewer": "ben", "chapter": "9"}),
        ("ana", "sample", "double review", {"share": 0.2, "previous": 0}),
        ("ana", "sample", "unassign", {"reviewer": "ben", "chapters": ["9"]}),
    ]
    assert team_actions(icdesk) == team_actions(icdesk, "sample") == expected
    assert desk.undo().kind == "accept"
    team.assign(store, desk.map, "cho", ["1"], by="ana")
    assert desk.redo().kind == "accept"
    assert teams.assignments(store, desk.map) == {"cho": ["1"]}


def test_a_format_15_database_keeps_its_team_and_logs_later_changes(tmp_path, icdesk):
    released = database.FOLDER / "format-15" / "icdesk.db.gz"
    (tmp_path / "icdesk.db").write_bytes(gzip.decompress(released.read_bytes()))
    with Store(tmp_path / "icdesk.db") as store:
        map_ = maps.named(store, "sure")
        assert teams.assignments(store, map_) == {"ben": ["9"]}
        assert teams.double_share(store, maps.named(store, "twice").scope) == 1
        team.unassign(store, map_, "ben", by="ana")
        assert teams.assignments(store, map_) == {}
    assert team_actions(icdesk) == [
        ("ana", "sure", "unassign", {"reviewer": "ben", "chapters": ["9"]})
    ]


def test_assigning_a_chapter_that_the_map_lacks_says_so(store, map_, icdesk):
    maps.add(store, "empty", map_.source, map_.target, map_.role)
    assert "no rows in chapter 9" in icdesk("map", "assign", "empty", "ana", "--chapter", "9").err
    assert "no rows" not in icdesk("map", "assign", "sample", "ana", "--chapter", "9").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("assign sample ana", "either --chapter or --clear"),
        ("assign sample ana --chapter 1 --chapter 77", "77"),
        ("assign sample ana --clear", "has no chapter"),
        ("double-review sample --share 20", "between 0 and 1"),
        ("double-review sample --share nan", "between 0 and 1"),
    ],
)
def test_bad_input_changes_nothing(store, map_, icdesk, arguments, cause):
    outcome = icdesk("map", *arguments.split())
    assert outcome.code == 1
    assert cause in outcome.err
    assert not teams.assignments(store, map_)
    assert not teams.double_share(store, map_.scope)


def test_two_who_work_through_the_queue_each_get_every_row_once(store, twice):
    desks, seen = leasing_desks(store, twice, "ana", "ben"), {"ana": [], "ben": []}
    while working := [desk for desk in desks if desk.row]:
        for desk in working:
            seen[desk.user].append(at(desk))
            desk.accept()
    assert sorted(seen["ana"]) == sorted(seen["ben"]) == sorted(samples.PROPOSED)
    assert state(store, twice).decided_by == "ana + ben"
    assert maps.tally(store, twice).rows == {Status.ACCEPTED: 5}


def test_a_share_is_drawn_evenly_and_grows_without_losing_rows():
    few, more = ({n for n in range(5000) if team.is_drawn(str(n), share)} for share in (0.1, 0.2))
    assert few < more
    assert len(more) == pytest.approx(1000, rel=0.1)


def test_bulk_accept_leaves_rows_that_need_two_opinions(store):
    map_ = samples.add_map(store, calibrated=True)
    team.review_twice(store, map_, 1, by="lead")
    with pytest.raises(IcdeskError, match="two opinions"):
        bulk_accept.preview(Desk(store, map_, "ana"), 0.5)


async def everything_seen(store, user, size):
    screens = []
    async with reviewing(store, user=user, size=size) as person:
        for presses in ("", "H", "q i", "q c", "escape ]", "[ q"):
            await person.press(presses)
            screens.append(person.sees)
    return screens


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_every_screen_is_the_same_before_and_after_the_first_opinion(store, twice, size):
    before = await everything_seen(store, "ben", size)
    async with reviewing(store) as ana:
        await ana.press("x c w h y enter / b 2 0 enter enter 0")
    assert [opinion.state.entry.codes for opinion in state(store, twice).opinions] == [("B20",)]
    assert await everything_seen(store, "ben", size) == before
    assert "blind double review" in before[0]


async def test_a_reviewer_sees_their_own_opinion_and_may_change_it(store, twice):
    async with reviewing(store) as ana:
        await ana.press("2")
        assert "521.07 > K02.62 (accepted)" in ana.sees
        await ana.press("[ 3")
    assert [opinion.state.entry.codes for opinion in state(store, twice).opinions] == [("K02.51",)]
    assert maps.tally(store, twice).decided == 0


@pytest.mark.parametrize("press", ["1", "2"])
async def test_undoing_the_second_opinion_makes_the_row_blind_again(store, twice, press):
    decide(store, twice, "ana", 2)
    async with reviewing(store, user="ben") as ben:
        await ben.press(f"{press} u H")
        assert "ben: pick -> accepted" in ben.sees
        assert "ana" not in ben.sees
        assert "conflict" not in ben.sees
    assert state(store, twice).status is Status.PROPOSED
    assert agreement.map_agreement(store, twice) is None


def test_an_opinion_that_others_built_on_is_not_undone(store, twice):
    ana, ben = decide(store, twice, "ana", 1), decide(store, twice, "ben", 2)
    assert ana.undo().kept == 1
    decide(store, twice, "cho", 3)
    assert ben.undo().kept == 1
    assert state(store, twice).decided_by == "cho"


@pytest.mark.parametrize(("press", "code"), [("a", "K02.62"), ("b", "K02.51"), ("1", "K02.61")])
async def test_adjudication_shows_both_opinions_side_by_side(store, twice, press, code):
    decide(store, twice, "ana", 2)
    decide(store, twice, "ben", 3)
    assert [at(desk) for desk in leasing_desks(store, twice, "ana")] == ["521.06"]
    async with reviewing(store, user="cho") as cho:
        await cho.press("T enter")
        lines = [line.split() for line in cho.sees.splitlines()]
        assert any("ana" in line and "ben" in line for line in lines)
        assert ["K02.62", "│", "K02.51"] in lines
        await cho.press(press)
        assert "No conflict is waiting" in cho.sees
        settled = state(store, twice)
        assert (settled.decided_by, settled.entry.codes) == ("cho", (code,))
        await cho.press("T j enter")
        assert "0 of 1 pairs of opinions agree" in cho.sees
        await cho.press("u")
    assert state(store, twice).status is Status.CONFLICT


@pytest.mark.parametrize(
    ("first", "presses", "stored"),
    [
        (2, "enter", None),
        (2, "f enter", None),
        (1, "enter", ("K02.61",)),
        (2, "j j enter", ("K02.51",)),
        (2, "j o enter", ("K02.61", "K02.62")),
    ],
)
async def test_enter_on_a_conflict_stores_only_what_somebody_chose(
    store, twice, first, presses, stored
):
    decide(store, twice, "ana", first)
    decide(store, twice, "ben", 3)
    async with reviewing(store, user="cho") as cho:
        await cho.press(f"T enter {presses}")
        assert ("the two reviewers differ" in cho.sees) == (stored is None)
    settled = state(store, twice)
    assert (settled.entry.codes if settled.status.is_decided else None) == stored


async def test_the_team_menu_sets_the_share_and_assigns_chapters(store, map_):
    async with reviewing(store) as ana:
        await ana.press("T j j enter 2 0 % enter T j j j enter b e n tab 1 , 9 enter")
    assert teams.double_share(store, map_.scope) == 0.2
    assert teams.assignments(store, map_) == {"ben": ["1", "9"]}


async def test_the_screen_names_who_has_the_row_and_who_changed_it(store, map_):
    [ben] = leasing_desks(store, map_, "ben")
    async with reviewing(store) as ana:
        await ana.press("g 5 2 1 0 7 enter")
        assert "ben has this row open" in ana.sees
        ben.pick(2)
        await ana.press("enter")
        assert "Not saved: ben has just changed this" in ana.sees
        assert "accepted by ben" in ana.sees
        await ana.press("3")
        assert "replaced the decision of ben on 521.07" in ana.sees


@pytest.mark.parametrize("seed", range(3))
def test_kappa_is_scikit_learns_and_outlasts_a_new_run(store, twice, icdesk, seed):
    chance, answers = random.Random(seed), {"ana": [], "ben": []}
    for source, (_, codes) in samples.PROPOSED.items():
        for user, given in answers.items():
            number = chance.choice([1, 1, 2])
            decide(store, twice, user, number, source)
            given.append("as proposed" if number == 1 else codes[1])
    other = {
        code: samples.proposal(0.5, codes[::-1]) for code, (_, codes) in samples.PROPOSED.items()
    }
    maps.save_proposals(store, twice, maps.last_run(store, twice), other)
    found = json.loads(icdesk("map", "agreement", "sample", "--json").out)
    agreeing = sum(first == second for first, second in zip(*answers.values(), strict=True))
    assert (found["pairs"], found["agreeing"], found["conflicts"]) == (5, agreeing, 5 - agreeing)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(*answers.values()))


def test_killed_reviewers_lose_nothing(tmp_path):
    counts, _ = team_stress.stress(tmp_path / "stress.db", processes=4, decisions=300, kills=4)
    assert counts["decisions stored"] == 300
    assert counts["processes killed"] > 0
    assert not any(counts[name] for name in team_stress.FAULTS)


def test_the_stress_audit_notices_a_lost_decision(tmp_path):
    team_stress.build(tmp_path / "stress.db", 3)
    counts = team_stress.audit(tmp_path / "stress.db", [["ana", "S00000", "S00001", 0]], 0)
    assert (counts["acknowledged decisions lost"], counts["rows left undecided"]) == (1, 3)


def test_a_comment_or_a_name_past_its_limit_is_refused(store, desk):
    with pytest.raises(IcdeskError, match="limit"):
        desk.comment("x" * (limits.MAX_COMMENT_CHARACTERS + 1))
    with pytest.raises(IcdeskError, match="limit"):
        team.assign(store, desk.map, "x" * (limits.MAX_NAME_CHARACTERS + 1), ["9"], by="lead")
