"""Lists of terms, mapped by the real ranker to a part of the built-in ICD-10-CM."""

from dataclasses import replace

import pytest

from icdesk.db.codesets.codes import Classification, Code, System, Term, TermKind, TermOrigin
from icdesk.db.crosswalks.entries import Entry
from icdesk.engine.crosswalks.propose.decisions import EarlierDecision
from icdesk.engine.crosswalks.propose.lists import cues
from icdesk.engine.crosswalks.propose.lists.proposer import for_list, ranker_problem
from icdesk.engine.crosswalks.propose.problem import Problem, Side
from icdesk.engine.crosswalks.propose.ranked.model import Ranker
from icdesk.engine.crosswalks.propose.ranked.proposer import RankedProposer
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.models.encoders.hub import FAST_ENCODER
from icdesk.engine.runtime.progress import silent
from tests.engine.crosswalks.propose.excerpts import builtin, excerpt

CATEGORIES = "D73 E11 E66 G35 I05 I10 I11 I12 I13 I50 J45 K75 N18 R07 R11 Z68"
ENTRIES = {
    "HTN": "I10",
    "asthma": "J45.909",
    "CKD stage IV": "N18.4",
    "Nausea &amp; vomiting": "R11.2",
    "asthma + hypertension": "J45.909 and I10",
    "hypertension with CKD stage 2": "I12.9 and N18.2",
    "hypertension and end stage renal disease": "I12.0 and N18.6",
    "hypertension / chronic systolic heart failure": "I11.0 and I50.22",
    "diabetes with polyneuropathy": "E11.42",
    "overweight, BMI 28.4": "E66.3 and Z68.28",
    "chest pain, rule out asthma": "R07.9",
}
WITHOUT_TARGET = {
    "?asthma": "not a confirmed diagnosis",
    "Heart failure ruled out": "not a confirmed diagnosis",
    "No hypertension": "not a confirmed diagnosis",
    "Non-smoker": "administrative",
    "Moved to ward 12": "administrative",
    "Qwxzv": "not understood",
}
DECIDED = [
    EarlierDecision("clinic", "Wheezy chest", Entry.any_of(["J45.998"])),
    EarlierDecision("clinic", "Big spleen", Entry.any_of(["R16.1"])),
    EarlierDecision("clinic", "tummy upset", Entry.any_of(["R11.0"])),
    EarlierDecision("ward", "Tummy upset", Entry.any_of(["R11.2"])),
]
OTHERS = ["MS", "abscess of liver and spleen", "wheezy chest", "Chest, wheezy", "Big spleen"]


def problem_of(titles, language="en"):
    codes = tuple(Code(title, title, usage=number) for number, title in enumerate(titles))
    target = excerpt(builtin("icd10cm"), *CATEGORIES.split())
    source = Classification(System.OTHER, "", codes, language=language)
    return Problem(Side(source), Side(target, None, "billable"))


@pytest.fixture(scope="module")
def ranker():
    return RankedProposer(Encoder(FAST_ENCODER), Ranker())


@pytest.fixture(scope="module")
def proposals(ranker):
    titles = [*ENTRIES, *WITHOUT_TARGET, *OTHERS, "Tummy upset"]
    problem = problem_of(titles)
    batches = for_list(ranker, problem, earlier=DECIDED).propose(problem, set(titles), silent)
    found = {code: proposal for batch in batches for code, proposal in batch.items()}
    assert found.keys() == set(titles)
    return found


def why(proposal):
    return "; ".join(proposal.candidates[0].reasons)


@pytest.mark.parametrize(("title", "entry"), ENTRIES.items())
def test_a_row_gets_the_codes_that_say_what_it_says(proposals, title, entry):
    proposal = proposals[title]
    assert str(proposal.entry) == entry
    codes = proposal.entry.codes
    assert tuple(candidate.code for candidate in proposal.candidates[: len(codes)]) == codes


@pytest.mark.parametrize(("title", "reason"), WITHOUT_TARGET.items())
def test_a_row_without_a_diagnosis_is_no_confident_no_map(proposals, title, reason):
    proposal = proposals[title]
    assert proposal.entry == Entry() and proposal.confidence < 0.5 and reason in why(proposal)


def test_the_reason_shows_each_expansion(proposals):
    assert "HTN = " in why(proposals["HTN"])


