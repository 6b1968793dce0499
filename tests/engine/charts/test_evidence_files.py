import csv
import json
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from icdesk.db import log
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from tests.charts import MDACE_CHART

TEXT = "🦷 Caries\r\nen molar. -Cólera. Ecografía SECRET"
X = (
    "a\tDIAGNOSTICO\tk02.61\tmolar Caries\t13 18;2 8;9 9\n"
    "a\tDIAGNOSTICO\ta00.9\tCólera\t20 27\n"
    "a\tDIAGNOSTICO\tz99.9\tmolar\t13 18\n"
    "a\tPROCEDIMIENTO\tbt41\tEcografía\t29 38\n"
)


@pytest.fixture
def load(store, icdesk):
    """Imports a file into a corpus; "c" has the notes a and b."""
    Path("a.txt").write_bytes(TEXT.encode())
    Path("b.txt").write_text("Well.")
    import_notes(store, "c", [Path("a.txt"), Path("b.txt")])

    def run(name, content=None, into="s", corpus="c"):
        if content:
            Path(name).write_text(content, encoding="utf-8")
        return icdesk("evidence", "import", corpus, name, "--set", into, "--codes", "new")

    return run


def codes(store, label="c:s"):
    found = annotation_sets.each_annotation(store, annotation_sets.by_label(store, label))
    return {coded.annotation.code: coded.annotation for coded in found}


def decide(store, code, **changes):
    annotation_set = annotation_sets.by_label(store, "c:s")
    coded = next(
        c
        for c in annotation_sets.each_annotation(store, annotation_set)
        if c.annotation.code == code
    )
    after = replace(coded.annotation, decided_by="ana", decided_at="2024-01-01", **changes)
    log.record(
        store, annotation_set.scope, "ana", "edit", [log.Change(coded.subject, None, after.dumps())]
    )


def test_codiesp_quirks_and_unknown_codes_are_warnings(store, load):
    told = load("x", X).err
    assert "1 (x, line 2)" in told
    assert "1 (Z99.9)" in told
    assert "icd10pcs: 1" in told
    assert codes(store)["K02.61"].evidence[0].spans == ((2, 8), (13, 18))


def test_diagnoses_and_procedures_share_a_set(store, load):
    load("one", "a\tk02.61\nb\tb20\n")
    load("two", "a\tbt41\n")
    keys = [annotation.key for annotation in codes(store).values()]
    assert keys == [("icd10cm", "K02.61"), ("icd10pcs", "BT41"), ("icd10cm", "B20")]


def test_a_persons_change_survives_an_import(store, load):
    load("x", X)
    decide(store, "A00.9", status=CodeStatus.REJECTED)
    assert "left them: 1" in load("x").err
    assert codes(store)["A00.9"].status is CodeStatus.REJECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (X + "a\tDIAGNOSTICO\tb20\tSECRET\t39 99\n", "line 5: a span ends at 99"),
        (X + "a\tDIAGNOSTICO\tb20\tSECRET\t2 8\n", "line 5: the quoted text"),
        (X + "z\tDIAGNOSTICO\tb20\tSECRET\t2 8\n", "line 5: c has no note 'z'"),
        (X + "a\tDIAGNOSTICO\tb20\tSECR", "line 5 does not have 5"),
        ("note_id,code,spans\na,B20,8-2\n", "line 2: 8-2 is not a range"),
        ("note_id,code,spans\na,B20,02-Aug\n", "line 2: the spans"),
        ("note_id,code,status\na,B20,SECRET\n", "line 2 has an unknown status"),
        ("note_id,code,status\na,B20,accepted\na,b20,rejected\n", "another status"),
        ('{"note_id": "z", "annotations": []}', "has no note 'z'"),
        (json.dumps(MDACE_CHART).replace("8", '"SECRET"'), "note 1, annotation 1: 'end'"),
        (json.dumps([MDACE_CHART, MDACE_CHART]), "both annotate"),
        ("note_id,code\na,SECRET words\n", "line 2: the code is not one ICD-10-CM code"),
        ('note_id,code\na,"B20, A00.9"\n', "Give each code a row"),
        ("note_id,system,code\na,SECRET words,B20\n", "line 2 names no code system"),
        ("note_id,code,spans,context\na,B20,2-8,the SECRET\n", "line 2: the context must be"),
        ("note_id,code\nSECRET words,B20\n", "line 2: c has no note given there"),
        ('{"note_id": "a", "annotations": [{"code": "B20", "end": 8}]}', "'evidence' must be"),
        ("SECRET prose", "known format"),
    ],
)
def test_bad_evidence_imports_nothing(store, load, content, message):
    outcome = load("bad", content)
    assert outcome.code == 1
    assert message in outcome.err
    assert "SECRET" not in outcome.err
    corpus = notes.corpus_named(store, "c")
    assert (annotation_sets.all_sets(store, corpus), notes.count(store, corpus)) == ([], 2)


