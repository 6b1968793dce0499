"""What a file says beside its two columns of codes is read, or stops the import."""

import json

import openpyxl
import pytest
from openpyxl.styles import Font

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks import maps
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.formats.reading import read_map
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.review import team
from tests.engine.crosswalks.formats.test_foreign_files import (
    NINE,
    TEN,
    concept_map,
    element,
    sssom,
    told,
)
from tests.engine.crosswalks.formats.test_import import bring, states  # noqa: F401
from tests.engine.crosswalks.formats.test_reading import ELEVEN, code_set
from tests.samples import NEW, OLD
from tests.screens import reviewing

# ruff: noqa: F811
SECOND = "source,target,Also,\n521.07,K02.61,K02.62,\n042,B20,,A00.0\n"


@pytest.fixture
def read(tmp_path):
    def read(text, source=OLD, target=NEW):
        (tmp_path / "in").write_text(text)
        return read_map(tmp_path / "in", source, target)

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "from,to,Approved\n042,B20,yes\n042,A00.9,\n001.0,A00.0,no\n540.9,K35.80,\n",
            {"042": "imported: B20", "540.9": "proposed: K35.80"},
        ),
        ("from,to,active\n042,B20,0\n042,B20,1\n042,A00.9,false\n", {"042": "imported: B20"}),
        (
            "from,to,Relation type,No map flag\n042,B20,TARGET_EQUIVALENT,false\n540.9,,,true\n",
            {"042": "imported: B20 (equivalent)", "540.9": "no_map: no map"},
        ),
        (
            "from,to\n001-521.06,B20\n042,A00.9\n",
            {"001.0": "imported: B20", "042": "imported: A00.9", "521.06": "imported: B20"},
        ),
        (
            "id,effectiveTime,active,referencedComponentId,mapGroup,mapRule,mapTarget\n"
            "a,2020,1,042,1,TRUE,K50.90\na,2021,0,042,1,TRUE,K50.90\nb,2021,1,042,1,TRUE,B20\n"
            "c,2021,1,042,2,TRUE,A00.0\nd,2021,1,540.9,1,IFA 1,K35.80\ne,2021,1,001.0,1,TRUE,\n",
            {
                "042": "imported: B20 and A00.0",
                "540.9": "flagged: K35.80",
                "001.0": "no_map: no map",
            },
        ),
        (
            f"# curie_map:\n#   a: {NINE}/\n#   b: {TEN}/\n"
            + sssom("a:042 skos:relatedMatch b:B20", "b:A00.0 skos:broadMatch a:001.0"),
            {"042": "imported: B20", "001.0": "imported: A00.0 (narrower)"},
        ),
        (
            "sourceCode,mappingStatus,conceptId,mappingType,targetConceptCode,targetVocabularyId\n"
            "042,APPROVED,1,MAPS_TO,B20,ICD10CM\n042,APPROVED,2,MAPS_TO,A00.0,ICD10GM\n"
            "042,APPROVED,3,MAPS_TO_NUMBER,7,ICD10CM\n",
            {"042": "imported: B20"},
        ),
        (
            "0010 A000 00000\n042 NoI9 10000\n",
            {"001.0": "imported: A00.0", "042": "no_map: no map"},
        ),
    ],
)
def test_a_row_is_read_as_it_was_meant(read, text, expected):
    assert told(read(text)) == expected


@pytest.mark.parametrize("status", ["draft", "retired"])
def test_a_concept_map_that_is_not_active_decides_nothing(read, status):
    resource = json.loads(concept_map(element("042", {"code": "B20"}))) | {"status": status}
    assert told(read(json.dumps(resource))) == {"042": "proposed: B20 (equivalent)"}


def test_the_reviewer_signs_and_an_unclear_date_is_named(read):
    state = read("from,to,Checked by,Date\n042,B20,cy,2 Jan 2024\n").states["042"]
    assert (state.decided_by, state.decided_at) == ("cy", "2024-01-02T00:00:00Z")
    unclear = read("from,to,Checked by,Date\n042,B20,cy,1/2/2024\n")
    assert (unclear.states["042"].decided_at, unclear.columns.unread) == ("", ("Date",))


