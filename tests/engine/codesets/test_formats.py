"""The publishers' formats, on small synthetic files."""

import pytest

from icdesk.db.codesets.codes import System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.reading import read_code_set


def rtf(*paragraphs):
    body = "".join(rf"\pard\plain\li{indent} {text}\par " for indent, text in paragraphs)
    return r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}" + body + "}"


def order(*rows):
    return "".join(f"00001 {code:7} {flag} {'Short':60} {title}\n" for code, flag, title in rows)


TITLES = "53100 Sore, quiet\n53101 Sore, blocked\n"
TABULAR_RTF = rtf(
    (0, "9.  GUT TROUBLE (520-579)"),
    (0, "UPPER GUT (530-539)"),
    (0, r"{\*\bkmkstart 531}531\tab Sore"),
    (0, r"Includes:\tab pit of:"),
    (1440, "wall"),
    (1080, r"M\'e9ni\'e8re spot"),
    (0, r"Excludes:\tab scratch (533.0)"),
    (0, "The following fifth-digit subclassification is for use with category 531:"),
    (1080, r"0\tab quiet"),
    (720, r"531.0\tab Fresh"),
    (720, "[0-1]"),
    (720, "Use additional code for the cause"),
    (1620, "New sore"),
)
INDEX_RTF = rtf(
    (0, "Pit - see Sore, fresh"),
    (0, "Sore, sores (old) (see also Pit) 531"),
    (0, r"Note\tab Use a fifth digit"),
    (360, "fresh 531.00 [531.01]"),
    (360, "gone 999.9"),
)
ORDER = order(("T07", 0, "Bumps"), ("T07XXXA", 1, "Bumps, first"))
TABULAR_XML = """<ICD10CM.tabular><version>2017</version><chapter><name>19</name>
<desc>Harm (S00-T88)</desc><section id="T07"><desc>Many (T07)</desc><diag><name>T07</name>
<desc>Knocks</desc><excludes1><note>one bump (T14)</note></excludes1><sevenChrDef>
<extension char="A">first</extension><extension char="S">late</extension></sevenChrDef>
</diag></section></chapter></ICD10CM.tabular>"""
INDEX_XML = """<ICD10CM.index><indexHeading><head col="2">By Chance</head></indexHeading><letter>
<mainTerm><title>Bump<nemod>(big)</nemod></title><cell col="2">T07</cell>
<term><title>many</title><code>T07.-</code></term></mainTerm></letter></ICD10CM.index>"""
CLAML = """<!DOCTYPE ClaML SYSTEM "ClaML.dtd"><ClaML><Title version="2019-x"/>
<ModifierClass code=".0" modifier="m"><Rubric kind="preferred"><Label>Fresh</Label></Rubric>
</ModifierClass><Class code="XI" kind="chapter"><SubClass code="K99"/>
<Rubric kind="preferred"><Label>Gut</Label></Rubric></Class>
<Class code="K25" kind="category"><SuperClass code="XI"/><ModifiedBy code="m"/>
<Rubric kind="preferred"><Label>Sore<Reference usage="aster">G01</Reference></Label></Rubric>
<Rubric kind="exclusion"><Label><Fragment>pit:</Fragment><Fragment>deep<Reference
class="in brackets">K27</Reference></Fragment></Label></Rubric></Class></ClaML>"""
TABULATION = """Code\tTitle\tClassKind\tChapterNo\tVersion:2024 Jan 21
\t"Germs"\tchapter\t01
\t"- Gut germs"\tblock\t01
1A00\t"- - Runs"\tcategory\t01
\t"Extras"\tchapter\tX
XS00\t"- Slight"\tcategory\tX
"""


