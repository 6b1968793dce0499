import json
from dataclasses import replace

import pytest

from icdesk.db.codesets import code_sets, search_texts
from icdesk.db.codesets.codes import Classification, Code, System, Term, TermKind
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.search import cache
from icdesk.engine.codesets.search.searcher import Searcher
from tests.charts import add_ward
from tests.screens import reviewing

_SPRAINS = [
    Code(f"S93.40{side}{letter}", f"Sprain of {name} ankle, {episode}", "S93.40", "19")
    for side, name in {"1": "right", "2": "left", "9": "unspecified"}.items()
    for letter, episode in {"A": "initial encounter", "D": "subsequent encounter"}.items()
]
CLINIC = Classification(
    System.ICD10CM,
    "synthetic",
    (
        Code("E10.9", "Type 1 diabetes mellitus without complications", None, "4"),
        Code("E11", "Type 2 diabetes mellitus", None, "4", False),
        Code("E11.621", "Type 2 diabetes mellitus with foot ulcer", "E11", "4"),
        Code("E11.9", "Type 2 diabetes mellitus without complications", "E11", "4"),
        Code("I10", "Essential (primary) hypertension", None, "9"),
        Code("J15.9", "Bacterial pneumonia", None, "10"),
        Code("J18.9", "Pneumonia, unspecified organism", None, "10"),
        Code("K80.20", "Calculus of gallbladder without obstruction", None, "11"),
        Code("K80.21", "Calculus of gallbladder with obstruction", None, "11"),
        Code("L91.9", "Hypertrophy of skin", None, "12"),
        Code("N20.0", "Calculus of kidney", None, "14"),
        Code("O16.9", "Unspecified hypertension", None, "15"),
        Code("S93.40", "Sprain of ankle", None, "19", False),
        *_SPRAINS,
        Code("S93.42", "Sprain of deltoid ligament of ankle", None, "19"),
    ),
    (
        Term("S93.40", TermKind.INCLUSION, "Wrenched hock"),
        Term("J18.9", TermKind.INCLUSION, "Lungenentzündung", "de"),
        Term("I10", TermKind.EXCLUDES1, "Zymotic fever"),
    ),
)


def local(*titles):
    codes = tuple(Code(f"L{number}", title) for number, title in enumerate(titles, 1))
    return Classification(System.OTHER, "", codes)


@pytest.fixture
def search(store):
    def search(typed, content=CLINIC):
        code_set = code_sets.add_set(store, f"set{len(code_sets.all_sets(store))}", content)
        return Searcher(store, code_set).search(store, typed, 5)

    return search


def values(matches):
    return [match.code.value for match in matches]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("diabetes", "E11.9"),
        ("type I diabetes", "E10.9"),
        ("ulcer foot diabetic", "E11.621"),
        ("pneumonia", "J18.9"),
        ("pnuemonia", "J18.9"),
        ("hypertension", "I10"),
        ("hypert", "I10"),
        ("htn", "I10"),
        ("bact pneum", "J15.9"),
        ("hypertension in pregnancy", "O16.9"),
        ("renal calculus", "N20.0"),
        ("ankle sprain", "S93.409A"),
        ("left ankle sprain subseq", "S93.402D"),
        ("left wrenched hock", "S93.402A"),
        ("LUNGENENTZUNDUNG", "J18.9"),
        ("entzündung", "J18.9"),
        ("e119", "E11.9"),
        ("E11", "E11"),
        ("K80 obstruction", "K80.21"),
        ("without obstruction k80", "K80.20"),
        ("N20.0 qqqq", "N20.0"),
    ],
)
def test_the_likeliest_code_comes_first(search, typed, first):
    assert values(search(typed))[0] == first


@pytest.mark.parametrize(
    "typed", ["", " ", "*", '"(', "xqzvt", "banana bicycle", "zymotic", "Z99", "Q77.2"]
)
def test_nonsense_finds_nothing(search, typed):
    assert search(typed) == []


def test_sides_and_seventh_characters_leave_room_for_other_codes(search):
    assert "S93.42" in values(search("ankle sprain"))
    assert values(search("S93"))[0] == "S93.40"
    assert "S93.42" in values(search("S93"))


def test_two_words_find_the_one_that_means_both(search):
    [first, *_] = search("neck pain", local("Pain in throat", "Cervicalgia", "Sprain of neck"))
    assert first.code.title == "Cervicalgia"


