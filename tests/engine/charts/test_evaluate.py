import json
import tarfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

from icdesk.db import log
from icdesk.db.charts import annotation_sets, notes, similarities
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence, Note
from icdesk.db.codesets import code_sets
from icdesk.db.errors import StaleRowError
from icdesk.engine.charts.evaluate.analysis import analyze
from icdesk.engine.charts.evaluate.comparison import compare
from icdesk.engine.charts.evaluate.evaluation import Evaluate, EvidenceEvaluation
from icdesk.engine.charts.evaluate.matching import EvidenceUnits, Match, match_type, overlap
from icdesk.engine.charts.evaluate.meaning import MeaningQueue, MeaningVerdict, meaning_of
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.leakage import Leakage, shared_notes
from icdesk.engine.runtime import jobs
from icdesk.engine.runtime.settings import cache_folder
from tests.screens import reviewing

TEXT = (
    "Known Crohn's disease. Has dental caries [/b] \x1b[31m today. Acute appendicitis. "
    + "More words. " * 10
    + "HIV disease. Cholera stools. Took zidovudine. Rechecked cholera."
)


def code(value, *quotes, confidence=None, status=CodeStatus.IMPORTED, system="icd10cm"):
    spans = ((TEXT.index(quote), TEXT.index(quote) + len(quote)) for quote in quotes)
    return Annotation(system, value, status, tuple(Evidence((s,)) for s in spans), confidence)


GOLD = [
    code("K50.90", "Crohn's disease"),
    code("K02.9", "dental caries"),
    code("K35.80", "Acute appendicitis"),
    code("B20", "HIV disease"),
    code("A00.9", "Cholera"),
    code("R50.9", "today"),
    code("99213", "Known", system="cpt"),
]
MODEL = [
    code("K50.90", "Crohn's disease", confidence=0.9),
    code("K02.9", "caries", "today", confidence=0.8),
    code("K35.80", "appendicitis", "stools", confidence=0.3),
    code("B20", "zidovudine", confidence=0.6),
    code("A00.9", "cholera", confidence=0.8, status=CodeStatus.WITHHELD),
    code("R19.5", "stools", confidence=0.7),
    code("R50.9", "today", status=CodeStatus.REJECTED),
]


def add(store, label, codes, name="n1", text=TEXT):
    corpus = notes.ensure_corpus(store, label.split(":")[0])
    titled = [found for found in code_sets.all_sets(store) if found.name == "new"]
    annotation_set = annotation_sets.ensure(store, corpus, label.split(":")[1], titled)
    known = notes.find(store, corpus, name)
    note_id = known.id if known else notes.add(store, corpus, Note(0, name, name, "", "en", text))
    annotation_sets.put(store, annotation_set, note_id, codes, "synthetic")


@pytest.fixture
def ward(store):
    add(store, "ward:model", MODEL)
    add(store, "ward:gold", GOLD)
    return store


def evaluation(store, corpus="ward", **options):
    return EvidenceEvaluation(store, Evaluate(corpus, "model", "gold", **options))


def row(report, table, label):
    return list(report.as_json()["tables"][table]["rows"][label].values())


def codes_in(cell):
    return [case.code for case in cell.cases]


ranges = st.tuples(st.integers(0, 40), st.integers(1, 6)).map(lambda r: (r[0], r[0] + r[1]))


@given(st.lists(ranges, max_size=4), st.lists(ranges, min_size=1, max_size=4), st.integers(0, 12))
def test_each_case_has_exactly_one_match_type(predicted, gold, window):
    found, wanted = ({token for r in side for token in range(*r)} for side in (predicted, gold))
    touched = all(found.intersection(range(*sequence)) for sequence in gold)
    near = all(any(abs(token - other) <= window for other in wanted) for token in found)
    definitions = {
        Match.EMPTY: not found,
        Match.NO_MATCH: found and not found & wanted,
        Match.EXACT: found == wanted,
        Match.PROXIMATE: found != wanted and touched and near,
        Match.PARTIAL: found & wanted and not (touched and near),
    }
    holding = [match for match, holds in definitions.items() if holds]
    assert holding == [match_type(predicted, gold, window)]
    assert overlap(predicted, gold) == len(found & wanted)
    assert match_type(gold[::-1], gold, window) is Match.EXACT