@pytest.fixture
def read(tmp_path):
    def read(system, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return read_code_set([tmp_path / name for name in files], System(system))

    return read


def tree(reading):
    return [(c.value, c.title, c.parent, c.billable) for c in reading.classification.codes]


def terms(reading):
    return {(term.code, term.kind.value, term.text) for term in reading.classification.terms}


def test_icd9cm_merges_titles_tabular_list_and_index(read):
    reading = read("icd9cm", index=INDEX_RTF, tabular=TABULAR_RTF, CMS32=TITLES)
    assert tree(reading) == [
        ("Chapter 9", "Gut trouble", None, False),
        ("530-539", "Upper gut", "Chapter 9", False),
        ("531", "Sore", "530-539", False),
        ("531.0", "Fresh", "531", False),
        ("531.00", "Sore, quiet", "531.0", True),
        ("531.01", "Sore, blocked", "531.0", True),
    ]
    assert terms(reading) == {
        ("531", "inclusion", "pit of wall"),
        ("531", "inclusion", "Ménière spot"),
        ("531", "excludes", "scratch (533.0)"),
        ("531.0", "note", "Use additional code for the cause"),
        ("531.0", "inclusion", "New sore"),
        ("531", "index", "Sore, sores (old)"),
        *(
            (code, "index", text)
            for code in ("531.00", "531.01")
            for text in ("Pit", "Sore, sores (old), fresh")
        ),
    }
    assert reading.classification.release == "v32"
    assert "999.9: 1 in all" in reading.warnings[0]


def test_the_order_file_decides_whatever_comes_first(read):
    reading = read("icd10cm", a=TABULAR_XML, b=INDEX_XML, c="Add:   1 A00\n", order_2018=ORDER)
    assert tree(reading) == [
        ("Chapter 19", "Harm", None, False),
        ("T07-T07", "Many", "Chapter 19", False),
        ("T07", "Bumps", "T07-T07", False),
        ("T07.XXXA", "Bumps, first", "T07", True),
    ]
    assert terms(reading) == {
        ("T07", "excludes1", "one bump (T14)"),
        ("T07", "index", "Bump (big), many"),
        ("T07", "index", "Bump (big), by chance"),
    }
    assert (reading.classification.release, reading.members) == ("FY2018", ("a", "b", "order_2018"))


def test_the_tabular_list_alone_gives_seventh_characters(read):
    assert tree(read("icd10cm", a=TABULAR_XML))[-2:] == [
        ("T07.XXXA", "Knocks, first", "T07", True),
        ("T07.XXXS", "Knocks, late", "T07", True),
    ]


def test_a_table_adds_counts_to_a_publishers_list(read):
    reading = read("icd9cm", a=TITLES, b="code,title,count\n531.01,Mine,7\n")
    last = reading.classification.codes[-1]
    assert (last.title, last.usage) == ("Sore, blocked", 7)


def test_an_icd10pcs_code_hangs_under_its_table(read):
    assert tree(read("icd10pcs", a=order(("0DT", 0, "Cut"), ("0DTJ4ZZ", 1, "Cut out")))) == [
        ("Chapter 0", "Medical and surgical", None, False),
        ("0DT", "Cut", "Chapter 0", False),
        ("0DTJ4ZZ", "Cut out", "0DT", True),
    ]


def test_claml_expands_modifiers(read):
    reading = read("icd10", a=CLAML)
    assert tree(reading) == [
        ("Chapter 11", "Gut", None, False),
        ("K25", "Sore", "Chapter 11", False),
        ("K25.0", "Sore: Fresh", "K25", True),
    ]
    assert terms(reading) == {("K25", "excludes", "pit deep (K27)")}
    assert "K99" in reading.warnings[0]


def test_icd11_takes_its_depth_from_the_dashes(read):
    classification = read("icd11", a=TABULATION).classification
    assert [(code.value, code.parent, code.kind.value) for code in classification.codes] == [
        ("Chapter 1", None, "chapter"),
        ("1A00-1A00", "Chapter 1", "block"),
        ("1A00", "1A00-1A00", "code"),
        ("Chapter X", None, "chapter"),
        ("XS00", "Chapter X", "extension"),
    ]
    assert classification.release == "2024-01"


@pytest.mark.parametrize(
    ("system", "files", "message"),
    [
        ("icd9cm", {"a": ORDER}, "order file of ICD-10-CM"),
        ("icd9cm", {"a": "4701 Cut out\n"}, "ICD-9-PCS"),
        ("icd9cm", {"a": "0010  A000    00000\n0011  A001    00000\n"}, "mapping"),
        ("icd9cm", {"a": TABULAR_RTF}, "long titles"),
        ("icd9cm", {"a": TITLES, "b": TABULAR_RTF[:-9]}, "cut short"),
        ("icd9cm", {"a": (TITLES * 300)[:-4]}, "cut short"),
        ("icd10cm", {"a": ORDER[:-40]}, "line 2"),
        ("icd10cm", {"a": TABULAR_XML[:-9]}, "cut short"),
        ("icd10cm", {"a": TABULAR_XML.replace("Knocks", "")}, "T07 has no title"),
        ("icd10cm", {"a_2018": ORDER, "b_2021": ORDER}, "several releases"),
        ("icd10", {"a": "<html><p>Not found</p></html>"}, "no code list"),
    ],
)
def test_the_wrong_file_is_refused(read, system, files, message):
    with pytest.raises(IcdeskError, match=message):
        read(system, **files)