def test_a_word_does_not_match_its_denial(search):
    content = local("Fall without dizziness")
    assert search("dizziness", content) == []
    assert values(search("without dizziness", content)) == ["L1"]


def test_a_result_says_why_unless_its_title_does(search):
    assert search("pneumonia")[0].reasons == ()
    assert search("htn")[0].reasons == ("htn = hypertension",)
    assert search("wrenched hock")[0].reasons == ("“Wrenched hock”",)
    assert search("stubborn pneumonia")[0].reasons == ("not matched: stubborn",)
    assert search("renal calculus")[0].reasons == ("renal ~ kidney",)


@pytest.mark.parametrize(
    ("typed", "found"),
    [("高血压", "L1"), ("肺", "L2"), ("肺炎 细菌", "L2"), ("糖尿病2型", "L3"), ("เบาหวาน", "L4")],
)
def test_words_are_found_inside_a_title_without_spaces(search, typed, found):
    content = local("继发性高血压", "急性细菌肺炎", "2型糖尿病", "โรคเบาหวานชนิดที่สอง")
    assert values(search(typed, content)) == [found]


def test_a_sites_own_words_and_codes_are_forgiven_a_slip_and_a_dot(search):
    content = Classification(
        System.OTHER, "", (Code("AB.12", "Nierenstein"), Code("CD34", "Gicht"))
    )
    assert values(search("nierenstien", content)) == values(search("ab12", content)) == ["AB.12"]
    assert values(search("cd.34", content)) == ["CD34"]


def test_titles_without_words_are_found_by_code(search):
    assert values(search("l1", local("-", "?"))) == ["L1"]
    assert search("pain", local("-", "?")) == []


def test_an_overlong_query_is_refused(search):
    with pytest.raises(IcdeskError, match="1,000 characters"):
        search("pain " * 300)


def test_a_code_with_a_usage_count_rises(search):
    content = local("Pain in knee", "Pain in elbow")
    for used in (0, 1):
        codes = [replace(c, usage=500 * (at == used)) for at, c in enumerate(content.codes)]
        assert search("pain", replace(content, codes=tuple(codes)))[0].code == codes[used]


async def test_a_decided_target_rises_and_a_blind_opinion_does_not(store, map_):
    searcher = Searcher(store, map_.target)

    def first():
        searcher.count_uses(store)
        return values(searcher.search(store, "decay surface", 1))

    assert first() == ["K02.61"]
    async with reviewing(store) as person:
        await person.press("2 enter")
    assert first() == ["K02.62"]
    counted = search_texts.uses(store, map_.target)
    store.execute("INSERT INTO double_reviews VALUES (?, 1)", [map_.scope])
    async with reviewing(store, user="ben") as person:
        await person.press("enter")
    assert store.scalar("SELECT count(*) FROM map_rows WHERE state LIKE '%opinions%'") == 1
    assert search_texts.uses(store, map_.target) == counted


async def test_a_code_accepted_in_a_chart_counts_as_used(store):
    add_ward(store)
    new = code_sets.find_set(store, "strict")
    assert search_texts.uses(store, new) == {}
    async with reviewing(store, "ward") as person:
        await person.press("enter")
    [used] = search_texts.codes_at(store, new, search_texts.uses(store, new)).values()
    assert used.value == "K50.90"


def test_the_cache_follows_the_terms_and_survives_damage(search, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_FEWEST_CODES_CACHED", 0)
    monkeypatch.setenv("ICDESK_CACHE", str(tmp_path / "cache"))
    assert search("pneumonia") == search("pneumonia")
    [file] = (tmp_path / "cache").rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    assert values(search("pneumonia"))[0] == "J18.9"
    with_term = replace(CLINIC, terms=(Term("I10", TermKind.INCLUSION, "Bluthochdruck"),))
    assert values(search("bluthochdruck", with_term)) == ["I10"]
    monkeypatch.setenv("ICDESK_CACHE", str(file))
    assert values(search("pneumonia"))[0] == "J18.9"


def test_the_command_gives_a_list_of_codes_with_their_reasons(store, icdesk):
    [found] = json.loads(icdesk("codes", "search", "new", "regional", "enteritis", "--json").out)
    assert (found["value"], found["billable"]) == ("K50.90", True)
    assert found["reasons"] == ["“Regional enteritis”"]


async def test_keys_typed_while_the_search_loads_are_kept(store, map_):
    async with reviewing(store) as person:
        await person.press("/ r e g i o n a l")
        assert "Crohn's disease" in person.sees
        assert "“Regional enteritis”" in person.sees
