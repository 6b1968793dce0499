"""Exports in each format, checked by other people's libraries and read back."""

import json
import zipfile
from dataclasses import replace

import openpyxl
import pytest

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.clusters import Extensions
from icdesk.db.crosswalks.entries import Entry, Relation, Target
from icdesk.db.crosswalks.rows import Role, RowState, Status
from tests import samples

SETS = ("--source", "old", "--target", "new")
FILES = ["m.csv", "m.xlsx", "m.txt", "m.sssom.tsv", "m.json"]
COMMENT = '=1+1, "Zoë"\t# <b>\r\nand more'
SIGNED = RowState(Status.ACCEPTED, decided_by="ana + ben", decided_at="2025-03-04T05:06:07Z")
STATES = {
    "001": replace(SIGNED, status=Status.NONE_IN_SCOPE, entry=Entry()),
    "001.0": replace(
        SIGNED,
        entry=Entry(
            (
                Target("A00.0", Relation.EQUIVALENT, approximate=False),
                Target("A00.9", Relation.BROADER),
                Target("B20", Relation.NARROWER),
                Target("K35.80", Relation.OVERLAP),
                Target("K50.90", approximate=False),
            )
        ),
        comment=COMMENT,
        confidence=0.25,
        method="ranked",
    ),
    "521.06": replace(SIGNED, status=Status.NO_MAP, entry=Entry(), comment="'=none\rat all"),
    "521.07": replace(
        SIGNED,
        entry=Entry.all_of([["K02.61", "K02.62"], ["K02.51"]]).with_relation(
            "K02.51", Relation.EQUIVALENT
        ),
        comment="<r>both</r>",
    ),
    "540.9": RowState(Status.FLAGGED, Entry.any_of(["K50.90"])),
}


def record(store, map_, states):
    with store.writing():
        maps.add_rows(store, map_, states)
    changes = [log.Change(source, None, state.dumps()) for source, state in states.items()]
    log.record(store, map_.scope, "ana", "accept", changes)


@pytest.fixture
def export(icdesk, store, map_, tmp_path):
    """Exports a map with a row of every kind. 042 is only proposed."""
    record(store, map_, STATES)

    def export(name, *options):
        outcome = icdesk("map", "export", "sample", "-o", name, *options)
        assert outcome.code == 0, outcome.err
        return tmp_path / name, outcome.err

    return export


def imported(icdesk, store, path, sets=SETS):
    outcome = icdesk("map", "import", "copy", path, *sets, "--as", "decisions")
    assert outcome.code == 0, outcome.err
    return {row.source.value: row.state for row in maps.each_row(store, maps.named(store, "copy"))}


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx", "m.sssom.tsv", "m.json"])
def test_a_round_trip_keeps_every_field(export, icdesk, store, name):
    path, _ = export(name, "--status", "all")
    states = imported(icdesk, store, path)
    proposed = states.pop("042")
    assert (proposed.status, str(proposed.entry)) == (Status.PROPOSED, "B20")
    is_table = path.suffix in (".csv", ".xlsx")
    assert states == {code: s for code, s in STATES.items() if is_table or code != "001"}


@pytest.mark.parametrize("name", FILES)
def test_an_export_changes_nothing_in_its_own_map_and_repeats_exactly(export, icdesk, name):
    path, told = export(name)
    first = path.read_bytes()
    assert "Rows still undecided: 2 of 6" in told
    told = icdesk("map", "import", "sample", name, *SETS, "--as", "decisions", "--overwrite").err
    assert told.strip().endswith("already the same.")
    assert ";" not in told
    assert export(name)[0].read_bytes() == first


def test_a_workbook_holds_text_and_no_clock(export):
    path, _ = export("m.xlsx")
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    codes = [cell for cell in cells if cell.column_letter in "AC"]
    assert {(cell.data_type, cell.number_format) for cell in codes} == {("s", "@")}
    assert {"001.0", "042", "<r>both</r>"} <= {cell.value for cell in cells}
    with zipfile.ZipFile(path) as archive:
        assert {info.date_time[0] for info in archive.infolist()} == {1980}
        assert archive.read("docProps/core.xml").count(b"2000-01-01T00:00:00Z") == 2


def test_a_gem_holds_only_decisions(export):
    path, told = export("m.csv", "--format", "gem", "--status", "all")
    assert path.read_text().splitlines() == [
        *("0010  A000    00000", "0010  A009    10000", "0010  B20     10000"),
        *("0010  K3580   10000", "0010  K5090   00000", "52106 NoDx    11000"),
        *("52107 K0261   10111", "52107 K0262   10111", "52107 K0251   00112"),
    ]
    assert "none_in_scope, which would read as no map: 1." in told
    assert "(csv, xlsx and sssom can): 2." in told


def checked_sssom(path):
    from sssom.constants import SchemaValidationType as Check
    from sssom.parsers import parse_sssom_table
    from sssom.validators import validate

    table = parse_sssom_table(path)
    checks = [Check.JsonSchema, Check.PrefixMapCompleteness, Check.StrictCurieFormat]
    assert not any(report.results for report in validate(table, checks).values())
    return table