@pytest.mark.parametrize(
    "content",
    [
        "Doc ID;ICD code;start_offset;End Offset;Quote\na;k0261;2;8;Caries\n",
        "note_id,system,code,begin,end,confidence\na,NA,K02.61,2.0,8.0,NaN\na,,K02.61,NA,NA,\n",
        "note_id,code,span,context\na,K02.61,2 8,Affirmed\n",
        '{"Note_ID":"a","Annotations":[{"Code":"K02.61","evidence":[{"spans":[[2.0,"8"]]}]}]}',
        "a;DIAGNOSTICO;k02.61;Caries;2 8;\r",
        '"a"\t"DIAGNOSTICO"\t"k02.61"\t"Caries"\t"2 8"\n',
        "a \tDIAGNOSTICO \tk02.61\tCaries\t2 8\n",
    ],
)
def test_evidence_as_other_programs_save_it(store, load, content):
    load("saved", content)
    expected = Annotation("icd10cm", "K02.61", CodeStatus.IMPORTED, (Evidence(((2, 8),)),))
    assert codes(store) == {"K02.61": expected}


def test_a_list_without_a_header_takes_its_system_from_the_codes(store, load, icdesk):
    load("list", "a,K0261\nb,B20\n")
    assert [a.key for a in codes(store).values()] == [("icd10cm", "K02.61"), ("icd10cm", "B20")]
    Path("nine").write_text("a\t521.07\n")
    icdesk("evidence", "import", "c", "nine", "--set", "t", "--codes", "old")
    assert codes(store, "c:t")["521.07"].system == "icd9cm"


def test_codes_that_lost_their_zeros_are_refused(store, load, icdesk):
    Path("e.csv").write_text("note_id,code\na,521.07\nb,42\n")
    told = icdesk("evidence", "import", "c", "e.csv", "--set", "s", "--codes", "old").err
    assert "line 3: 42 may have been 042" in told


def test_mdace_gains_its_text_later(store, load, icdesk):
    assert "notes: 2; codes: 1; pieces of evidence: 2" in load("m", json.dumps(MDACE_CHART)).err
    command = ("notes", "import", "c", "n.csv", "--only-for", "s")
    Path("n.csv").write_text("ROW_ID,TEXT\n1,short\n")
    assert "ends at 8" in icdesk(*command).err
    Path("n.csv").write_text("ROW_ID,TEXT\n1,A caries\n3,other\n")
    report = json.loads(icdesk(*command, "--json").out)
    assert (report["completed"], report["not_wanted"], report["without_text"]) == (1, 1, 1)
    note = notes.find(store, notes.corpus_named(store, "c"), "1")
    assert (note.chart, note.category, note.text) == ("9", "Nursing", "A caries")


def test_json_lines_lose_nothing(store, load, icdesk):
    load("x", X)
    load("m", json.dumps(MDACE_CHART))
    comment = notes.add_comment(store, 1, "¿sure?\n")
    changes = {"confidence": 1 / 3, "reason": "negated", "comment_id": comment}
    decide(store, "A00.9", status=CodeStatus.FLAGGED, **changes)
    told = icdesk("evidence", "export", "c", "--set", "s", "-o", "1.jsonl").err
    assert "nobody has decided: 1" in told
    import_notes(store, "d", [Path("a.txt")])
    assert load("1.jsonl", corpus="d").code == 0
    icdesk("evidence", "export", "d", "--set", "s", "-o", "2.jsonl")
    assert Path("1.jsonl").read_bytes() == Path("2.jsonl").read_bytes()
    copy = codes(store, "d:s")["A00.9"]
    assert replace(copy, comment_id=comment) == codes(store)["A00.9"]
    assert notes.comment(store, copy.comment_id) == "¿sure?\n"


