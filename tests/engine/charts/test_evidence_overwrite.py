"""An import of evidence, or a run of suggestions, into a set that people have worked on."""

import json
from pathlib import Path

import pytest

from icdesk.db import log
from icdesk.db.charts import annotation_sets, erasure, notes
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.formats.evidence_checks import EvidenceChecker
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.charts.review.changes import Rejection
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.charts.suggest import run
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.review import team
from tests.screens import reviewing

SIGNED = {"code": "B20", "status": "accepted", "decided_by": "ben", "comment": "Asked the ward"}
COLLEAGUE = json.dumps({"note_id": "a", "annotations": [SIGNED]})
OTHER = "note_id,code\na,A00.9\n"


@pytest.fixture
def load(store, icdesk):
    Path("a.txt").write_text("HIV disease. Cholera.")
    import_notes(store, "c", [Path("a.txt")])

    def import_(content, *options):
        Path("file").write_text(content)
        command = ["evidence", "import", "c", "file", "--set", "s", "--codes", "new"]
        outcome = icdesk(*command, "--user", "ana", *options)
        assert outcome.code == 0, outcome.err
        return outcome.err

    return import_


def the_set(store):
    return annotation_sets.by_label(store, "c:s")


def rows(store):
    tallies = store.execute("SELECT status, codes FROM set_tallies WHERE codes ORDER BY 1")
    return store.execute("SELECT * FROM annotations ORDER BY code").fetchall(), tallies.fetchall()


def statuses(store):
    found = annotation_sets.each_annotation(store, the_set(store))
    return {coded.annotation.code: coded.annotation.status for coded in found}


def desk(store, user):
    seated = ChartDesk(store, the_set(store), user)
    seated.start_leasing()
    return seated


def sign(store, load, how):
    if how == "here":
        load("note_id,code,status\na,B20,suggested\n")
        desk(store, "ben").agree()
    else:
        load(COLLEAGUE if how == "jsonl" else "note_id,code,status\na,B20,accepted\n")


@pytest.mark.parametrize("how", ["here", "jsonl", "csv"])
@pytest.mark.parametrize("content", [OTHER, OTHER + "a,B20\n"])
def test_a_signed_code_stays(store, load, how, content):
    sign(store, load, how)
    told = load(content)
    assert "a: B20, accepted" in told
    assert "--overwrite" in told
    assert statuses(store) == {"A00.9": "imported", "B20": "accepted"}


@pytest.mark.parametrize("how", ["here", "jsonl"])
@pytest.mark.parametrize(("row", "left"), [("", {}), ("a,B20\n", {"B20": "imported"})])
def test_overwriting_is_logged_and_undone_exactly(store, load, how, row, left):
    sign(store, load, how)
    before, scope = rows(store), the_set(store).scope
    assert "would be overwritten: 1" in load(OTHER + row, "--overwrite", "--dry-run")
    assert rows(store) == before
    load(OTHER + row, "--overwrite")
    after = rows(store)
    assert statuses(store) == {"A00.9": "imported"} | left
    assert '"ben"' in list(log.every_event(store, scope))[-1].shown
    for _ in range(2):
        log.undo(store, scope, "ana")
        assert rows(store) == before
        log.redo(store, scope, "ana")
        assert rows(store) == after


async def test_u_restores_unsigned_codes_too(store, load):
    load("note_id,code,status,confidence\na,B20,suggested,0.5\n")
    before = rows(store)
    assert "press u" in load(OTHER)
    async with reviewing(store, "c", "ana") as person:
        await person.press("u")
        assert "B20" in person.sees
    assert rows(store) == before


def test_undo_leaves_what_a_later_import_signed(store, load):
    load("note_id,code\na,B20\n")
    load(OTHER)
    load(COLLEAGUE, "--user", "ben")
    log.undo(store, the_set(store).scope, "ana")
    assert statuses(store) == {"B20": "accepted"}


def test_undo_does_not_bring_back_the_codes_of_an_erased_note(store, load):
    load(COLLEAGUE)
    load(OTHER, "--overwrite")
    erasure.delete_notes(store, [1])
    log.undo(store, the_set(store).scope, "ana")
    assert rows(store) == ([], [])


def test_a_table_without_signers_does_not_unsign_what_it_agrees_with(store, load):
    load(COLLEAGUE)
    before = rows(store)
    load("note_id,code,status\na,B20,accepted\n", "--overwrite")
    assert rows(store) == before


def test_a_dry_run_makes_no_set_note_or_comment(store, load):
    new_note = json.dumps({"note_id": "z", "has_text": False, "annotations": [SIGNED]})
    assert "would import into c:s. Files: 1; notes: 1; codes: 1" in load(new_note, "--dry-run")
    corpus = notes.corpus_named(store, "c")
    assert (annotation_sets.all_sets(store, corpus), notes.count(store, corpus)) == ([], 1)


@pytest.mark.parametrize("stage", ["drawn", "drafted", "handed in", "conflict"])
def test_an_import_never_settles_a_chart_under_double_review(store, load, stage):
    load("note_id,code,status\na,B20,suggested\n")
    team.review_twice(store, the_set(store), 1, by="lead")
    if stage != "drawn":
        first = desk(store, "ben")
        first.agree()
    if stage in ("handed in", "conflict"):
        first.hand_in()
    if stage == "conflict":
        second = desk(store, "cy")
        second.reject(Rejection.NEGATED)
        second.hand_in()
        assert statuses(store) == {"B20": "conflict"}
    before = rows(store)
    assert "under double review: 1 (a)" in load(COLLEAGUE, "--overwrite")
    assert rows(store) == before


def test_a_decision_made_while_the_file_is_read_neither_waits_nor_is_lost(store, load, monkeypatch):
    load("note_id,code,status\na,B20,suggested\n")
    checked = EvidenceChecker.checked

    def check_and_decide(*arguments):
        assert store.scalar("SELECT count(*) FROM actions") == 0
        found = checked(*arguments)
        with Store(store.path) as other:
            desk(other, "ben").agree()
        return found

    monkeypatch.setattr(EvidenceChecker, "checked", check_and_decide)
    Path("file").write_text(OTHER)
    assert import_evidence(store, "c", Path("file"), "s", ["new"]).kept == 1
    assert statuses(store)["B20"] == "accepted"


def test_suggestions_stop_at_codes_imported_since_they_began(store, load):
    def import_once_begun(stage, *_):
        if stage == "reading titles and terms":
            load(COLLEAGUE)

    with pytest.raises(IcdeskError, match="holds imported codes"):
        run.run(store, Suggest("c", "new", "s", paraphrases=False), import_once_begun)
    assert statuses(store) == {"B20": "accepted"}


def test_suggestions_leave_a_chart_whose_blind_review_has_begun(store, load):
    run.run(store, Suggest("c", "new", "s", paraphrases=False), lambda *_: None)
    team.review_twice(store, the_set(store), 1, by="lead")
    desk(store, "ben").agree()
    before = rows(store)
    told = run.run(store, Suggest("c", "old", "s", paraphrases=False), lambda *_: None)
    assert "blind review has begun" in told
    assert rows(store) == before
