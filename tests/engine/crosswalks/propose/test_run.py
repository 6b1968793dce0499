"""Runs with the real encoder."""

import signal
import subprocess
import sys

import pytest

from icdesk.db import log
from icdesk.db.codesets import amendments, code_sets
from icdesk.db.codesets.codes import Classification, Code, System, Term, TermKind, TermOrigin
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Role, RowState, Status
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.crosswalks.review import states
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.models.encoders.hub import FAST_ENCODER
from icdesk.engine.runtime import jobs
from icdesk.engine.runtime.progress import silent

# The run kills itself as it reports its first stored batch, so the test does not race it.
_KILLED_RUN = """
import os, signal, sys
from pathlib import Path
from icdesk.db.store import Store
from icdesk.engine.runtime import jobs
from icdesk.engine.crosswalks.propose.run import MapRun

def observe(job):
    if job.message == "proposing" and job.done:
        os.kill(os.getpid(), signal.SIGKILL)

jobs.run_here(Store(Path(sys.argv[1])), MapRun.loads(sys.argv[2]), "ana", observe)
"""


def test_a_killed_run_resumes_in_the_background_and_keeps_decisions(store):
    titles = ["Cholera", "Acute appendicitis", "Crohn disease"]
    codes = tuple(Code(f"L{n}", titles[n % 3]) for n in range(600))
    code_sets.add_set(store, "local", Classification(System.OTHER, "", codes))
    request = MapRun("m", "local", "new", method="titles", encoder=FAST_ENCODER)
    killed = subprocess.run([sys.executable, "-c", _KILLED_RUN, store.path, request.dumps()])
    assert killed.returncode == -signal.SIGKILL
    assert "ended unexpectedly" in jobs.watch(store)[request.job_name].message
    map_ = maps.named(store, "m")
    kept = maps.tally(store, map_).total
    assert 0 < kept < 600
    Desk(store, map_, "ana").no_map()

    jobs.start(store, request, "ana")
    summary = jobs.wait(store, request.job_name, lambda job: None)
    assert f"Proposed {600 - kept} rows for m, after {kept} from before" in summary
    rows = list(maps.each_row(store, map_))
    assert [row.proposal.entry.codes[0][:3] for row in rows] == ["A00", "K35", "K50"] * 200
    assert maps.tally(store, map_).decided == 1


def test_a_background_job_that_fails_says_why(store):
    request = MapRun("m", "old", "new", source_chapter="7")
    jobs.start(store, request, "ana")
    with pytest.raises(IcdeskError, match="no chapter '7'"):
        jobs.wait(store, request.job_name, lambda job: None)
    assert maps.all_maps(store) == []


def test_ctrl_c_says_how_to_go_on(icdesk, store, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(maps, "save_proposals", interrupt)
    outcome = icdesk("map", "run", "m", "--source", "old", "--target", "new")
    assert outcome.code == 130 and "the same command goes on" in outcome.err


@pytest.mark.parametrize(
    ("role", "status", "informs"),
    [
        (Role.WORKING, Status.ACCEPTED, True),
        (Role.WORKING, Status.BULK_ACCEPTED, False),
        (Role.WORKING, Status.PROPOSED, False),
        (Role.REFERENCE, Status.ACCEPTED, False),
    ],
)
def test_only_a_persons_decision_informs_the_next_list(store, role, status, informs):
    content = Classification(System.OTHER, "", (Code("1", "Grumbling belly"),), language="en")
    first = code_sets.add_set(store, "first", content)
    code_sets.add_set(store, "second", content)
    target = code_sets.find_set(store, "new")
    [code, *_] = (code.value for code in code_sets.each_code(store, target) if code.billable)
    earlier = maps.add(store, "earlier", first, target, role)
    maps.add_rows(store, earlier, ["1"])
    state = RowState(status, Entry.any_of([code]), decided_by="ana")
    change = states.change(maps.row(store, earlier, "1"), state)
    log.record(store, earlier.scope, "ana", "accept", [change])

    request = MapRun("m", "second", "new")
    request.execute(store, "ana", silent)
    [row] = maps.each_row(store, maps.named(store, "m"))
    assert (f"decided as {code} in earlier" in "".join(row.candidates[0].reasons)) is informs
    assert "already have proposals" in request.execute(store, "ana", silent)


def test_terms_added_to_the_target_renew_the_proposals(store):
    code_sets.add_set(store, "local", Classification(System.OTHER, "", (Code("L1", "lurgy"),)))
    titles = (Code("A", "Cholera"), Code("B", "Influenza"), Code("C", "Gout"))
    code_sets.add_set(store, "site", Classification(System.OTHER, "", titles))
    request = MapRun("m", "local", "site")
    request.execute(store, "ana", silent)
    assert "already have proposals" in request.execute(store, "ana", silent)
    term = Term("B", TermKind.INCLUSION, "lurgy", origin=TermOrigin.SITE)
    amendments.add_terms(store, catalog.code_set(store, "site"), "ours.csv", [term])
    assert request.execute(store, "ana", silent).startswith("Proposed 1 row")
