"""Deciding together the rows of a synthetic list that say the same."""

import pytest

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role, Status
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.review.duplicates import DuplicateFinder
from icdesk.engine.crosswalks.review.wording import wordings
from icdesk.engine.review import team
from tests import samples
from tests.screens import reviewing

CROHN = ["Crohn's disease", "CROHNS DISEASE", "Disease, Crohn", "crohn's  disease.", "Cholera"]


@pytest.mark.parametrize(
    "titles",
    [
        "Fracture of the femur | FEMUR FRACTURE.",
        "Diarrhoea | diarrhea",
        "Oesophageal tumour | esophageal tumor",
        "Ménière's disease | menieres disease",
        "Type II diabetes without complications | Diabetes (type 2), without complications",
        "Nausea & vomiting | vomiting and nausea",
        "Post-op pain | postop pain",
        "Post-op pain | pain - post op",
        "Non-Hodgkin lymphoma | Lymphoma, non Hodgkin",
        "Vitamin B12 deficiency | Deficiency, vitamin B 12",
        "U.T.I. | uti",
        "Acute left otitis | Otitis, left, acute",
    ],
)
def test_titles_that_say_the_same(titles):
    one, other = map(wordings, titles.split(" | "))
    assert one & other


@pytest.mark.parametrize(
    "titles",
    [
        "Left knee pain | Right knee pain",
        "Left knee pain | Knee pain",
        "Weak left arm, right leg | Weak right arm, left leg",
        "Weak L arm, R leg | Weak R arm, L leg",
        "Acute on chronic failure | Chronic on acute failure",
        "Acute gastritis and duodenitis | Gastritis and acute duodenitis",
        "Type 1 stage 2 | Type 2 stage 1",
        "Ulcer 1.5 cm | Ulcer 5.1 cm",
        "Ulcer .5 cm | Ulcer 5 cm",
        "BMI >30 | BMI <30",
        "Fever, no cough | Cough, no fever",
        "Ulcer with bleeding without perforation | Ulcer with perforation without bleeding",
        "Anemia due to bleeding | Bleeding due to anemia",
        "Fiebre sin tos | Tos sin fiebre",
        "HIV+ | HIV-",
        "HIV (-) | HIV",
        "ER+ PR- | ER- PR+",
        "HIV negative TB | TB negative HIV",
        "?stroke | stroke",
        "Non-infective chronic colitis | Infective non-chronic colitis",
        "Hepatitis A | Hepatitis",
        "... | ...",
    ],
)
def test_titles_that_differ(titles):
    one, other = map(wordings, titles.split(" | "))
    assert not one & other


def add_list(store, titles, system=System.OTHER):
    """The map "list". Its rows are A, B, C and so on, and from D on they are in chapter 2."""
    codes = tuple(
        Code(chr(ord("A") + place), title, chapter="1" if place < 3 else "2")
        for place, title in enumerate(titles)
    )
    source = code_sets.add_set(store, "clinic", Classification(system, "", codes))
    map_ = maps.add(store, "list", source, code_sets.find_set(store, "new"), Role.WORKING)
    proposals = {code.value: samples.proposal(0.6, ["K35.80", "K50.90"]) for code in codes}
    proposals["A"] = samples.proposal(0.5, ["K50.90", "K35.80"])
    maps.save_proposals(store, map_, maps.add_run(store, map_, "{}", "", "ana"), proposals)
    return map_


def desk_at(store, map_, user, source="A"):
    desk = Desk(store, map_, user)
    desk.start_leasing()
    desk.jump(source)
    return desk


def duplicates(desk):
    finder = DuplicateFinder(desk)
    finder.read_on(60)
    return finder.find() if finder.count() else []


def offered(desk):
    return {each.row.source.value: each.caution for each in duplicates(desk)}


def decide_all(desk):
    return desk.decide_together([each.row for each in duplicates(desk)])


