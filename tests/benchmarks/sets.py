"""The code sets and references of the benchmarks, read from the data folder."""

from dataclasses import replace
from functools import cache

from icdesk.db.codesets.codes import Classification, Kind, System, TermKind
from icdesk.engine.codesets.builtin import read_builtin
from icdesk.engine.codesets.reading import read_code_set
from icdesk.engine.crosswalks.formats.reading import read_map

FILES = {
    "cm9": (
        System.ICD9CM,
        ["icd9cm/cms_v32.zip", "icd9cm/Dtab12.zip", "icd9cm/Dindex12.zip", "icd9cm/Eindex12.zip"],
    ),
    "cm10": (System.ICD10CM, ["icd10cm/cms_2018_dx.zip", "icd10cm/ICD10CM_FY2017_Full_XML.zip"]),
    "who10": (System.ICD10, ["who/icd102019en.xml.zip"]),
    "who11": (System.ICD11, ["who/simple-tab-icd11-mms.zip"]),
}
REFERENCES = {
    ("cm9", "cm10"): "gems/2018_I9gem.txt",
    ("cm10", "cm9"): "gems/2018_I10gem.txt",
    ("who10", "who11"): "who/10To11MapToMultipleCategories.txt",
    ("who11", "who10"): "who/11To10MapToOneCategory.txt",
}
BUILTIN_NAMES = {"cm9": "icd9cm", "cm10": "icd10cm"}
GEM_PAIRS, WHO_PAIRS = list(REFERENCES)[:2], list(REFERENCES)[2:]
# Digestive, infectious and respiratory. Nothing is trained or tuned on them.
TEST_CHAPTERS = {
    "cm9": ("9", "1", "8"),
    "cm10": ("11", "1", "10"),
    "who10": ("11", "1", "10"),
    "who11": ("13", "1", "12"),
}


@cache
def code_set(data, name):
    if name not in FILES:
        return read_builtin(name)
    system, files = FILES[name]
    return read_code_set([data / file for file in files], system).classification


@cache
def reference(data, source, target):
    return read_map(
        data / REFERENCES[source, target], code_set(data, source), code_set(data, target)
    ).entries


def keeping(content, keep):
    """Only the codes that pass a test. A code whose parent goes hangs under the next above."""
    by_value = {code.value: code for code in content.codes}
    kept = {}
    for code in filter(keep, content.codes):
        parent = code.parent
        while parent and parent not in kept:
            parent = by_value[parent].parent
        kept[code.value] = code if parent == code.parent else replace(code, parent=parent)
    terms = tuple(term for term in content.terms if term.code in kept)
    return Classification(content.system, content.release, tuple(kept.values()), terms)


def without_index(content):
    return replace(content, terms=tuple(t for t in content.terms if t.kind is not TermKind.INDEX))


def bare(content):
    """As from a table of codes and titles: no terms and no blocks."""
    return keeping(replace(content, terms=()), lambda code: code.kind is not Kind.BLOCK)


def billable_titles_only(content):
    """As from CMS's list, which does not name the headings."""
    codes = tuple(
        code if code.billable or code.kind is not Kind.CODE else replace(code, title=code.value)
        for code in bare(content).codes
    )
    return replace(content, codes=codes, terms=())