def test_tokens_are_whole_words_without_punctuation():
    units = EvidenceUnits("Took aspirin, 漢字 too.")
    assert units.ranges([Evidence(((7, 14),)), Evidence(((12, 14), (14, 15)))]) == [(1, 2), (2, 3)]


def test_match_types_and_their_cases(ward):
    report = evaluation(ward).report()
    assert {m: codes_in(report.cell("matches", m, "all gold")) for m in Match} == {
        "empty": ["R50.9"],
        "exact": ["K50.90"],
        "proximate": ["K02.9"],
        "partial": ["K35.80"],
        "no match": ["A00.9", "B20"],
    }
    assert row(report, "matches", "touching gold") == [3, 3 / 6, 3, 3 / 5]
    assert codes_in(report.cell("outcomes", "false positives", "codes")) == ["R19.5"]
    assert row(report, "probability", "no match") == pytest.approx([2, 0.7, 0.1])
    assert row(report, "gold_length", "1") == [2, 1, 0.5]
    assert "left out: cpt" in report.remarks[0]
    assert row(evaluation(ward, window=2).report(), "matches", "partial")[0] == 2


def test_scores_count_withheld_codes_and_never_rejected_ones(ward):
    report = evaluation(ward).report()
    assert row(report, "codes", "code micro")[:3] == [5, 6, 6]
    assert row(report, "codes", "code micro, suggested alone")[:3] == [4, 5, 6]
    assert row(report, "codes", "evidence")[:3] == [1, 6, 6]
    assert row(report, "evidence", "span, all codes")[:3] == [1, 8, 6]
    assert row(report, "evidence", "token, all codes") == [5, 10, 11, 0.5, 5 / 11, 10 / 21, 5 / 16]


def test_macro_f1_agrees_with_scikit_learn(ward):
    add(ward, "ward:model", MODEL[:1], "n2")
    add(ward, "ward:gold", GOLD[:2], "n2")
    add(ward, "ward:gold", GOLD, "only in gold")
    gold = [[1, 1, 1, 1, 1, 1, 0], [1, 1, 0, 0, 0, 0, 0]]
    model = [[1, 1, 1, 1, 1, 0, 1], [1, 0, 0, 0, 0, 0, 0]]
    for mean in ("micro", "macro"):
        found = evaluation(ward).report().cell("codes", f"code {mean}", "f1").value
        assert found == pytest.approx(f1_score(gold, model, average=mean))


def test_a_code_under_the_threshold_is_missed_but_its_evidence_is_judged(ward):
    assert "count as predicted: 1" in evaluation(ward).report().remarks[-1]
    report = evaluation(ward, threshold=0.5).report()
    assert row(report, "matches", "partial") == [1, 1 / 6, 0, 0]
    assert codes_in(report.cell("outcomes", "false negatives", "codes")) == ["K35.80", "R50.9"]


def test_without_text_it_gives_what_offsets_allow(store, icdesk):
    add(store, "bare:model", MODEL, text=None)
    add(store, "bare:gold", GOLD, text=None)
    outcome = icdesk("evidence", "evaluate", "bare", "--set", "model", "--gold", "gold", "--json")
    report = json.loads(outcome.out)
    assert [r["all gold"] for r in report["tables"]["matches"]["rows"].values()][:5] == [1] * 4 + [
        2
    ]
    assert "token, all codes" not in report["tables"]["evidence"]["rows"]
    assert "Token measures" in report["skipped"][0]
    assert "Skipped: Length in words" in icdesk("evidence", "analyze", "bare", "--set", "gold").out
    add(store, "ward:gold", GOLD)
    borrowed = EvidenceEvaluation(store, Evaluate("bare", "model", "ward:gold")).report()
    assert row(borrowed, "evidence", "token, all codes")[0] == 5