def test_sssom_passes_its_own_package(export, icdesk, store, caplog):
    from sssom.writers import write_table

    path, told = export("m.sssom.tsv")
    table = checked_sssom(path)
    assert [told for told in caplog.messages if not told.startswith("No attr for ext_")] == []
    columns = ["subject_id", "predicate_id", "object_id", "mapping_justification"]
    found = {" ".join(row) for row in table.df[columns].values}
    assert {line.replace("skos:", "").replace("semapv:", "") for line in found} == {
        "ICD9CM:001.0 exactMatch ICD10CM:A00.0 ManualMappingCuration",
        "ICD9CM:001.0 broadMatch ICD10CM:A00.9 ManualMappingCuration",
        "ICD9CM:001.0 narrowMatch ICD10CM:B20 ManualMappingCuration",
        "ICD9CM:001.0 relatedMatch ICD10CM:K35.80 ManualMappingCuration",
        "ICD9CM:001.0 relatedMatch ICD10CM:K50.90 ManualMappingCuration",
        "ICD9CM:042 relatedMatch ICD10CM:B20 CompositeMatching",
        "ICD9CM:521.06 relatedMatch sssom:NoTermFound ManualMappingCuration",
        "ICD9CM:521.07 relatedMatch ICD10CM:K02.51 ManualMappingCuration",
        "ICD9CM:521.07 relatedMatch ICD10CM:K02.61 ManualMappingCuration",
        "ICD9CM:521.07 relatedMatch ICD10CM:K02.62 ManualMappingCuration",
        "ICD9CM:540.9 relatedMatch ICD10CM:K50.90 CompositeMatching",
    }
    assert "read as alternatives (OR): 1." in told
    table.df = table.df[[name for name in table.df if not name.startswith("ext_")]]
    with path.open("w") as file:
        write_table(table, file)
    refused = icdesk("map", "import", "copy", path, *SETS, "--as", "decisions")
    assert "521.07 has several targets" in refused.err
    assert maps.find(store, "copy") is None


def checked_fhir(path):
    from fhir.resources.R4B.conceptmap import ConceptMap

    return ConceptMap.model_validate_json(path.read_bytes())


def test_fhir_passes_a_validator_and_leaves_proposals_out(export):
    path, told = export("m.json")
    resource = checked_fhir(path)
    (group,) = resource.group
    assert (resource.status, group.target) == ("active", "http://hl7.org/fhir/sid/icd-10-cm")
    assert {e.code: [t.equivalence for t in e.target] for e in group.element} == {
        "001.0": ["equivalent", "wider", "narrower", "inexact", "relatedto"],
        "521.06": ["unmatched"],
        "521.07": ["relatedto"] * 3,
    }
    assert "covers only part" in group.element[0].target[2].comment
    assert "writes a draft): 2." in told
    assert "read as alternatives (OR): 1." in told
    assert checked_fhir(export("m.json", "--status", "all")[0]).status == "draft"


def test_fhir_without_extensions_keeps_proposals_and_combinations(export, icdesk, store):
    path, _ = export("m.json", "--status", "all")
    bare = json.loads(path.read_text(), object_hook=lambda node: node | {"extension": []})
    path.write_text(json.dumps(bare))
    states = imported(icdesk, store, path)
    assert states["042"].status is Status.PROPOSED
    assert str(states["521.07"].entry) == "(K02.61 or K02.62) and K02.51"


@pytest.mark.parametrize("name", FILES)
def test_local_codes_and_icd11_extensions_survive(icdesk, store, tmp_path, name):
    local = Classification(System.OTHER, "", (Code("x:007.a", "A local code"),))
    eleven = Classification(System.ICD11, "2024-01", (Code("1A00.1", "Cholera"),))
    sets = code_sets.add_set(store, "our list", local), code_sets.add_set(store, "eleven", eleven)
    entry = Entry((Target("1A00.1", extensions=Extensions(("XN8P1",))),))
    map_ = maps.add(store, "a: b", *sets, Role.WORKING)
    record(store, map_, {"x:007.a": replace(SIGNED, entry=entry)})
    assert icdesk("map", "export", "a: b", "-o", name).code == 0
    if check := {"m.sssom.tsv": checked_sssom, "m.json": checked_fhir}.get(name):
        check(tmp_path / name)
    sides = ("--source", "our list", "--target", "eleven")
    assert imported(icdesk, store, name, sides)["x:007.a"].entry == entry


def test_an_empty_bulk_accept_in_one_chapter_is_not_a_no_map(icdesk, store):
    map_ = samples.add_map(store, target_chapter="11")
    empty = replace(SIGNED, status=Status.BULK_ACCEPTED, entry=Entry())
    record(store, map_, {"042": empty, "521.07": STATES["521.07"]})
    assert "NoDx" not in icdesk("map", "export", "sample", "-o", "-", "--format", "gem").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["m.xls"], "does not say which format"),
        (["m.json", "--candidates", 2], "Candidates are not a map"),
        (["-", "--format", "xlsx"], "cannot be written to stdout"),
        (["m.txt"], "no row that gem can hold"),
        (["absent/m.xlsx"], "Cannot write"),
    ],
)
def test_a_refused_export_writes_nothing(icdesk, map_, tmp_path, options, message):
    outcome = icdesk("map", "export", "sample", "-o", *options)
    assert (outcome.code, outcome.out, list(tmp_path.glob("*m.*"))) == (1, "", [])
    assert message in outcome.err
