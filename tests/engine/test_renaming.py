"""Renaming and deleting code sets, maps, corpora and annotation sets."""

import csv
import io
import json
import os
import sys
from dataclasses import asdict, replace

import psutil
import pytest

from icdesk.db import jobs, log
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks import lineage, maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.errors import DatabaseFailure, IcdeskError
from icdesk.engine import deleting
from icdesk.engine.charts.notes.erasing import erase_corpus
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.crosswalks.propose.run import MapRun, last_request
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.versions import versions
from icdesk.engine.crosswalks.versions.upgrade import MapUpgrade, upgrade
from icdesk.engine.review import team
from tests import samples
from tests.charts import add_ward
from tests.full_text import indexed
from tests.screens import reviewing


@pytest.fixture
def run(icdesk):
    return lambda line: icdesk(*line.split())


@pytest.fixture
def annotation_set(store):
    return add_ward(store)


def audit(run, name=""):
    outcome = run(f"audit {name} -o -")
    assert outcome.code == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def told(lines):
    return [(line["user"], line["name"], line["kind"]) for line in lines]


def add_job(store, task):
    born = psutil.Process().create_time()
    return jobs.add(store, task.job_name, "", json.dumps(asdict(task)), "ben", os.getpid(), born)


def test_a_renamed_map_keeps_its_work_its_undo_and_its_run(store, desk, run):
    desk.accept()
    assert run("map rename sample teeth --user ana").code == 0
    assert run("codes rename old icd9").code == 0
    request = last_request(store, maps.named(store, "teeth"))
    assert (request.name, request.source) == ("teeth", "icd9")
    assert desk.undo().kind == "accept"
    lines = audit(run, "teeth")
    assert told(lines) == [("ana", "teeth", kind) for kind in ("accept", "rename", "undo")]
    assert json.loads(lines[1]["detail"]) == {"what": "map", "from": "sample", "to": "teeth"}


def test_a_set_and_its_corpus_are_renamed(store, annotation_set, run):
    ChartDesk(store, annotation_set, "ana").no_evidence()
    assert run("evidence rename ward --set suggested first").code == 0
    assert run("notes rename ward clinic").code == 0
    assert annotation_sets.by_label(store, "clinic:first").id == annotation_set.id
    assert [line["name"] for line in audit(run, "clinic")][-2:] == ["clinic:first", "clinic"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("map", "rename", "sample", "a@b"), "frozen version"),
        (("map", "rename", "sample", " "), "a name"),
        (("map", "rename", "sample", "a\x1b[2J"), "control character"),
        (("map", "rename", "sample", "x" * 501), "limit"),
        (("map", "rename", "sample", "second"), "taken"),
        (("codes", "rename", "old", "new"), "taken"),
        (("codes", "rename", "old", "icd10cm"), "built-in"),
        (("codes", "rename", "icd10cm", "cm"), "comes with icdesk"),
        (("codes", "delete", "icd9cm", "--yes"), "comes with icdesk"),
        (("codes", "delete", "old", "--yes"), "the map 'sample', the map 'second'"),
        (("codes", "delete", "strict", "--yes"), "the annotation set 'ward:suggested'"),
        (("notes", "rename", "ward", "a:b"), "colon"),
        (("evidence", "rename", "ward", "--set", "suggested", "a:b"), "colon"),
    ],
)
def test_a_refusal_names_its_cause_and_logs_nothing(
    store, map_, annotation_set, icdesk, run, arguments, cause
):
    samples.add_map(store, "second")
    outcome = icdesk(*arguments)
    assert (outcome.code, cause in outcome.err) == (1, True), outcome.err
    assert audit(run) == []


def test_deleting_a_map_asks_says_how_much_and_is_logged(store, desk, run):
    desk.start_leasing()
    desk.accept()
    team.review_twice(store, desk.map, 1, by="lead")
    desk.no_map()
    asked = run("map delete sample").err
    for words in ("rows (5)", "decisions lost: 1.", "opinions lost: 1.", "of ana", "--yes"):
        assert words in asked
    assert run("map delete sample --yes --user ben").code == 0
    assert maps.all_maps(store) == []
    lines = audit(run)
    assert told(lines)[::3] == [
        ("ana", "sample (deleted)", "accept"),
        ("ben", "sample (deleted)", "delete"),
    ]
    assert (lines[0]["code"], lines[0]["entry"]) == ("521.07", "K02.61")
    assert json.loads(lines[3]["detail"])["signed"] == 1


