"""The built-in code sets, and the publishers' real files."""

import pytest

from icdesk.db.codesets.codes import Kind, System, Term, TermKind
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.builtin import read_builtin
from icdesk.engine.codesets.reading import read_code_set


def codes_of(classification):
    """The codes by value, once the tree is found to be in order."""
    seen = {}
    for code in classification.codes:
        assert code.value not in seen
        assert code.kind is Kind.CHAPTER or seen[code.parent].chapter == code.chapter
        seen[code.value] = code
    return {value: code for value, code in seen.items() if code.kind is Kind.CODE}


def billable(codes):
    return sum(code.billable for code in codes.values())


def test_builtin_icd9cm():
    classification = read_builtin("icd9cm")
    assert classification.language == "en"
    codes = codes_of(classification)
    assert billable(codes) == 14_567
    assert (codes["521.0"].title, codes["E849.0"].chapter) == ("521.0", "E")


def test_builtin_icd10cm():
    classification = read_builtin("icd10cm")
    assert {classification.language} == {term.language for term in classification.terms} == {"en"}
    codes = codes_of(classification)
    assert billable(codes) > 74_000
    assert (codes["S72.001A"].parent, codes["T07.XXXA"].parent) == ("S72.001", "T07")
    assert "S06.1X7A" in codes and "S06.1X7D" not in codes


def test_icd9cm(data):
    classification = read_code_set(list((data / "icd9cm").iterdir()), System.ICD9CM).classification
    codes = codes_of(classification)
    assert (classification.release, billable(codes)) == ("v32", 14_567)
    assert (codes["521.0"].title, codes["521"].parent) == ("Dental caries", "520-529")
    assert Term("531", TermKind.INCLUSION, "ulcer (peptic) pylorus", "en") in classification.terms
    assert not [term for term in classification.terms if term.text.startswith("Note80")]


def test_icd9_procedures(data):
    reading = read_code_set([data / "icd9cm/cms_v32.zip"], System.ICD9PCS)
    assert reading.members == ("cms_v32.zip/CMS32_DESC_LONG_SG.txt",)
    assert billable(codes_of(reading.classification)) == 3_882


def test_icd10cm(data):
    paths = [data / "icd10cm/ICD10CM_FY2017_Full_XML.zip", data / "icd10cm/cms_2018_dx.zip"]
    classification = read_code_set(paths, System.ICD10CM).classification
    codes = codes_of(classification)
    assert (classification.release, len(codes), billable(codes)) == ("FY2018", 94_127, 71_704)


def test_icd10_has_just_the_codes_of_whos_map(data, published):
    classification = published("who/icd102019en.xml.zip", System.ICD10)
    lines = (data / "who/10To11MapToOneCategory.txt").read_text("utf-8").splitlines()
    mapped = {line.split("\t")[2] for line in lines if line.startswith(("category", "modified"))}
    assert set(codes_of(classification)) == mapped
    assert (classification.language, classification.edition) == ("en", "ICD-10-EN")


def test_icd11(published):
    classification = published("who/simple-tab-icd11-mms.zip", System.ICD11)
    assert codes_of(classification)["1C45.Z"].parent == "1C45"
    assert classification.language == "en"


@pytest.mark.parametrize("system", [System.ICD9CM, System.ICD9PCS, System.ICD10CM])
def test_a_gem_is_no_code_set(data, system):
    with pytest.raises(IcdeskError):
        read_code_set([data / "gems/Dxgem_2018.zip"], system)
