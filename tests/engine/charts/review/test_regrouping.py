"""Blind opinions outlast changes to which notes a chart has."""

from dataclasses import replace

import pytest

from icdesk.db import log
from icdesk.db.charts import annotation_sets, erasure, notes
from icdesk.db.charts.annotations import Annotation, CodeStatus, Note
from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks.rows import compact_json
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.charts.review import agreement
from icdesk.engine.charts.review.changes import Rejection
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.review import team
from tests import samples
from tests.charts import changed

NOTES = {
    "early": ("X", []),
    "cover": ("A", []),
    "letter": ("A", ["B20"]),
    "report": ("A", ["K50.90"]),
    "other": ("B", ["A00.9"]),
}


def add_charts(store):
    corpus = notes.ensure_corpus(store, "ward")
    annotation_set = annotation_sets.ensure(store, corpus, "s", [code_sets.find_set(store, "new")])
    for name, (chart, codes) in NOTES.items():
        note_id = notes.add(store, corpus, Note(0, name, chart, "", "en", "Synthetic."))
        suggested = [Annotation("icd10cm", code, CodeStatus.SUGGESTED) for code in codes]
        annotation_sets.put(store, annotation_set, note_id, suggested, "synthetic")
    return annotation_set


@pytest.fixture
def annotation_set(store):
    annotation_set = add_charts(store)
    team.review_twice(store, annotation_set, 1, by="ana")
    return annotation_set


def regroup(store, annotation_set, changes):
    """Each change is NOTE>CHART, or NOTE> to erase the note."""
    for change in changes.split():
        name, chart = change.split(">")
        note = notes.find(store, annotation_set.corpus, name)
        if chart:
            notes.update(store, replace(note, chart=chart))
        else:
            erasure.delete_notes(store, [note.id])


def opened(store, annotation_set, user, note="report", code=None):
    desk = ChartDesk(store, annotation_set, user)
    desk.jump(note)
    if code:
        desk.view.point_at(notes.find(store, annotation_set.corpus, note).id, ("icd10cm", code))
    return desk


def hand_in(store, annotation_set, user, note="report", rejecting=()):
    desk = opened(store, annotation_set, user, note)
    for index, code in enumerate(desk.view.chart.codes):
        desk.view.move(index - desk.view.cursor)
        if code.status is CodeStatus.SUGGESTED and code.key[1] in rejecting:
            desk.reject(Rejection.NEGATED)
        elif code.status is CodeStatus.SUGGESTED:
            desk.agree()
    assert "Handed in" in desk.hand_in()
    return desk


CHANGES = [
    "cover>",
    "cover> letter>",
    "cover>X",
    "cover>B",
    "early>A",
    "report>Z",
    "cover>Z letter>Z report>Z",
]


@pytest.mark.parametrize("change", [*CHANGES, "other>A", "report>B"])
def test_a_conflict_can_still_be_adjudicated(store, annotation_set, change):
    hand_in(store, annotation_set, "ana")
    hand_in(store, annotation_set, "ben", rejecting=["K50.90"])
    before = agreement.chart_agreement(store, annotation_set)
    regroup(store, annotation_set, change)
    assert agreement.chart_agreement(store, annotation_set) == before
    cho = opened(store, annotation_set, "cho", code="K50.90")
    assert [opinion.by for opinion in cho.dispute()] == ["ana", "ben"]
    cho.side_with(1)
    assert changed(store, annotation_set)["report K50.90"] == "rejected"


@pytest.mark.parametrize("change", CHANGES)
def test_a_first_opinion_still_awaits_its_second(store, annotation_set, change):
    hand_in(store, annotation_set, "ana")
    regroup(store, annotation_set, change)
    assert not opened(store, annotation_set, "ana").owes_opinion
    ben = hand_in(store, annotation_set, "ben", rejecting=["K50.90"])
    assert changed(store, annotation_set)["report K50.90"] == "conflict"
    ben.undo()
    assert changed(store, annotation_set) == {}
    assert not opened(store, annotation_set, "ana").owes_opinion


def test_erasing_a_charts_first_note_does_not_draw_it_anew(store, annotation_set):
    def drawn_at_each_share():
        for tenths in range(11):
            team.review_twice(store, annotation_set, tenths / 10, by="ana")
            yield opened(store, annotation_set, "ben").owes_opinion

    before = list(drawn_at_each_share())
    regroup(store, annotation_set, "cover>")
    assert list(drawn_at_each_share()) == before