def test_an_ambiguous_row_offers_each_meaning_at_low_confidence(proposals):
    proposal = proposals["MS"]
    assert {"G35", "I05"} <= {candidate.code[:3] for candidate in proposal.candidates[:4]}
    assert proposal.confidence < 0.5 and "ambiguous" in why(proposal)


def test_a_second_site_is_no_second_condition(proposals):
    assert "D73.9" not in proposals["abscess of liver and spleen"].entry.codes


def test_an_earlier_decision_comes_first_and_names_its_map(proposals):
    same, near = proposals["wheezy chest"], proposals["Chest, wheezy"]
    assert str(same.entry) == str(near.entry) == "J45.998"
    assert "in clinic" in why(near) and near.confidence < 0.9 < same.confidence


def test_earlier_decisions_that_disagree_are_both_offered(proposals):
    proposal = proposals["Tummy upset"]
    assert [candidate.code for candidate in proposal.candidates[:2]] == ["R11.2", "R11.0"]
    assert proposal.confidence < 0.5


def test_an_earlier_decision_outside_the_targets_is_not_offered(proposals):
    assert "R16.1" not in [candidate.code for candidate in proposals["Big spleen"].candidates]


def test_the_fingerprint_follows_what_touches_the_list(ranker):
    problem = problem_of(["wheezy chest", "ZQ"])
    plain = for_list(ranker, problem).fingerprint
    assert for_list(ranker, problem, site=[("ZQ", "asthma")]).fingerprint != plain
    assert for_list(ranker, problem, earlier=DECIDED).fingerprint != plain
    assert for_list(ranker, problem, earlier=DECIDED[1:]).fingerprint == plain


def test_another_language_gets_only_the_entries_of_the_site():
    problem = ranker_problem(problem_of(["HTN y EPOC"], "es"), [("epoc", "enfisema")])
    assert [code.title for code in problem.source.codes] == ["HTN y enfisema"]


def test_a_term_that_the_site_added_to_the_target_is_neither_mended_nor_rewritten():
    problem = problem_of(["Dreaded lurgy", "bad lurgy", "heavy periods"])
    added = tuple(
        Term("R11.0", TermKind.INCLUSION, text, origin=TermOrigin.SITE)
        for text in ("dreaded lurgy", "Heavy periods")
    )
    target = replace(problem.target.classification, terms=added)
    amended = replace(problem, target=replace(problem.target, classification=target))
    as_typed = [code.title for code in problem.source.codes]
    assert [code.title for code in ranker_problem(amended).source.codes] == as_typed
    assert [code.title for code in ranker_problem(problem).source.codes] != as_typed


@pytest.mark.parametrize(
    ("title", "read"),
    [
        ("mother had breast cancer", "family history of breast"),
        ("pain both knees", "pain bilateral knees"),
        ("no fixed abode", "no fixed abode"),
    ],
)
def test_everyday_wording_is_read_as_a_title_would_put_it(title, read):
    assert read in ranker_problem(problem_of([title])).source.codes[-1].title


def test_temporary_sources_stay_with_their_row_and_share_its_usage():
    codes = ranker_problem(problem_of(["gout", "cough and fever", "acne"])).source.codes
    assert [code.usage for code in codes] == [0, 1, 1, 1, 2]


def test_an_official_source_goes_straight_to_the_ranker(ranker):
    problem = problem_of([])
    assert for_list(ranker, replace(problem, source=problem.target)) is ranker


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("gout/psoriasis", ["gout", "psoriasis"]),
        ("sprain, left, with bruise", ["sprain, left", "bruise"]),
        ("acute and chronic cystitis", []),
        ("hernia with or without gangrene", []),
        ("rash (arms and legs)", []),
        ("cough for 3/52", []),
    ],
)
def test_where_a_row_is_split(text, parts):
    assert cues.parts(text) == parts


@pytest.mark.parametrize("title", ["Bed sore", "Vaginal discharge", "N/V", "Abnormal liver test"])
def test_a_condition_is_not_administrative(title):
    assert not cues.is_administrative(title)


def test_a_suspicion_that_has_its_own_code_is_kept():
    title = "Observation for suspected concussion"
    assert cues.without_unconfirmed(title) == (title, "")