def signed(store, map_):
    states = {row.source.value: row.state for row in maps.each_row(store, map_)}
    return {code: f"{s.entry} {s.decided_by}" for code, s in states.items() if s.decided_by}


def test_short_forms_and_typos_count_unless_ambiguous(store):
    titles = [
        "Hypertension",
        "HTN",
        "hypertenison",
        "Hypotension",
        "MS",
        "Multiple sclerosis",
        "ms",
    ]
    map_ = add_list(store, titles)
    assert offered(desk_at(store, map_, "ana")) == {"B": "", "C": ""}
    assert offered(desk_at(store, map_, "ana", "E")) == {"G": ""}


def test_codes_of_a_classification_are_never_duplicates(store):
    assert not offered(Desk(store, add_list(store, CROHN, System.ICD9CM), "ana"))


def test_one_action_signs_each_row_and_one_undo_returns(store):
    map_ = add_list(store, CROHN)
    desk = desk_at(store, map_, "ana")
    decide_all(desk)
    assert signed(store, map_) == dict.fromkeys("ABCD", "K50.90 ana")
    assert [maps.row(store, map_, code).state.method for code in "AB"] == ["ranked", "manual"]
    assert len({event.action_id for event in log.every_event(store, map_.scope)}) == 1
    assert desk.row.source.value == "E"
    desk.undo()
    assert not signed(store, map_) and desk.row.source.value == "A"


def test_colleagues_rows_are_left_out(store):
    map_ = add_list(store, CROHN)
    ben = desk_at(store, map_, "ben", "B")
    ben.accept()
    ben.jump("D")
    ben.flag()
    ben.jump("C")
    ana = desk_at(store, map_, "ana")
    assert offered(ana) == {"D": "flagged"}
    team.assign(store, map_, "ben", ["2"], by="lead")
    assert not offered(ana)


def test_rows_taken_while_the_list_is_shown_are_left_alone(store):
    map_ = add_list(store, CROHN)
    ana = desk_at(store, map_, "ana")
    rows = [each.row for each in duplicates(ana)]
    ben = desk_at(store, map_, "ben", "B")
    ben.comment("ask the clinic")
    ben.jump("C")
    assert "Left alone: 2" in ana.decide_together(rows)
    assert signed(store, map_) == dict.fromkeys("AD", "K50.90 ana")


def test_under_double_review_it_is_one_blind_opinion_on_each(store):
    map_ = add_list(store, CROHN)
    team.review_twice(store, map_, 1, by="lead")
    ana = Desk(store, map_, "ana")
    decide_all(ana)
    ana.jump("A")
    assert not signed(store, map_) and not offered(ana)
    ana.jump("B")
    ana.pick(1)
    ben = desk_at(store, map_, "ben")
    assert offered(ben) == dict.fromkeys("BCD", "")
    decide_all(ben)
    assert signed(store, map_) == dict.fromkeys("ACD", "K50.90 ana + ben")
    assert maps.row(store, map_, "B").state.status is Status.CONFLICT


def test_an_unfinished_comparison_is_not_taken_for_none(store):
    with pytest.raises(IcdeskError, match="still being compared"):
        DuplicateFinder(Desk(store, add_list(store, CROHN), "ana")).find()


@pytest.mark.parametrize(
    ("presses", "expected"),
    [
        ("d j space enter", dict.fromkeys("ABD", "K50.90 ana")),
        ("j d enter", dict.fromkeys("ABCD", "K35.80 ana")),
        ("d 0", dict.fromkeys("ABCD", "no map ana")),
        ("d escape", {}),
        ("d enter u", {}),
    ],
)
async def test_keys(store, presses, expected):
    map_ = add_list(store, CROHN)
    async with reviewing(store, "list") as person:
        while not person.app.page.duplicates.is_complete:
            await person.pilot.pause(0.01)
        assert "3 other rows say the same" in person.sees
        await person.press(presses)
    assert signed(store, map_) == expected
