"""Synthetic files in the shapes that other tools write."""

import json

import pytest

from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.formats.reading import read_map
from tests.samples import NEW, OLD

NINE, TEN = "http://hl7.org/fhir/sid/icd-9-cm", "http://hl7.org/fhir/sid/icd-10-cm"
NOTHING = "sssom:NoTermFound"
USAGI = (
    "sourceCode,sourceName,matchScore,mappingStatus,equivalence,statusSetBy,statusSetOn,"
    "conceptId,mappingType,comment,targetConceptCode\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, source=OLD, target=NEW):
        (tmp_path / "in").write_text(text)
        return read_map(tmp_path / "in", source, target)

    return read


def told(reading):
    assert (reading.unknown, reading.contradictions) == ((), ())
    return {code: f"{state.status}: {state.entry}" for code, state in reading.states.items()}


def sssom(*lines):
    header = "subject_id predicate_id object_id mapping_justification predicate_modifier"
    return "# license: none\n" + "".join("\t".join(x.split()) + "\n" for x in (header, *lines))


def element(code, *targets):
    return {"code": code, "target": [{"equivalence": "equal"} | target for target in targets]}


def concept_map(*elements, others=(), source=NINE, target=TEN):
    group = {"source": source, "target": target, "element": elements}
    return json.dumps({"resourceType": "ConceptMap", "group": [*others, group]})


def written(format, pairs):
    if format == "sssom":
        return sssom(*(f"a:{s} skos:relatedMatch {f'b:{t}' if t else NOTHING}" for s, t in pairs))
    if format == "fhir":
        elements = (
            element(s, {"code": t} if t else {"equivalence": "unmatched"}) for s, t in pairs
        )
        return concept_map(*elements, source="urn:a", target="urn:b")
    return USAGI + "".join(f"{s},,1,APPROVED,,,0,{int(bool(t))},,,{t}\n" for s, t in pairs)


def test_sssom(read):
    reading = read(
        sssom(
            "icd9:001.0 skos:broadMatch ICD10CM:A00.9 semapv:ManualMappingCuration",
            "icd9:001.0 skos:exactMatch sssom:NoTermFound semapv:ManualMappingCuration",
            "icd9:001.0 skos:exactMatch ICD10CM:A00.9 semapv:ManualMappingCuration Not",
            "icd9:001.0 skos:closeMatch ICD10CM:A00.0 semapv:LexicalMatching",
            "icd9:042 skos:exactMatch ICD10CM:B20 semapv:LexicalMatching",
            "icd9:042 skos:exactMatch MONDO:1 semapv:ManualMappingCuration",
            "icd9:521.06 skos:exactMatch ICD10CM:K02.51 semapv:ManualMappingCuration Not",
            "icd9:521.07 oboInOwl:hasDbXref ICD10CM:K02.61 semapv:UnspecifiedMatching",
            "icd9:540.9 skos:exactMatch sssom:NoTermFound semapv:ManualMappingCuration",
        )
    )
    assert told(reading) == {
        "001.0": "imported: A00.9 (broader)",
        "042": "proposed: B20 (equivalent)",
        "521.07": "imported: K02.61",
        "540.9": "no_map: no map",
    }
    assert sum(reading.left_out.values()) == 5


def test_fhir(read):
    also = {"property": "urn:also", "system": TEN, "value": "K02.51"}
    reading = read(
        concept_map(
            element("001.0", {"code": "A00.9", "equivalence": "subsumes"}),
            element("001.0", {"code": "A00.0", "equivalence": "disjoint"}),
            element("042", {"equivalence": "unmatched"}),
            element("521.06"),
            element("521.07", {"code": "K02.61", "product": [also]}, {"code": "K02.62"}),
            element("540.9", {"code": "K35.80", "dependsOn": [{"property": "age", "value": "9"}]}),
            others=[
                {"source": NINE, "target": "urn:x", "element": [element("042", {"code": "1"})]}
            ],
        )
    )
    assert told(reading) == {
        "001.0": "imported: A00.9 (broader)",
        "042": "no_map: no map",
        "521.07": "imported: K02.62 (equivalent) or [K02.61 and K02.51]",
        "540.9": "flagged: K35.80 (equivalent)",
    }
    assert reading.states["540.9"].comment == "K35.80 depends on age = 9"
    assert reading.left_out == {"rejected": 1, "the target is blank": 1, "between other systems": 1}


def test_usagi(read):
    reading = read(
        USAGI + "001.0,Cholera,0.9,APPROVED,WIDER,ana,1700000000000,11,MAPS_TO,sure,A00.9\n"
        "001.0,Cholera,0.9,APPROVED,WIDER,ana,1700000000000,12,MAPS_TO_VALUE,sure,x\n"
        "042,,0,APPROVED,UNMATCHED,ana,1700000000000,0,MAPS_TO,,\n"
        "521,,0,IGNORED,UNREVIEWED,,0,0,MAPS_TO,,\n"
        "521.06,,0.5,UNCHECKED,UNREVIEWED,,0,13,MAPS_TO,,K02.51\n"
        "521.07,,1,APPROVED,EQUAL,ana,0,14,MAPS_TO,,K02.61\n"
        "521.07,,1,APPROVED,EQUAL,ana,0,15,MAPS_TO,,K02.62\n"
        "540.9,,1,FLAGGED,INEXACT,ana,0,16,MAPS_TO,,K35.80\n"
    )
    assert told(reading) == {
        "001.0": "imported: A00.9",
        "042": "no_map: no map",
        "521": "flagged: None",
        "521.06": "proposed: K02.51",
        "521.07": "imported: K02.61 and K02.62",
        "540.9": "flagged: K35.80 (overlap)",
    }
    state = reading.states["001.0"]
    assert (state.decided_by, state.decided_at) == ("ana", "2023-11-14T22:13:20Z")
    assert state.comment == "sure"
    assert "WIDER and NARROWER" in reading.remarks[0].text


def test_usagi_after_pandas_or_a_spreadsheet(read):
    rows = "042,,1,APPROVED,,ana,0.0,0.0,,,\n001.0,,1,APPROVED,,ana,1.7E+12,5.0,,,A00.0\n"
    assert told(read(USAGI + rows)) == {"042": "no_map: no map", "001.0": "imported: A00.0"}


def test_an_sssom_reviewer_that_is_missing_has_reviewed_nothing(read):
    header = "subject_id\tpredicate_id\tobject_id\tmapping_justification\treviewer_label\n"
    row = "icd9:042\tskos:relatedMatch\tICD10CM:B20\tsemapv:LexicalMatching\tNA\n"
    assert told(read(header + row)) == {"042": "proposed: B20"}


@pytest.mark.parametrize("text", ["\ud83d", "\0"])
@pytest.mark.parametrize("member", ["comment", "dependsOn"])
def test_fhir_text_that_cannot_be_stored(read, member, text):
    value = text if member == "comment" else [{"value": text}]
    with pytest.raises(IcdeskError, match="element 1 holds a NUL or half a surrogate"):
        read(concept_map(element("042", {"code": "B20", member: value})))


def test_usagi_concept_ids_need_a_code_set_of_them(read):
    saved = "sourceCode,matchScore,mappingStatus,conceptId\n042,1,APPROVED,439727\n"
    with pytest.raises(IcdeskError, match=r"line 2: .* concept id 439727.* Export for review"):
        read(saved)
    concepts = Classification(System.OTHER, "", (Code("439727", "A concept"),))
    assert told(read(saved, OLD, concepts)) == {"042": "imported: 439727"}


def test_a_tables_statuses_and_relations_count(read):
    reading = read(
        "From;To;Status;Relation;Confidence\n001.0;A00.0;Approved;Exact;high\n"
        "001.0;A00.9;rejected;;\n042;B20;REJECTED;;\n521.06;K02.51;pending;broader;\n"
        "521.07;K02.61;;;\n540.9;no map;accepted;;\n"
    )
    assert told(reading) == {
        "001.0": "imported: A00.0 (equivalent)",
        "521.06": "proposed: K02.51 (broader)",
        "521.07": "proposed: K02.61",
        "540.9": "no_map: no map",
    }
    (fault,) = read("from,to,status\n042,B20,approved\n042,B20,rejected\n").contradictions
    assert str(fault) == "in, line 3: this rejects what in, line 2 maps"


def test_a_gem_as_a_table_keeps_its_flags(read):
    text = (
        "icd9cm,icd10cm,flags\n0010,A000,0\n042,NoDx,11000\n52107,K0261,10111\n52107,K0262,10112\n"
    )
    entries = read(text).entries
    assert [str(entry) for entry in entries.values()] == ["A00.0", "no map", "K02.61 and K02.62"]
    assert not entries["001.0"].targets[0].approximate


@pytest.mark.parametrize(
    ("format", "second"), [("sssom", "line 4"), ("fhir", "element 2"), ("usagi", "line 3")]
)
def test_every_format_names_a_bad_row(read, format, second):
    good = ("521.07", "K02.61")
    (unknown,) = read(written(format, [good, ("042", "Z99.9")])).unknown
    (contradiction,) = read(written(format, [good, ("521.07", "")])).contradictions
    assert unknown.place.endswith(second)
    assert contradiction.place.endswith(second)
    with pytest.raises(IcdeskError, match=f"{second}: 42 may have been 042"):
        read(written(format, [good, ("42", "B20")]))
    with pytest.raises(IcdeskError, match=f"(?s)wrong direction.*{second}: '042'"):
        read(written(format, [good, ("042", "B20")]), NEW, OLD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (concept_map(element(42, {"code": "B20"})), "element 1: code is not text"),
        (concept_map({"code": "042", "target": [{"relationship": "equivalent"}]}), "not R5"),
        (concept_map({"code": "042", "target": "B20"}), "target must be a list"),
        (concept_map(element("042", {"code": "B20", "modifierExtension": []})), "modifierExt"),
        (concept_map(element("042", {"code": "B20"}), target=TEN[:-3]), "another system"),
        (concept_map(element("042", {"code": "B20"}))[:-9], "cut short"),
        ('{"resourceType": "Patient"}', "not one FHIR ConceptMap"),
        ("<ConceptMap/>", "save it as JSON"),
        (sssom("a:042 skos:exactMatch b:B20", "c:042 skos:exactMatch b:B20"), "mixes the codes"),
        (sssom("a:042 ro:part_of b:B20"), "line 3: relation is 'ro:part_of'"),
        ("source_code,target_code,confidence,method,decided_by\n042,B20,1,ranked,\n", "status col"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(read, text, message):
    with pytest.raises(IcdeskError, match=message):
        read(text)


@pytest.mark.parametrize("cell", ["K02.61 or K02.62", "K02.61/K02.62", '"K02.61, K02.62"'])
def test_several_codes_in_a_cell(read, cell):
    (fault,) = read(f"source,target\n521.07,{cell}\n").unknown
    assert "one code a row" in fault.cause


def dated(*times):
    lines = (
        f'{code},B20,ana,"{time}"\n' for code, time in zip(["042", "001.0"], times, strict=False)
    )
    return "source,target,decided_by,decided_at\n" + "".join(lines)


@pytest.mark.parametrize(
    "times",
    [
        ["2025-03-04 18:00"],
        ["2025-03-04T19:00:00+01:00"],
        ["2025/03/04 18:00"],
        ["04.03.2025 18:00"],
        ["4 Mar 2025, 6:00 PM"],
        ["45720,75"],
        ["3/4/25 6:00 PM", "3/13/25 1:00 PM"],
        ["04/03/2025 18:00", "13/03/2025 13:00"],
    ],
)
def test_any_spelling_of_a_time_gives_the_same(read, times):
    assert read(dated(*times)).states["042"].decided_at == "2025-03-04T18:00:00Z"


@pytest.mark.parametrize("time", ["3/4/2025 18:00", "06:07.0", "March 2025", "1.7E+12", "####"])
def test_a_time_is_never_guessed(read, time):
    with pytest.raises(IcdeskError, match=r"line 2: .* Write it as"):
        read(dated(time))
