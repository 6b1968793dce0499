import json

from hypothesis import given
from hypothesis import strategies as st

from icdesk.db.crosswalks.entries import Entry, Relation


def test_building_an_or_of_ands():
    entry = Entry.any_of(["A", "B"]).with_required("C").with_alternative("D")
    assert str(entry) == "(A or B) and (C or D)"
    entry = entry.with_scenario("E").with_required("F")
    assert str(entry) == "[(A or B) and (C or D)] or [E and F]"
    assert str(entry.without("F")) == "E or [(A or B) and (C or D)]"
    assert str(Entry()) == "no map"


def test_meaning_ignores_order_but_not_structure():
    assert Entry.all_of(["AB", "C"]).meaning == Entry.all_of(["C", "BA"]).meaning
    assert Entry.all_of(["A", "B"]).meaning != Entry.any_of("AB").meaning


def test_a_target_is_approximate_until_called_equivalent():
    entry = Entry.any_of("AB").with_relation("A", Relation.EQUIVALENT)
    assert [(t.relation, t.approximate) for t in entry.targets] == [
        (Relation.EQUIVALENT, False),
        (Relation.UNSPECIFIED, True),
    ]


_EDITS = [Entry.with_alternative, Entry.with_required, Entry.with_scenario, Entry.without]


@given(st.lists(st.tuples(st.sampled_from(_EDITS), st.sampled_from("ABCD")), max_size=12))
def test_any_edits_leave_a_well_formed_entry(edits):
    entry = Entry()
    for edit, code in edits:
        before, entry = set(entry.codes), edit(entry, code)
        assert set(entry.codes) == (before - {code} if edit is Entry.without else before | {code})
        assert all(len(scenario) > 1 for scenario in entry.scenarios)
        assert len(set(entry.targets)) == len(entry.targets)
    assert Entry.from_json(json.loads(json.dumps(entry.to_json()))) == entry
