"""A large action is prepared without the write lock, so a colleague may decide in the meantime."""

from dataclasses import replace

import pytest

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Role, RowState, Status
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from icdesk.engine.crosswalks.formats.row_updates import Effect
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.versions.upgrade import MapUpgrade, upgrade
from tests import samples


@pytest.fixture
def meanwhile(store, monkeypatch):
    """Has ben decide a row, on his own connection, just before the next write lock is taken."""

    def arrange(map_, source, target):
        def writing():
            monkeypatch.delattr(store, "writing")
            state = RowState(Status.ACCEPTED, Entry.any_of([target]), decided_by="ben")
            change = log.Change(source, None, state.dumps())
            with Store(store.path) as other:
                maps.add_rows(other, map_, [source])
                log.record(other, map_.scope, "ben", "accept", [change])
            return store.writing()

        monkeypatch.setitem(vars(store), "writing", writing)

    return arrange


@pytest.fixture
def request_(tmp_path):
    (tmp_path / "map.csv").write_text("source,target\n001.0,A00.0\n042,B20\n")
    return MapImport("sample", tmp_path / "map.csv", "old", "new", Role.WORKING)


def decided(store, name):
    rows = maps.each_row(store, maps.named(store, name))
    return {
        row.source.value: (str(row.entry), row.state.decided_by)
        for row in rows
        if row.state.status.is_decided
    }


def test_an_import_keeps_a_decision_made_meanwhile(store, map_, meanwhile, request_):
    meanwhile(map_, "001.0", "A00.9")
    report = import_map(store, request_, "ana")
    assert report.effects == {Effect.KEPT: 1, Effect.DECIDED: 1}
    assert decided(store, "sample") == {"001.0": ("A00.9", "ben"), "042": ("B20", "ana")}


def test_a_preview_no_longer_holds_once_one_of_its_rows_is_decided(
    store, map_, meanwhile, request_
):
    preview = import_map(store, replace(request_, overwrite=True, dry_run=True), "ana")
    meanwhile(map_, "001.0", "A00.9")
    with pytest.raises(IcdeskError, match="since the preview"):
        import_map(store, replace(request_, overwrite=True), "ana", preview)
    assert decided(store, "sample") == {"001.0": ("A00.9", "ben")}


def test_a_preview_holds_though_another_row_is_decided(store, map_, meanwhile, request_):
    preview = import_map(store, replace(request_, dry_run=True), "ana")
    meanwhile(map_, "540.9", "K35.80")
    assert import_map(store, request_, "ana", preview) == preview
    assert len(decided(store, "sample")) == 3


@pytest.mark.parametrize("source", ["042", "521"], ids=["a row of the map", "a new row"])
def test_an_upgrade_carries_a_decision_made_meanwhile(store, map_, meanwhile, source):
    code_sets.add_set(store, "newer", samples.NEW)
    meanwhile(map_, source, "A00.9")
    assert upgrade(store, map_, MapUpgrade("next", target="newer"), "ana").carried == 1
    assert decided(store, "next") == {source: ("A00.9", "ben")}


def test_bulk_accept_leaves_out_a_row_decided_meanwhile(store, meanwhile):
    desk = Desk(store, samples.add_map(store, calibrated=True), "ana")
    bulk_accept.draw(desk, 0, 1)
    other = min(samples.PROPOSED.keys() - desk.queue.only)
    desk.accept()
    meanwhile(desk.map, other, "K50.90")
    acceptance = bulk_accept.finish(desk)
    assert (acceptance.left_out, acceptance.report.standing) == (1, 3)
    assert decided(store, "sample")[other] == ("K50.90", "ben")


def test_one_stale_subject_refuses_an_action_of_thousands(store):
    changes = [log.Change(str(number), None, "first") for number in range(2500)]
    log.record(store, "test", "ben", "edit", changes[-1:])
    with pytest.raises(StaleRowError, match="ben"):
        log.record(store, "test", "ana", "edit", changes)
    log.record(store, "test", "ana", "edit", changes[:-1])
    log.record(store, "test", "ben", "edit", [log.Change("7", "first", "second")])
    reversal = log.undo(store, "test", "ana")
    assert (len(reversal.subjects), reversal.kept) == (2498, 1)
    assert [log.current(store, "test", subject) for subject in ("7", "2498")] == ["second", None]
