"""Dagger and asterisk codes, wherever a file can hold a code."""

import csv
import json

import pytest

from icdesk.db.charts import annotation_sets
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from icdesk.engine.crosswalks.formats.reading import read_map
from icdesk.engine.crosswalks.recode.apply import apply_map
from tests.samples import NEW, OLD

WHO = Classification(
    System.ICD10, "", tuple(Code(c, "A title") for c in ["A01.0", "A17.0", "B95", "G01", "G02"])
)
PAIRS = [
    *("A01.0+G01", "A010+G01*", "a01.0† g01*", "A01.0†G01*", "A01.0 + G01", "A01.0 G01*"),
    *("A01.0† (G01*)", "A01.0+, G01*", "A01.0+/G01*", "G01* A01.0†"),
]


@pytest.fixture
def file(tmp_path):
    def file(content, name="in.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return file


@pytest.mark.parametrize("cell", PAIRS)
def test_a_pair_as_a_target_is_a_combination(file, cell):
    path = file(f'source,target,relation\n001.0,"{cell}",equivalent\n001.0,B95,\n')
    assert str(read_map(path, OLD, WHO).entries["001.0"]) == "B95 or [A01.0 and G01]"


@pytest.mark.parametrize("cell", ["A17.0+ A01.0+", "G01* G02*", "A17.0+, G01", "A17.0+ G01*, G02*"])
def test_other_lists_of_marked_codes_are_not_guessed(file, cell):
    (fault,) = read_map(file(f'source,target\n001.0,"{cell}"\n'), OLD, WHO).unknown
    assert "holds several codes" in fault.cause


def test_a_mark_on_one_code_changes_nothing(file):
    path = file("source;target\nA17.0†;001.0\nG01*;042\nG02 *;042\n", encoding="cp1252")
    assert list(read_map(path, WHO, OLD).entries) == ["A17.0", "G01", "G02"]
    gem = read_map(file("0010 A170+ 10111\n0010 G01* 10112\n"), OLD, WHO)
    assert str(gem.entries["001.0"]) == "A17.0 and G01"


def test_a_pair_never_becomes_alternatives(file):
    (fault,) = read_map(file("source,target\n042,A17.0+\n042,G01*\n"), OLD, WHO).contradictions
    assert "write the pair in one cell" in fault.cause
    with pytest.raises(IcdeskError, match="line 2: a choice list cannot hold"):
        read_map(file("source,target,scenario,choice_list\n042,A17.0+G01,1,1\n"), OLD, WHO)


@pytest.mark.parametrize("cell", PAIRS)
def test_a_pair_as_a_source_is_named(file, cell):
    (fault,) = read_map(file(f'source,target\n"{cell}",042\n'), WHO, OLD).unknown
    assert "is a dagger-asterisk pair" in fault.cause


@pytest.mark.parametrize("cell", ["K02*", "K02.*"])
def test_a_wildcard_is_not_an_asterisk_code(file, cell):
    (fault,) = read_map(file(f"source,target\n{cell},521.07\n"), NEW, OLD).unknown
    assert "is a wildcard" in fault.cause


def test_recoding_a_pair_needs_an_answer_for_each_code(store, file, tmp_path):
    code_sets.add_set(store, "who", WHO)
    rows = "source,target\nA01.0,A00.0\nA01.0,A00.9\nG01,B20\nA17.0,B20\nG02,no map\n"
    import_map(store, MapImport("m", file(rows), "who", "new", Role.WORKING), "ana")
    cells = ["A17.0+", "G01*", "A17.0† G01*", "A17.0+G02", "B95+G01", "Z99+G01", *PAIRS]
    path = file("code\n" + "".join(f'"{cell}"\n' for cell in cells))
    applied = apply_map(store, maps.named(store, "m"), path, tmp_path / "out.csv", ["code"])
    with (tmp_path / "out.csv").open(encoding="utf-8") as out:
        assert [row[1:] for row in csv.reader(out)][1:] == [
            *[["B20", "mapped"]] * 3,
            *(["", outcome] for outcome in ("no_map", "not_in_map", "unknown")),
            *[["(A00.0 or A00.9) and B20", "several"]] * len(PAIRS),
        ]
    assert applied.unmapped == {"A17.0+G02": 1, "B95+G01": 1}


PAIR = {"code": "A01.0† G01*", "code_system": "ICD-10"}
EVIDENCE = {
    "table": "note_id,code,spans\nn,A01.0+G01,0-7\n",
    "lines": json.dumps(
        {"note_id": "n", "annotations": [PAIR | {"evidence": [{"spans": [[0, 7]]}]}]}
    ),
    "mdace": json.dumps(
        {"hadm_id": 1, "notes": [{"note_id": "n", "annotations": [PAIR | {"begin": 0, "end": 7}]}]}
    ),
    "codiesp": "n\tDIAGNOSTICO\ta01.0+g01\tTyphoid\t0 7\n",
}


@pytest.mark.parametrize("format", EVIDENCE)
def test_a_pair_is_two_codes_with_the_same_evidence(store, file, format):
    code_sets.add_set(store, "who", WHO)
    import_notes(store, "c", [file("Typhoid meningitis", "n.txt")])
    import_evidence(store, "c", file(EVIDENCE[format]), "s", ["who"])
    found = annotation_sets.each_annotation(store, annotation_sets.by_label(store, "c:s"))
    assert [(c.annotation.code, c.annotation.evidence[0].spans) for c in found] == [
        ("A01.0", ((0, 7),)),
        ("G01", ((0, 7),)),
    ]