def test_gold_without_evidence_gets_code_scores_only(store):
    add(store, "ward:model", MODEL)
    add(store, "ward:gold", [replace(annotation, evidence=()) for annotation in GOLD])
    report = evaluation(store).report()
    assert [table.key for table in report.tables] == ["codes", "outcomes"]
    assert "no evidence" in report.skipped[0]
    assert "no code has evidence" in compare(store, "ward", "model", "gold").skipped[0]
    assert "no evidence" in analyze(store, "ward", "gold").skipped[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate --gold empty", "holds no codes"),
        ("evaluate --gold other:gold", "no notes in common"),
        ("evaluate --gold edited:gold", "different text"),
        ("evaluate --gold cpt", "has no icd10cm codes"),
        ("evaluate --gold gold --system cpt", "Choose from icd10cm"),
        ("evaluate --gold gild", "Did you mean 'gold'"),
        ("analyze --against other:gold", "no notes in common"),
        ("analyze --against model", "same set"),
        ("compare --against model --gold gold", "same set"),
        ("compare --against empty", "holds no codes"),
    ],
)
def test_bad_input_gets_a_message_and_no_figure(ward, icdesk, arguments, message):
    add(ward, "ward:empty", [])
    add(ward, "ward:cpt", GOLD[-1:])
    add(ward, "other:gold", GOLD, "n2")
    add(ward, "edited:gold", GOLD, text=f" {TEXT}")
    outcome = icdesk("evidence", *arguments.split(), "ward", "--set", "model")
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


def test_the_terminal_view_and_json_agree_and_quote_no_note(ward, icdesk):
    command = ("evidence", "evaluate", "ward", "--set", "model", "--gold", "gold", "--no-sbert")
    shown, listed = icdesk(*command).out, icdesk(*command, "--cases").out
    assert "no match 2 0.333 2 0.400 ####" in " ".join(shown.split())
    table = json.loads(listed)["tables"]["matches"]
    assert table["rows"]["no match"]["all gold"] == 2
    assert table["cases"]["exact"]["all gold"] == [["n1", "icd10cm", "K50.90"]]
    assert "zidovudine" not in shown + listed


def test_analysis_of_wording_and_position(ward):
    add(ward, "ward:gold", [code("A00.9", "cholera", "Cholera stools")], "n2")
    report = analyze(ward, "ward", "gold", systems=["icd10cm"])
    assert row(report, "diversity", "icd10cm A00.9") == [3, 2, 2 / 3]
    assert row(report, "code_overlap", "icd10cm A00.9") == [3, 0.5]
    assert row(report, "categories", "(none)")[:3] == [2, 8, 4]
    assert codes_in(report.cell("position", "0.0-0.1", "all notes")) == ["K50.90"]
    both = analyze(ward, "ward", "model", "gold")
    assert codes_in(both.cell("overlap", "evidence is a subset", "count")) == ["K50.90"]
    assert "ward:model and ward:gold share notes" in both.warnings[0]


def test_comparison_against_gold_and_between_coders(ward):
    add(ward, "ward:other", [*GOLD[:2], MODEL[3]])
    report = compare(ward, "ward", "model", "other", "gold")
    assert codes_in(report.cell("matrix", "proximate", "exact")) == ["K02.9"]
    assert row(report, "matrix", "no match") == [1, 0, 0, 0, 1, 2]
    kappa = cohen_kappa_score(list("xprnne"), list("xxenee"))
    assert row(report, "agreement", "Cohen's kappa") == pytest.approx([kappa])
    coders = compare(ward, "ward", "model", "other")
    assert row(coders, "agreement", "cases") == [3]
    assert codes_in(coders.cell("matrix", "proximate", "partial")) == ["K02.9"]


def test_leakage_goes_by_text_or_chart_and_not_by_a_coincidence_of_names():
    one = Note(1, "1", "1", "", "en", "Fever.")
    assert shared_notes([one], [replace(one, text="Cough.")]) == Leakage(0, 0)
    assert shared_notes([one], [replace(one, name="2", chart="2")]) == Leakage(1, 1)
    assert shared_notes([one], [replace(one, text=None)]) == Leakage(1, 1)
    sibling = Note(2, "2", "stay", "", "en", "Cough.")
    assert shared_notes([replace(one, chart="stay")], [sibling]) == Leakage(0, 1)


def test_suggest_and_evaluate_warn_of_leakage(ward, icdesk):
    add(ward, "fresh:gold", GOLD, text="Cholera again.")
    for corpus, warns in (("ward", True), ("fresh", False)):
        options = ("--codes", "new", "--no-paraphrases", "--learn-from", "ward:gold")
        outcome = icdesk("evidence", "suggest", corpus, *options)
        assert (outcome.code, "share notes (1)" in outcome.err) == (0, warns)
    assert "share notes (1)" in evaluation(ward, trained_on="gold").report().warnings[0]