def test_each_part_of_a_split_chart_gets_its_own_second_opinion(store, annotation_set):
    ana = hand_in(store, annotation_set, "ana")
    regroup(store, annotation_set, "report>Z")
    hand_in(store, annotation_set, "ben", "letter")
    assert changed(store, annotation_set) == {"letter B20": "accepted"}
    hand_in(store, annotation_set, "cho", rejecting=["K50.90"])
    found = agreement.chart_agreement(store, annotation_set)
    assert (found.pairs, found.agreeing, found.conflicts) == (2, 1, 1)
    with pytest.raises(IcdeskError, match="Not undone"):
        ana.undo()


def test_no_opinion_is_assumed_on_codes_that_the_coder_never_saw(store, annotation_set):
    hand_in(store, annotation_set, "ana")
    regroup(store, annotation_set, "other>A")
    hand_in(store, annotation_set, "ben")
    assert changed(store, annotation_set) == {}
    ana = opened(store, annotation_set, "ana")
    statuses = {code.key[1]: code.status for code in ana.view.chart.codes}
    assert statuses == {"B20": "accepted", "K50.90": "accepted", "A00.9": "suggested"}
    hand_in(store, annotation_set, "ana")
    assert list(changed(store, annotation_set).values()) == ["accepted"] * 3


def test_a_finished_chart_joined_to_a_blind_one_keeps_both_reviews(store, annotation_set):
    hand_in(store, annotation_set, "ana")
    hand_in(store, annotation_set, "ben", rejecting=["K50.90"])
    hand_in(store, annotation_set, "cho", "other", rejecting=["A00.9"])
    regroup(store, annotation_set, "other>A")
    hand_in(store, annotation_set, "dev", "other")
    assert changed(store, annotation_set) == {
        "letter B20": "accepted",
        "report K50.90": "conflict",
        "other A00.9": "conflict",
    }
    assert [o.by for o in opened(store, annotation_set, "eve", "other", "A00.9").dispute()] == [
        "cho",
        "dev",
    ]


def test_a_chart_that_gained_a_note_on_screen_is_shown_again_before_handing_in(
    store, annotation_set
):
    ana = opened(store, annotation_set, "ana")
    ana.agree()
    ana.agree()
    regroup(store, annotation_set, "other>A")
    with pytest.raises(StaleRowError):
        ana.hand_in()
    assert ana.view.chart.notes[-1].name == "other"


def test_enter_is_refused_where_neither_coder_accepted_the_code(store, annotation_set):
    opened(store, annotation_set, "ana", code="K50.90").no_evidence()
    hand_in(store, annotation_set, "ana")
    hand_in(store, annotation_set, "ben", rejecting=["K50.90"])
    with pytest.raises(IcdeskError, match="neither coder accepted"):
        opened(store, annotation_set, "cho", code="K50.90").agree()
    assert changed(store, annotation_set)["report K50.90"] == "conflict"


@pytest.mark.parametrize("change", ["", "cover>", "cover>B", "early>A"])
def test_opinions_of_format_15_are_kept_and_lost_ones_restored(tmp_path, change):
    with (
        samples.earlier_release(15),
        Store(tmp_path / "old.db", create=True) as store,
        samples.language_columns(store),
    ):
        samples.add_sets(store)
        annotation_set = add_charts(store)
        store.execute("INSERT INTO double_reviews VALUES (?, 1)", [annotation_set.scope])
        cover, report = (
            notes.find(store, annotation_set.corpus, name).id for name in ("cover", "report")
        )
        said = {
            user: [[report, Annotation("icd10cm", "K50.90", status, decided_by=user).dumps()]]
            for user, status in (("ana", CodeStatus.ACCEPTED), ("ben", CodeStatus.REJECTED))
        }
        opinions = log.Change(compact_json(["chart", cover]), None, compact_json(said))
        log.record(store, annotation_set.scope, "ben", "hand in", [opinions])
        regroup(store, annotation_set, change)
    with Store(tmp_path / "old.db") as store:
        assert agreement.chart_agreement(store, annotation_set).pairs == 1
        assert len(opened(store, annotation_set, "cho", code="K50.90").dispute()) == 2
        assert opened(store, annotation_set, "cho", "other").owes_opinion
