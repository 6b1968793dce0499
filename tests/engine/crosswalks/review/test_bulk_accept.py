import json
from dataclasses import replace

import pytest
from scipy.stats import beta

from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry, Relation
from icdesk.db.crosswalks.rows import Status
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.review.error_bound import upper_bound
from tests import samples
from tests.screens import reviewing


@pytest.fixture
def map_(store):
    return samples.add_map(store, calibrated=True)


def with_status(desk, status):
    rows = maps.each_row(desk.store, desk.map)
    return [row.source.value for row in rows if row.state.status is status]


def propose_again(desk, source, **changes):
    proposal = replace(maps.row(desk.store, desk.map, source).proposal, **changes)
    run = maps.last_run(desk.store, desk.map)
    maps.save_proposals(desk.store, desk.map, run, {source: proposal})


@pytest.mark.parametrize(("errors", "n"), [(0, 1), (0, 59), (1, 93), (7, 20), (19, 20), (90, 5000)])
def test_the_bound_is_clopper_pearson(errors, n):
    assert upper_bound(errors, n) == pytest.approx(beta.ppf(0.95, errors + 1, n - errors))
    assert upper_bound(n, n) == 1


def test_only_untouched_calibrated_rows_qualify(desk):
    assert bulk_accept.preview(desk, 0.6).rows == 4
    assert bulk_accept.preview(desk, 0.6, "I").rows == 2
    desk.comment("unsure")
    propose_again(desk, "042", calibrated=False)
    propose_again(desk, "001.0", entry=Entry(), target_chapter="11")
    assert bulk_accept.preview(desk, 0).least_sure == ("521.06", "540.9")


def test_scores_are_refused(store):
    with pytest.raises(IcdeskError, match="no calibrated"):
        bulk_accept.preview(Desk(store, samples.add_map(store, "scores"), "ana"), 0.5)


def test_a_sample_survives_a_restart_and_its_bound_is_logged(desk):
    bulk_accept.draw(desk, 0.6, 2)
    desk.relate(Relation.EQUIVALENT)
    desk.accept()
    with pytest.raises(IcdeskError, match="Only 1 of"):
        bulk_accept.finish(desk)
    with Store(desk.store.path) as store:
        later = Desk(store, desk.map, "ana")
        assert later.queue.only == desk.queue.only
        later.pick(2)
        action = bulk_accept.finish(later).report.batch.action_id
    detail = json.loads(desk.store.scalar("SELECT detail FROM actions WHERE id = ?", [action]))
    assert (detail["rows"], detail["sample"], detail["errors"]) == (4, 2, 1)
    assert detail["bound"] == pytest.approx(0.95**0.5)
    assert len(with_status(desk, Status.BULK_ACCEPTED)) == 2
    assert with_status(desk, Status.PROPOSED) == ["521.07"]


def test_rows_that_changed_after_the_draw_are_left_out(desk):
    bulk_accept.draw(desk, 0, 1)
    [sampled] = desk.queue.only
    propose_again(desk, sampled, entry=Entry.any_of(["K50.90"]))
    desk.reload()
    desk.accept()
    flagged, moved, doubted, same = with_status(desk, Status.PROPOSED)
    desk.jump(flagged)
    desk.flag()
    propose_again(desk, moved, entry=Entry.any_of(["K50.90"]))
    propose_again(desk, doubted, confidence=0.1)
    done = bulk_accept.finish(desk)
    assert (done.left_out, done.report.check.errors) == (3, 1)
    assert with_status(desk, Status.BULK_ACCEPTED) == [same]


def test_a_sample_cannot_be_redrawn_unseen(desk):
    bulk_accept.draw(desk, 0, 1)
    desk.pick(2)
    with pytest.raises(IcdeskError, match="Batch 1 is open"):
        bulk_accept.draw(Desk(desk.store, desk.map, "bo"), 0.5, 1)
    bulk_accept.abandon(desk)
    desk.undo()
    assert [report.check.errors for report in bulk_accept.preview(desk, 0).earlier] == [1]
    bulk_accept.draw(desk, 0, 1)
    desk.accept()
    action = bulk_accept.finish(desk).report.batch.action_id
    detail = json.loads(desk.store.scalar("SELECT detail FROM actions WHERE id = ?", [action]))
    assert [(earlier["batch"], earlier["errors"]) for earlier in detail["earlier"]] == [(1, 1)]


def test_the_commands_accept_and_take_back(icdesk, store, map_):
    def accept(*options):
        return icdesk("map", "accept", "sample", "--user", "ana", *options)

    assert "4 of 5 undecided" in accept("--above", 0.6).out
    assert "no open batch" in accept().err
    assert "0 of 1 decided" in accept("--above", 0.6, "--sample", 1).out
    desk = Desk(store, map_, "ana")
    desk.accept()
    assert "at most 95" in accept().out
    assert "Accepted 3 rows" in accept("--finish").out
    desk.jump(with_status(desk, Status.BULK_ACCEPTED)[0])
    desk.pick(2)
    taken = icdesk("map", "accept", "sample", "--take-back", 1, "--user", "bo")
    assert "Reopened 2 rows. Left alone: 1" in taken.out
    assert len(with_status(desk, Status.ACCEPTED)) == 2
    assert "taken back" in icdesk("map", "batches", "sample").out
    assert json.loads(icdesk("map", "batches", "sample", "--json").out)[0]["check"]["errors"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--above 95", "between 0 and 1"),
        ("--above nan", "between 0 and 1"),
        ("--above 0.99", "No untouched row"),
        ("--above 0.5 --sample 5", "fewer than the 5"),
        ("--above 0.5 --sample 0", "at least one"),
        ("--above 0.5 --finish", "only one of"),
        ("--sample 2", "Give --above"),
        ("--take-back 7", "no batch 7"),
    ],
)
def test_bad_options_change_nothing(icdesk, desk, options, message):
    outcome = icdesk("map", "accept", "sample", *options.split())
    assert outcome.code == 1
    assert message in outcome.err
    assert bulk_accept.reports(desk) == []


async def test_bulk_accept_by_keyboard(store, desk):
    async with reviewing(store) as person:
        await person.press("B backspace backspace 6 tab ctrl+u 2 enter")
        assert "4 of 5 undecided" in person.sees
        await person.press("enter")
        assert "sample of 2" in person.sees
        await person.press("enter B")
        assert "1 of 2 decided" in person.sees
        assert "accept the rest" not in person.sees
    async with reviewing(store) as person:
        await person.press("enter")
        assert "Press B for its result" in person.sees
        await person.press("B")
        assert "at most 77.7%" in " ".join(person.sees.split())
        await person.press("enter")
        assert len(with_status(desk, Status.BULK_ACCEPTED)) == 2
        assert "sample of" not in person.sees
        await person.press("u")
        assert with_status(desk, Status.BULK_ACCEPTED) == []
        await person.press("U enter B j enter")
        assert "Took back bulk accept on 2 rows" in person.sees
        assert len(with_status(desk, Status.ACCEPTED)) == 3
        assert with_status(desk, Status.BULK_ACCEPTED) == []


async def test_the_screen_explains_a_confidence_that_it_cannot_read(store, map_):
    async with reviewing(store) as person:
        await person.press("B x enter")
        assert "'0.95x' is not a confidence" in person.sees