def test_a_uri_is_one_cell_that_is_no_code(read):
    reading = read("from,to\n042,https://id.who.int/icd/entity/1\n001.0,1A00\n", OLD, ELEVEN)
    assert ["is a URI" in fault.cause for fault in reading.unknown] == [True]
    assert list(reading.entries) == ["001.0"]


def test_codes_that_differ_in_case_stay_apart(read):
    reading = read("from,to\nAb,B20\naB,A00.0\n", code_set(System.OTHER, "Ab aB"))
    assert told(reading) == {"Ab": "imported: B20", "aB": "imported: A00.0"}


def test_only_a_struck_out_code_withdraws_a_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["from", "to", "note"], ["042", "B20", "unsure"], ["042", "A00.0", ""]):
        book.active.append(row)
    book.active["C2"].font = book.active["B3"].font = Font(strike=True)
    book.save(tmp_path / "in.xlsx")
    reading = read_map(tmp_path / "in.xlsx", OLD, NEW)
    assert told(reading) == {"042": "imported: B20"}
    assert str(reading.remarks[0].rows[0]) == "in.xlsx, line 3: 042 to A00.0"


def test_unread_codes_stop_the_import_until_read_or_waived(bring, store, map_):
    assert "--ignore-column Also --ignore-column 4" in bring(SECOND).err
    assert "ignored as asked" in bring(SECOND, "--column", "and=also", "--ignore-column", "4").err
    assert str(states(store)["521.07"].entry) == "K02.61 and K02.62"


def test_a_rejection_flags_a_decision_only_when_asked(bring, store, desk):
    desk.accept()
    signed, text = states(store)["521.07"], "from,to,status\n521.07,K02.61,rejected\n"
    assert "in the file K02.61 is rejected" in bring(text).err
    assert states(store)["521.07"] == signed
    bring(text, "--overwrite")
    state = states(store)["521.07"]
    assert (state.status, state.rejected, state.decided_by) == ("flagged", ("K02.61",), "")
    Desk(store, desk.map, "bo").undo()
    assert states(store)["521.07"] == signed


def test_no_import_settles_a_double_review(bring, store, map_):
    team.review_twice(store, map_, 1, by="lead")
    Desk(store, map_, "ana").accept()
    before = states(store)
    summary = bring("from,to\n521.07,K02.62\n042,B20\n521,B20\n", "--overwrite").err
    assert "which no import settles: 3" in summary
    assert before.items() <= states(store).items()
    assert maps.tally(store, map_).decided == 0


@pytest.mark.parametrize(("code", "uri"), [("I10.90", "bfarm/icd-10-gm"), ("I21.40", "codes/ten")])
def test_a_national_edition_is_not_exported_as_whos(icdesk, store, map_, tmp_path, code, uri):
    code_sets.add_set(store, "ten", code_set(System.ICD10, code))
    (tmp_path / "in.csv").write_text(f"from,to\n042,{code}\n")
    icdesk("map", "import", "m", "in.csv", "--source", "old", "--target", "ten")
    for name in ("m.json", "m.tsv"):
        icdesk("map", "export", "m", "-o", name)
        assert uri in (tmp_path / name).read_text()
        assert list(read_map(tmp_path / name, OLD, code_set(System.ICD10, code)).entries) == ["042"]


async def test_the_screen_reads_and_waives_columns(store, map_, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(SECOND)
    async with reviewing(store, None) as person:
        await person.press("i")
        await person.type("in.csv")
        await person.press("enter")
        assert "Also: holds codes" in person.sees
        await person.press("r enter w")
        assert "Columns ignored as asked: column 4" in person.sees
        await person.press("enter")
    assert str(states(store)["521.07"].entry) == "K02.61 and K02.62"


def test_a_verdict_is_never_stored_as_the_signer(read):
    with pytest.raises(IcdeskError, match="line 3: the reviewer column holds the verdict"):
        read("from,to,Reviewer\n042,B20,agree\n001.0,A00.9,disagree\n")


def test_a_comment_that_rejects_its_row_is_pointed_out(read):
    (remark,) = read("from,to,Comment\n042,B20,ok\n001.0,A00.9,WRONG - do not use\n").remarks
    assert [row.place for row in remark.rows] == ["in, line 3"]
