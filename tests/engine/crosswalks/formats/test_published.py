"""The real GEMs and WHO maps."""

import re

import pytest

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.reading import read_code_set
from icdesk.engine.crosswalks.formats.reading import read_map


def code_set(path, system):
    return read_code_set([path], system).classification


def test_both_gems_survive_import_and_export_byte_for_byte(data, icdesk, store, tmp_path):
    nine = code_set(data / "icd9cm/cms_v32.zip", System.ICD9CM)
    ten = code_set(data / "icd10cm/cms_2018_dx.zip", System.ICD10CM)
    code_sets.add_set(store, "nine", nine)
    code_sets.add_set(store, "ten", ten)
    for given, published, source, target in [
        ("Dxgem_2018.zip", "2018_I9gem.txt", "nine", "ten"),
        ("2018_I10gem.txt", "2018_I10gem.txt", "ten", "nine"),
    ]:
        options = ("--source", source, "--target", target, "--as", "decisions")
        assert icdesk("map", "import", source, data / "gems" / given, *options).code == 0
        assert icdesk("map", "export", source, "-o", "out.txt").code == 0
        expected = (data / "gems" / published).read_bytes().replace(b" v5889", b" V5889")
        assert (tmp_path / "out.txt").read_bytes().splitlines(True) == expected.splitlines(True)
    with pytest.raises(IcdeskError, match="wrong direction"):
        read_map(data / "gems/2018_I9gem.txt", ten, nine)


def test_published_sssom_and_fhir(data):
    def local(codes):
        return Classification(System.OTHER, "", tuple(Code(code, "A title") for code in codes))

    path = data / "samples/ncit_icd10_2017.sssom.tsv"
    pairs = re.findall(r"NCI:(\w+)\t\S+\tICD10CM:(\S+)", path.read_text())
    reading = read_map(path, local({s for s, _ in pairs}), local({t for _, t in pairs}))
    assert reading.contradictions == ()
    assert {(s, t) for s, entry in reading.entries.items() for t in entry.codes} == set(pairs)
    uses, addresses = local(["home", "work", "temp", "old"]), local(["H", "WP", "TMP", "BAD"])
    reading = read_map(data / "samples/ConceptMap-101.json", uses, addresses)
    assert (list(reading.states), reading.left_out["rejected"]) == (["home", "work", "temp"], 1)
    assert not reading.entries, "the example is a draft"
    fractures = Classification(System.ICD10CM, "", (Code("S52.209A", "A title"),))
    reading = read_map(data / "samples/ConceptMap-103.json", local(["263204007"]), fractures)
    assert str(reading.states["263204007"].entry) == "S52.209A (narrower)"
    assert reading.left_out == {"there is no source": 1}


def test_who_maps(data, published):
    ten = published("who/icd102019en.xml.zip", System.ICD10)
    eleven = published("who/simple-tab-icd11-mms.zip", System.ICD11)
    text = read_map(data / "who/10To11MapToOneCategory.txt", ten, eleven)
    assert (text.unknown, text.contradictions) == ((), ())
    assert str(text.entries["A06.6"]) == "1A36.1Y and 1D03.3Z"
    assert "B23.8" not in text.entries
    assert read_map(data / "who/10To11MapToOneCategory.xlsx", ten, eleven).entries == text.entries
    several = read_map(data / "who/10To11MapToMultipleCategories.txt", ten, eleven)
    assert (several.unknown, several.contradictions) == ((), ())
    assert len(several.entries) == 12_041
    back = read_map(data / "who/11To10MapToOneCategory.txt", eleven, ten)
    assert (len(back.entries), str(back.entries["1B70"])) == (14_789, "no map")