def test_csv_is_private_guarded_and_read_back(store, load, icdesk):
    load("x", X)
    load("d", "b\tb20\n")
    Path("e.csv").touch(0o644)
    assert "cannot hold" in icdesk("evidence", "export", "c", "--set", "s", "-o", "e.csv").err
    assert Path("e.csv").stat().st_mode & 0o777 == 0o600
    rows = list(csv.DictReader(Path("e.csv").read_text(encoding="utf-8").splitlines()))
    assert (rows[0]["title"], rows[0]["text"]) == ("Cholera, unspecified", "'-Cólera")
    assert (rows[1]["spans"], rows[-1]["code"], rows[-1]["spans"]) == ("2-8;13-18", "B20", "")
    load("e.csv", into="copy")
    assert codes(store, "c:copy") == codes(store)
    only = icdesk("evidence", "export", "c", "--set", "s", "-o", "-", "--status", "accepted")
    assert len(only.out.splitlines()) == 1


@pytest.mark.parametrize("output", ["folder", "one.json"])
def test_mdace_export_says_what_it_drops(store, load, icdesk, output):
    load("x", X)
    load("d", "b\tb20\n")
    decide(store, "A00.9", status=CodeStatus.REJECTED)
    told = icdesk("evidence", "export", "c", "--set", "s", "-o", output, "--format", "mdace").err
    for loss in ("withheld codes left out: 1", "evidence left out: 1", "separate spans: 1"):
        assert loss in told
    assert Path(output).stat().st_mode & 0o077 == 0
    assert "notes: 2; codes: 3; pieces of evidence: 4" in load(output, into="copy").err


def test_published_mdace_keeps_every_span(store, data, tmp_path, load):
    with tarfile.open(data / "mdace/mdace.tar.gz") as archive:
        for member in archive:
            if member.isfile() and "/ICD-10/" in member.name:
                folder = tmp_path / "m" / ("Profee" if "Profee" in member.name else "Inpatient")
                folder.mkdir(parents=True, exist_ok=True)
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    assert "\n  m/Inpatient\n  m/Profee" in load("m").err
    for part, spans in (("Inpatient", 3936), ("Profee", 5563)):
        assert import_evidence(store, "m", tmp_path / "m" / part, part, ["new"]).evidence == spans


def test_a_table_keeps_the_signer_and_their_words(store, load):
    header = "note_id,code,Decision,reason,Comments,Reviewer,Date,Active,ward\n"
    rows = "a,B20,Declined,negated,Ask again,ben,31/01/2026,yes,7\nb,B20,,,,,,no,7\n"
    told = load("t.csv", header + rows).err
    for line in ("Reviewer as decided by", "not read: ward", "assumed: UTF-8", "not active: 1"):
        assert line in told
    [code] = codes(store).values()
    assert (code.status, code.reason, code.decided_by) == ("rejected", "negated", "ben")
    assert code.decided_at == "2026-01-31T00:00:00Z"
    assert notes.comment(store, code.comment_id) == "Ask again"


def test_a_negated_row_without_a_span_is_not_assigned(store, load):
    load("t.csv", "note_id,code,context\na,B20,negated\n")
    assert codes(store)["B20"].status is CodeStatus.WITHHELD


