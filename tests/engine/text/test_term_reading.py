from collections import Counter

import pytest

from icdesk.engine.text import spelling
from icdesk.engine.text.term_reading import MAX_READINGS, Reading, TermReader
from icdesk.engine.text.vocabulary_files import key_of, shipped_entry, shipped_lines

reader = TermReader()


def texts(term, by=reader):
    return [reading.text for reading in by.readings(term)]


@pytest.mark.parametrize(
    ("term", "meant"),
    [
        ("htn", "hypertension"),
        ("U.T.I", "urinary tract infection"),
        ("recurrent UTIs", "recurrent urinary tract infection"),
        ("T2DM w/CKD3a", "type 2 diabetes mellitus with chronic kidney disease, stage 3a"),
        ("HSV2", "herpes simplex virus 2"),
        ("#NOF", "fracture neck of femur"),
        ("L knee OA", "left knee osteoarthritis"),
        ("broken wrist", "fracture of wrist"),
        ("anemia 2/2 GI bleed", "anemia due to gastrointestinal hemorrhage"),
        ("h/o gout", "personal history of gout"),
        ("s/p R TKA", "presence of artificial knee joint, right"),
        ("history of nephrectomy", "acquired absence of kidney"),
        ("mal neo colon NOS", "malignant neoplasm colon unspecified"),
        ("chr. bronchitis", "chronic bronchitis"),
        ("vit D def", "vitamin D deficiency"),
        ("warfarin therapy", "long term use of anticoagulants therapy"),
        ("heart atack", "acute myocardial infarction"),
        ("diarrhoea", "diarrhea"),
        ("rheumatic MS", "rheumatic mitral stenosis"),
        ("MS relapse", "multiple sclerosis relapse"),
        ("relapsed ALL", "relapsed acute lymphoblastic leukemia"),
        ("cap", "community-acquired pneumonia"),
    ],
)
def test_a_term_is_spelt_out(term, meant):
    assert texts(term) == [meant]


@pytest.mark.parametrize(
    "term",
    [
        "",
        "Hepatitis B",
        "Factor R deficiency",
        "L5 radiculopathy",
        "L-dopa",
        "oxygen at 2 L",
        "seen 2/2/2020",
        "bed #2",
        "CA40",
        "nephrectomy",
        "warfarin poisoning",
        "Broken internal joint prosthesis",
        "Heart disease specified as rheumatic",
        "HEART DISEASE SPECIFIED AS RHEUMATIC",
        "PAIN IN ALL LIMBS",
        "uses hearing aids",
        "Brucella suis",
        "neuro-ophthalmic disorder",
        "Family history of gout",
        "Human immunodeficiency virus [HIV] disease",
        "improvised explosive device [IED]",
        "糖尿病",
    ],
)
def test_a_look_alike_stays_as_written(term):
    assert reader.readings(term) == [Reading(term, ())]


def test_an_ambiguous_term_gives_each_meaning_and_says_what_changed():
    assert reader.readings("MS") == [
        Reading("multiple sclerosis", ("MS = multiple sclerosis",)),
        Reading("mitral stenosis", ("MS = mitral stenosis",)),
    ]
    assert len(reader.readings("MS, PE, RA, PD, " * 50)) == MAX_READINGS


def test_a_sites_meaning_takes_the_place_of_ours():
    site = TermReader([("MI", "mitral insufficiency"), ("ca", "ca"), ("CAT", "cataract")])
    assert texts("old m.i", site) == ["old mitral insufficiency"]
    assert texts("ca", site) == ["ca"]
    assert texts("left CAT", site) == ["left cataract"]
    assert texts("cat scratch", site) == ["cat scratch"]


def test_expansions_give_offsets_and_leave_typos():
    note = "Known HTN and pnuemonia.\nAll is well, s/p CABG."
    assert [(note[each.start : each.end], each.meanings) for each in reader.expansions(note)] == [
        ("HTN", ("hypertension",)),
        ("s/p CABG", ("presence of aortocoronary bypass graft",)),
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Pnuemonia", "pneumonia"), ("diabetis", "diabetes"), ("hypertention", "hypertension")],
)
def test_a_typo_is_mended(typed, meant):
    assert spelling.corrected(typed) == meant


@pytest.mark.parametrize("word", ["wobbly", "astm", "Zybrowski", "oesophagus", "hypermagnesuria"])
def test_a_real_short_or_unheard_of_word_is_left(word):
    assert spelling.corrected(word) == word


def test_each_shipped_short_form_is_defined_once_and_well_formed():
    keys = Counter(key_of(short.removesuffix("*")) for short, _ in shipped_lines())
    assert [key for key, count in keys.items() if count > 1] == []
    for key in keys:
        for meaning in shipped_entry(key).meanings:
            assert meaning.text and not set(meaning.text) & set("[]=*"), key
            assert meaning.cues or not meaning.needs_cue, key