@pytest.mark.parametrize(("answer", "left"), [("n", 1), ("", 1), ("y", 0)])
def test_a_terminal_is_asked(store, map_, run, monkeypatch, answer, left):
    typed = io.StringIO(f"{answer}\n")
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)
    run("map delete sample")
    assert len(maps.all_maps(store)) == left


def test_work_done_after_the_question_is_not_deleted(store, desk):
    deletion = deleting.plan(store, desk.map)
    desk.accept()
    with pytest.raises(IcdeskError, match="just changed"):
        deleting.delete(store, deletion, "ben")


def test_a_new_map_inherits_nothing_from_a_deleted_one(store, run):
    desk = Desk(store, samples.add_map(store, calibrated=True), "ana")
    desk.start_leasing()
    bulk_accept.draw(desk, 0.1, 2, "")
    desk.accept()
    team.assign(store, desk.map, "ben", ["9"], by="lead")
    team.review_twice(store, desk.map, 1, by="lead")
    jobs.finish(store, add_job(store, MapRun("sample", "old", "new")), jobs.JobState.FAILED, "")
    assert run("map delete sample --yes").code == 0
    for table in ("places", "leases", "double_reviews", "jobs", "batch_rows", "runs"):
        assert store.scalar(f"SELECT count(*) FROM {table}") == 0
    with pytest.raises(IcdeskError, match="Nothing to undo"):
        Desk(store, samples.add_map(store), "ana").undo()
    assert audit(run, "sample") == []


def test_deleting_a_set_leaves_the_notes_and_the_log(store, annotation_set, run):
    desk = ChartDesk(store, annotation_set, "ana")
    desk.agree()
    team.review_twice(store, annotation_set, 1, by="lead")
    desk.jump("B")
    desk.agree()
    desk.agree()
    desk.hand_in()
    outcome = run("evidence delete ward --set suggested --yes --user ben")
    assert "Signed decisions lost: 2. Blind opinions lost: 2." in outcome.err
    assert annotation_sets.all_sets(store, annotation_set.corpus) == []
    assert notes.count(store, annotation_set.corpus) == 4
    lines = audit(run)
    assert lines[0]["note_id"] == "a1"
    assert told(lines)[-1] == ("ben", "ward:suggested (deleted)", "delete")


def test_erasing_a_corpus_is_logged_and_its_id_is_not_reused(store, annotation_set, run):
    ChartDesk(store, annotation_set, "ana").agree()
    erase_corpus(store, "ward", "ben")
    assert notes.ensure_corpus(store, "ward").id != annotation_set.corpus.id
    assert told(audit(run))[-2:] == [
        ("ben", "ward:suggested (deleted)", "delete"),
        ("ben", "ward (deleted)", "delete"),
    ]


def test_a_deleted_code_set_leaves_no_id_and_no_word_behind(store, run):
    old, new = code_sets.all_sets(store)
    store.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, code_search, row)")
    assert run("codes delete new --yes").code == 0
    again = code_sets.add_set(store, "again", samples.OLD)
    assert again.id != new.id
    assert indexed(store, again, "enteritis") == []
    assert indexed(store, again, "cavity") == indexed(store, old, "cavity")
    assert run("codes delete old --yes").code == run("codes delete again --yes").code == 0
    assert store.execute("SELECT term FROM words").fetchall() == []


def test_a_frozen_version_stays_as_it_was_signed(store, desk, run):
    desk.accept()
    frozen = versions.freeze(store, desk.map, "v1", "ana")
    exports = [f"map export sample@v1 --format {name} -o -" for name in ("fhir", "sssom")]
    before = list(map(run, exports))
    assert [outcome.code for outcome in before] == [0, 0]
    assert "never deleted" in run("map delete sample@v1 --yes").err
    assert "frozen" in run("map rename sample@v1 thawed").err
    assert "sample@v1 rest on it" in run("map delete sample --yes").err
    assert "keep their names: sample@v1" in run("map rename sample teeth").err
    assert run("codes rename new cm").code == 0
    assert list(map(run, exports)) == before
    assert lineage.working_map(store, frozen).name == "teeth"
    assert [line["kind"] for line in audit(run, "sample@v1")] == ["accept", "freeze", "rename"]