def jsonl(**fields):
    return json.dumps({"note_id": "a", "annotations": [{"code": "B20", **fields}]})


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("t.csv", "note_id,code,negated\na,B20,TRUE\n", "negated"),
        ("t.csv", "note_id,code,approved\na,B20,no\n", "approved"),
        ("t.csv", "note_id,code,code2\na,B20,A009\n", "code2"),
        ("t.jsonl", jsonl(isNegated=True), "isNegated"),
        ("t.jsonl", jsonl(meta={"assertion": "absent"}), "meta.assertion"),
        ("t.jsonl", jsonl(also=["A00.9"]), "also"),
        ("t.jsonl", jsonl(evidence=[{"spans": [[2, 8]], "deleted": 1}]), "deleted"),
        ("a.ann", "T1\tB20 2 8\tCaries\nA1\tWithdrawn T1\n", "Withdrawn"),
        ("a.ann", "T1\tB20 2 8\tCaries\nT2\tCue 10 12\ten\nR1\tNegates A:T2 B:T1\n", "Negates"),
    ],
)
def test_an_unread_column_that_changes_the_meaning_must_be_waived(
    store, load, icdesk, name, content, column
):
    refused = load(name, content)
    assert (refused.code, f"--ignore-column {column}" in refused.err) == (1, True)
    command = ["evidence", "import", "c", name, "--set", "s", "--codes", "new"]
    assert f"ignored as asked: {column}" in icdesk(*command, "--ignore-column", column).err
    assert list(codes(store)) == ["B20"]


def test_harmless_json_fields_are_listed(load):
    assert "not read: model, negated" in load("t", jsonl(model="v2", negated=False)).err


def test_named_columns(store, load, icdesk):
    Path("t.csv").write_text("Brief,Kode\na,B20\n")
    options = ["--set", "s", "--codes", "new", "--id-column", "brief", "--code-column", "kode"]
    assert "Kode as code" in icdesk("evidence", "import", "c", "t.csv", *options).err


@pytest.mark.parametrize(("stored", "written"), [("12", "12.0"), ("12.0", "12"), ("d", "d.txt")])
def test_an_id_as_another_program_writes_it(store, load, stored, written):
    Path("n.csv").write_text(f"id,text\n{stored},Well\n")
    import_notes(store, "c", [Path("n.csv")])
    told = load("t.csv", f"note_id,code\n{written},B20\n{stored},A00.9\n").err
    assert "notes: 1; codes: 2" in told


def test_an_id_that_lost_its_zeros_is_explained(store, load):
    Path("n.csv").write_text("id,text\n0012,Well\n")
    import_notes(store, "c", [Path("n.csv")])
    assert "but has '0012'" in load("t.csv", "note_id,code\n12,B20\n").err


def test_offsets_that_cut_words_get_a_warning(store, load):
    Path("z.txt").write_text("患者有霍乱病史", encoding="utf-8")
    import_notes(store, "c", [Path("z.txt")])
    header = "note_id,code,start,end\n"
    assert "inside a word" not in load("t.csv", header + "a,B20,2,8\nz,B20,3,5\n").err
    assert "inside a word: 2 (" in load("t.csv", header + "a,B20,2,7\na,A00.9,3,9\n").err


def test_a_brat_folder_gives_notes_and_then_evidence(store, load, icdesk):
    Path("brat").mkdir()
    Path("brat/annotation.conf").write_text("[entities]\nDisorder\n")
    Path("brat/d.txt").write_text("HIV and\ndisease. No cholera. Caries. Aspirin.")
    lines = [
        "T1\tDisorder 0 3;8 15\tHIV disease",
        "N1\tReference T1 ICD10:B20\tHIV",
        "#1\tAnnotatorNotes T1\tAsk again",
        "T2\tDisorder 20 27\tcholera",
        "#2\tAnnotatorNotes T2\ta00.9",
        "A1\tNegated T2",
        "T3\tK02_61 29 35\tCaries",
        "A2\tAssertion T3 present",
        "T4\tDrug 37 44\tAspirin",
    ]
    Path("brat/d.ann").write_text("\n".join(lines))
    assert "added to c: 1." in icdesk("notes", "import", "c", "brat").err
    assert "no code: 1" in load("brat").err
    found = codes(store)
    assert {a.key: a.status for a in found.values()} == {
        ("icd10cm", "A00.9"): "withheld",
        ("icd10cm", "B20"): "imported",
        ("icd10cm", "K02.61"): "imported",
    }
    assert found["B20"].evidence == (Evidence(((0, 3), (8, 15))),)
    assert notes.comment(store, found["B20"].comment_id) == "Ask again"
    assert "brat annotations" in icdesk("notes", "import", "c", "brat/d.ann").err
    assert "No brat entity" in load("d.ann", lines[-1]).err
    assert "line 1 is not a brat annotation" in load("d.ann", "T1 Drug 37 44 Aspirin").err