def test_meaning_is_estimated_without_caching_the_note(ward, icdesk):
    before = evaluation(ward).report()
    assert codes_in(before.cell("meaning", "lemmas (estimate)", "same")) == ["A00.9"]
    assert row(before, "meaning", "SBERT (estimate)") == [0, 0, 2]
    assert icdesk("evidence", "evaluate", "ward", "--set", "model", "--gold", "gold").code == 0
    after = evaluation(ward)
    assert codes_in(after.report().cell("meaning", "SBERT (estimate)", "different")) == ["B20"]
    assert not any(b"zidovudine" in file.read_bytes() for file in cache_folder().rglob("*.sqlite*"))
    stored = meaning_of(ward, after.no_match[0]).similarity
    assert stored.cosine > 0.95
    assert icdesk("notes", "delete", "ward", "--yes").code == 0
    assert similarities.get(ward, stored.note_id, stored.passages) is None


def test_a_verdict_holds_offsets_only_and_lapses_with_the_evidence(ward):
    cases = evaluation(ward).no_match
    shown = meaning_of(ward, cases[1])
    MeaningQueue(ward, cases, "ana").decide(shown, MeaningVerdict.SAME)
    with pytest.raises(StaleRowError):
        MeaningQueue(ward, cases, "ben").decide(shown, MeaningVerdict.DIFFERENT)
    (event,) = log.every_event(ward, f"meaning:{cases[1].sides[0].source.id}")
    assert "zidovudine" not in repr(event)
    assert row(evaluation(ward).report(), "meaning", "confirmed by a person") == [1, 0, 1]
    add(ward, "ward:model", [code("B20", "Took")])
    assert row(evaluation(ward).report(), "meaning", "confirmed by a person") == [0, 0, 1]


async def test_a_cell_opens_its_cases_and_a_person_confirms_the_no_matches(ward):
    async with reviewing(ward, None) as person:
        await person.press("m enter ] ] j j enter")
        assert "Has «dental caries» [/b] \ufffd[31m" in person.sees
        assert "dental «caries»" in person.sees
        await person.press("q [ [ [ c y")
        assert "«zidovudine»" in person.sees
        await person.press("y u n")
        assert "Every case has a verdict" in person.sees
        await person.press("q")
        assert "confirmed by a person 1 1 0" in " ".join(person.sees.split())


async def test_the_screen_leaves_sbert_to_a_background_job(ward):
    async with reviewing(ward, None) as person:
        await person.press("m enter [ s")
        (name,) = jobs.watch(ward)
        jobs.wait(ward, name, lambda job: None)
        person.app.page.poll()
        await person.press("j")
        assert "SBERT (estimate) >1 1 0" in " ".join(person.sees.split())


@pytest.mark.parametrize("size", [(80, 24), (30, 8)])
@pytest.mark.parametrize("presses", ["enter", "right enter", "right right enter", "left enter"])
async def test_every_report_opens_from_the_home_screen(ward, presses, size):
    async with reviewing(ward, None, size=size) as person:
        await person.press(f"m {presses}")
        page = person.app.page
        for table in page.report.tables:
            assert page.table is table
            await person.press("pagedown l l t q i q ]")


def test_mdace_from_its_offsets(store, data, tmp_path):
    with tarfile.open(data / "mdace/mdace.tar.gz") as archive:
        for member in archive:
            if member.isfile() and member.name.endswith(".json"):
                (path := tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    folders = {
        f"{part}{version}": f"data/{part}/ICD-{version}/1.0"
        for part in ("Inpatient", "Profee")
        for version in (9, 10)
    } | {"model": "predictions/supervised_attn/Inpatient/ICD-9/Discharge"}
    for name, folder in folders.items():
        import_evidence(store, "m", next(tmp_path.rglob(folder)), name, ["new"])
    tenth = analyze(store, "m", "Inpatient10", "Profee10")
    assert row(tenth, "totals", "spans") == [3936, 5563]
    overlaps = [found["count"] for found in tenth.as_json()["tables"]["overlap"]["rows"].values()]
    assert overlaps[:7] == [52, 118, 470, 331, 1602, 187, 77]
    ninth = analyze(store, "m", "Inpatient9", "Profee9")
    assert row(ninth, "totals", "codes a chart") == pytest.approx([11.30, 31.35], abs=0.005)
    report = EvidenceEvaluation(store, Evaluate("m", "model", "Inpatient9")).report()
    assert row(report, "evidence", "span, all codes")[:3] == [294, 1636, 645]