def test_a_local_code_set_keeps_the_name_that_frozen_exports_hold(store, run):
    local = code_sets.add_set(store, "local", replace(samples.OLD, system=System.OTHER))
    map_ = maps.add(store, "own", local, code_sets.find_set(store, "new"), Role.WORKING)
    versions.freeze(store, map_, "v1", "ana")
    assert "own@v1" in run("codes rename local ours").err


@pytest.mark.parametrize(("edition", "is_refused"), [("", True), ("ICD-10-GM", False)])
def test_an_edition_known_only_by_its_name_keeps_it_once_frozen(store, run, edition, is_refused):
    german = code_sets.add_set(
        store, "gm", replace(samples.NEW, system=System.ICD10, edition=edition)
    )
    map_ = maps.add(store, "own", german, code_sets.find_set(store, "new"), Role.WORKING)
    versions.freeze(store, map_, "v1", "ana")
    outcome = run("codes rename gm ten")
    assert ("own@v1" in outcome.err) is is_refused
    assert (outcome.code != 0) is is_refused


def test_an_upgraded_map_keeps_the_log_of_its_deleted_origins(store, desk, run):
    desk.accept()
    map_ = desk.map
    for year in ("2030", "2031"):
        code_sets.add_set(store, year, samples.NEW)
        upgrade(store, map_, MapUpgrade(f"m{year}", None, year), "ana")
        map_ = maps.named(store, f"m{year}")
    before = [line["action"] for line in audit(run, "m2031")]
    assert run("map delete m2030 --yes").code == run("map delete sample --yes").code == 0
    after = audit(run, "m2031")
    assert [line["action"] for line in after[:-2]] == before
    assert told(after)[0] == ("ana", "sample (deleted)", "accept")
    assert run("map report m2031").code == 0


@pytest.mark.parametrize(
    ("task", "line"),
    [
        (MapRun("sample", "old", "new"), "map delete sample --yes"),
        (MapRun("sample", "old", "new"), "map rename sample teeth"),
        (MapRun("teeth", "old", "new"), "map rename sample teeth"),
        (MapRun("coming", "old", "spare"), "codes delete spare --yes"),
        (Suggest("ward", "strict"), "notes rename ward clinic"),
        (Suggest("ward", "strict"), "evidence delete ward --set suggested --yes"),
        (
            Suggest("other", "strict", learn_from="ward:suggested"),
            "evidence rename ward --set suggested first",
        ),
    ],
)
def test_a_running_job_is_waited_for(store, map_, annotation_set, run, task, line):
    code_sets.add_set(store, "spare", samples.NEW)
    job_id = add_job(store, task)
    assert "ben's job" in run(line).err
    jobs.finish(store, job_id, jobs.JobState.STOPPED, "cancelled")
    assert run(line).code == 0
    assert jobs.latest(store) == {}


@pytest.mark.parametrize("name", ["sample", "ward"])
async def test_an_open_screen_refuses_decisions_once_its_work_is_deleted(
    store, map_, annotation_set, name
):
    work = map_ if name == "sample" else annotation_set
    async with reviewing(store, name) as ana:
        await ana.press("enter")
        deleting.delete(store, deleting.plan(store, work), "ben")
        samples.add_map(store, "newer")
        for press in ("enter", "0", "u", "]", "f"):
            await ana.press(press)
            assert "ben deleted it" in " ".join(ana.sees.split())
        await ana.press("q")
        assert "newer" in ana.sees
    assert store.scalar("SELECT count(*) FROM actions") == 2
    with pytest.raises(DatabaseFailure):
        log.record(store, work.scope, "ana", "accept", [])


async def test_an_open_screen_follows_a_rename(store, map_, run):
    async with reviewing(store) as ana:
        run("map rename sample teeth")
        assert ana.app.page.poll()
        await ana.press("enter")
        assert "teeth  1/5 decided" in ana.sees


async def test_the_home_screen_renames_and_deletes(store, desk, annotation_set):
    desk.accept()
    async with reviewing(store, None) as ana:
        await ana.press("R tab 2 enter")
        assert "sample2  old > new" in ana.sees
        await ana.press("D enter")
        assert "Signed decisions lost: 1." in " ".join(ana.sees.split())
        await ana.press("enter")
        assert maps.find(store, "sample2")
        await ana.press("D enter j enter R right tab s enter D right right enter j enter")
        assert "sample2" not in ana.sees
        assert "wards:suggested" in ana.sees
    assert [code_set.name for code_set in code_sets.all_sets(store)] == ["new", "strict"]
