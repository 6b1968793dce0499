"""Reviewing while the run is still at work."""

import os

import psutil
import pytest

from icdesk.db import jobs as job_table
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.errors import IcdeskError
from icdesk.db.jobs import JobState
from icdesk.engine import demo
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.crosswalks.propose.options import job_name
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.runtime import jobs
from tests import samples
from tests.screens import reviewing


def run_in_progress(store, name):
    """A job under this process's id, so that the test decides when its rows arrive."""
    born = psutil.Process().create_time()
    return job_table.add(store, job_name(name), "", "{}", "ana", os.getpid(), born)


def propose(store, map_, *sources):
    run = maps.add_run(store, map_, "{}", "", "ana")
    proposals = {source: samples.proposal(*samples.PROPOSED[source]) for source in sources}
    maps.save_proposals(store, map_, run, proposals)


async def poll(person):
    person.app._poll()
    await person.pilot.pause()


async def test_new_rows_open_on_an_empty_screen_and_never_replace_a_row(store, map_):
    growing = maps.add(store, "growing", map_.source, map_.target, Role.WORKING)
    run_in_progress(store, "growing")
    propose(store, growing, "042")
    async with reviewing(store, "growing") as person:
        await person.press("enter")
        assert "The run goes on" in person.sees
        propose(store, growing, "001.0")
        await poll(person)
        assert "Classical cholera" in person.sees
        propose(store, growing, "521.07")
        await poll(person)
        assert "Classical cholera" in person.sees and "1/3 decided" in person.sees


@pytest.mark.parametrize(("presses", "opens"), [("enter", True), ("enter j", False)])
async def test_the_home_screen_opens_an_awaited_map(store, presses, opens):
    run_in_progress(store, "sample")
    async with reviewing(store, None) as person:
        await person.press(presses)
        await poll(person)
        samples.add_map(store)
        await poll(person)
        assert ("candidates" in person.sees) is opens


def test_the_demo_opens_on_a_likely_row_while_its_job_runs(store, monkeypatch):
    started = []
    monkeypatch.setattr(jobs, "start", lambda _store, task, _user: started.append(task))
    run_in_progress(store, demo.MAP.name)
    demo.wait_for_rows(store, "ana", lambda _job: samples.add_map(store, demo.MAP.name))
    assert jobs.running(store, demo.MAP.job_name) and started == [demo.NOTES]
    assert Desk(store, maps.named(store, demo.MAP.name), "ana").row.source.value == "001.0"


def test_the_demo_tells_why_its_job_failed(store):
    job_table.finish(store, run_in_progress(store, demo.MAP.name), JobState.FAILED, "No encoder.")
    with pytest.raises(IcdeskError, match="No encoder"):
        demo.wait_for_rows(store, "ana", lambda _job: None)


def test_the_sample_notes_wait_for_the_map(store, monkeypatch):
    job = run_in_progress(store, demo.MAP.name)
    monkeypatch.setattr(Suggest, "execute", lambda *_: jobs.watch(store)[demo.MAP.job_name].state)

    def end_map(*_):
        job_table.finish(store, job, JobState.DONE, "")

    assert demo.NOTES.execute(store, "ana", end_map) is JobState.DONE
