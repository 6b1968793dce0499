"""National editions, other years' layouts, and tables as people keep them. All synthetic."""

import unicodedata

import pytest

from icdesk.db.codesets.codes import Kind, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.formats.icd10cm_conversion import Conversions, read_conversions
from icdesk.engine.codesets.reading import read_code_set
from tests.engine.codesets.test_formats import ORDER, TABULATION, terms
from tests.engine.files.test_tables import workbook, zipped


def label(title):
    return f'<Rubric kind="preferred"><Label xml:lang="de">{title}</Label></Rubric>'


def class_(code, title, parent=None, inner="", kind="category", usage=""):
    above = f'<SuperClass code="{parent}"/>' if parent else ""
    return f'<Class code="{code}" kind="{kind}" {usage}>{above}{inner}{label(title)}</Class>'


def choice(modifier, code, title, inner=""):
    opening = f'<ModifierClass code="{code}" modifier="{modifier}">'
    return f"{opening}{inner}{label(title)}</ModifierClass>"


def claml(*parts):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE ClaML SYSTEM "ClaML.dtd">'
        f'<ClaML><Title name="ICD-10-GM" version="2025"/>{"".join(parts)}</ClaML>'
    )


GERMAN = claml(
    choice("four", ".0", "Schwer"),
    choice("four", ".9", "Leicht"),
    choice("five", "0", "Ruhig", '<Meta name="excludeOnPrecedingModifier" value="four .0"/>'),
    choice("five", "1", "Entgleist"),
    choice("site", "1", "Schulter"),
    choice("site", "6", "Knie"),
    class_("IV", "Stoffwechsel", kind="chapter"),
    class_("E10", "Zucker", "IV", '<ModifiedBy code="four"/><ModifiedBy code="five"/>'),
    class_("13", "Knochen", kind="chapter"),
    class_("M01", "Gelenk", "13", '<SubClass code="M01.0"/><ModifiedBy code="site"/>'),
    class_("M01.0", "Rötung", "M01", usage='usage="aster"'),
    class_("M01.1", "Überall", "M01", '<ExcludeModifier code="site"/>', usage='usage="dagger"'),
    class_(
        "M01.2",
        "Bein",
        "M01",
        '<ModifiedBy code="site" all="false"><ValidModifierClass code="6"/></ModifiedBy>',
    ),
    class_("XXII", "Sonderfälle", kind="chapter"),
    class_("U69", "Zusatz", "XXII", usage='usage="optional"'),
)
GERMAN_CODES = [
    ("E10", "Zucker", "4", False),
    ("E10.0", "Zucker: Schwer", "4", False),
    ("E10.01", "Zucker: Schwer: Entgleist", "4", True),
    ("E10.9", "Zucker: Leicht", "4", False),
    ("E10.90", "Zucker: Leicht: Ruhig", "4", True),
    ("E10.91", "Zucker: Leicht: Entgleist", "4", True),
    ("M01", "Gelenk", "13", False),
    ("M01.0", "Rötung", "13", False),
    ("M01.01", "Rötung: Schulter", "13", True),
    ("M01.06", "Rötung: Knie", "13", True),
    ("M01.1", "Überall", "13", True),
    ("M01.2", "Bein", "13", False),
    ("M01.26", "Bein: Knie", "13", True),
    ("U69", "Zusatz", "22", True),
]
CONVERSIONS = [
    ("Current code assignment", "Effective", "Previous Code(s) Assignment"),
    ("QA0.01", "2025", "Q99.8"),
]


@pytest.fixture
def saved(tmp_path):
    def saved(data, name="file.zip"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return saved


@pytest.fixture
def read(saved):
    return lambda system, data: read_code_set([saved(data)], System(system))


def codes(reading):
    return [code for code in reading.classification.codes if code.kind is Kind.CODE]


def titles(reading):
    return {code.value: code.title for code in codes(reading) if code.title != code.value}


@pytest.mark.parametrize(
    "data",
    [
        GERMAN,
        GERMAN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        GERMAN.replace("<ClaML>", '<ClaML xmlns="urn:claml">'),
        GERMAN.replace('"four"/><ModifiedBy code="five"', '"five"/><ModifiedBy code="four"'),
        zipped(
            {
                "Klassifikationsdateien/icd10gm2025syst_claml_20240913.xml": GERMAN,
                "Klassifikationsdateien/ClaML.dtd": "<!ELEMENT ClaML (Class*)>",
                "icd10gm2025syst_claml_liesmich.txt": "Bitte lesen",
                "Vorgaenger/alt.zip": zipped({"alt.xml": GERMAN.replace("Knie", "Knei")}),
            }
        ),
    ],
    ids=["plain", "latin-1", "namespace", "fifth first", "zip"],
)
def test_german_modifiers_chain_and_are_inherited(read, data):
    reading = read("icd10", data)
    assert [(c.value, c.title, c.chapter, c.billable) for c in codes(reading)] == GERMAN_CODES
    assert reading.classification.release == "2025"


def test_a_class_that_is_written_out_stands_before_a_modifiers(read):
    text = GERMAN.replace("</ClaML>", class_("M01.06", "Eigenes Knie", "M01.0") + "</ClaML>")
    assert titles(read("icd10", text))["M01.06"] == "Eigenes Knie"


@pytest.mark.parametrize(
    "pair",
    [
        "A01.0+G01",
        "A01.0† G01*",
        "a010+ g01*",
        "A01.0 G01*",
        "A01.0† (G01*)",
        "†A01.0 *G01",
        "A01.0 *G01",
        "A01.0+/G01",
        "A01.0/G01*",
        "A01.0G01*",
        "G01* A01.0†",
        "A01.0-† G01.-*",
    ],
)
def test_a_dagger_asterisk_pair_is_a_term_of_its_dagger_code(read, pair):
    rows = f"A01.0,Fever,5\n{pair},Fever of the brain,2\nG01*,Brain,\n"
    reading = read("icd10", f"code,title,count\n{rows}")
    assert titles(reading) == {"A01.0": "Fever", "G01": "Brain"}
    assert terms(reading) == {("A01.0", "inclusion", "Fever of the brain")}
    assert [code.usage for code in codes(reading)] == [None, 7, None]
    assert "dagger-asterisk" in reading.warnings[0]


def test_a_dagger_code_without_a_row_takes_the_titles_of_its_pairs(read):
    reading = read("icd10am", "code,title\nA18.0+M01.1*,Joint\nA18.0+M49.0*,Spine\n")
    assert titles(reading) == {"A18.0": "Joint; Spine"}


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("E10.0-", "E10.0"),
        ("M01.3-*", "M01.3"),
        ("A00.-", "A00"),
        ("†A17.0", "A17.0"),
        ("U69.0!", "U69.0"),
        ("I10X", "I10"),
        ("\ufeffK25\u200b", "K25"),
    ],
)
def test_the_marks_of_the_books_are_no_part_of_a_code(read, typed, code):
    assert titles(read("icd10", f"code,title\n{typed},x\n")) == {code: "x"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "header",
    [
        "Schlüsselnummer;Bezeichnung;Häufigkeit",
        "ICD-10-Kode;Titel;Anzahl",
        "CODIGO;DESCRIPCION;FRECUENCIA",
        "Código CIE-10;Descripción;Recuento",
        "Code CIM-10;Libellé;Effectif",
    ],
)
def test_headers_may_be_german_spanish_or_french(read, header, encoding):
    (code,) = codes(read("icd10", f"{header}\nK25;Geschwür;1.204\n".encode(encoding)))
    assert (code.value, code.title, code.usage) == ("K25", "Geschwür", 1204)


@pytest.mark.parametrize(
    ("system", "code"), [("icd9cm", "V10"), ("icd10cm", "Z85"), ("other", "L1")]
)
def test_of_several_code_columns_the_systems_own_is_read(read, system, code):
    assert titles(read(system, "ICD9 code,ICD10,Local code,title\nV10,Z85,L1,x\n")) == {code: "x"}


def test_a_parent_without_a_row_keeps_its_child_in_its_chapter(read):
    reading = read("other", "code,title,parent,chapter\na,x,gone,3\n")
    assert [(code.value, code.chapter) for code in codes(reading)] == [("gone", "3"), ("a", "3")]


def test_an_export_that_a_german_spreadsheet_saved_keeps_its_flags(read):
    reading = read("icd10cm", "code;title;billable\nK25;a;FALSCH\nK26;b;WAHR\n")
    assert [code.billable for code in codes(reading)] == [False, True]


@pytest.mark.parametrize("typed", [unicodedata.normalize("NFD", "Ménière"), "\x1b[32mMéni\xadère"])
def test_a_title_is_stored_as_it_looks(read, typed):
    assert titles(read("other", f"code,title\na,{typed}\n")) == {"a": "Ménière"}


def test_a_cms_list_may_have_passed_through_a_web_page(read):
    assert titles(read("icd10cm", ORDER.replace(" ", "\xa0"))) == titles(read("icd10cm", ORDER))


@pytest.mark.parametrize(
    "text",
    [
        TABULATION.replace("- ", "\u2013\xa0"),
        TABULATION + '\t"Empty"\tblock\tX\n\t"- Extras"\tchapter\tX\n',
        TABULATION.replace("ChapterNo", "Chapter").replace("2024 Jan", "2024-JAN"),
    ],
)
def test_the_icd11_tabulation_is_read_by_meaning(read, text):
    assert read("icd11", text).classification == read("icd11", TABULATION).classification


@pytest.mark.parametrize(
    ("system", "data", "message"),
    [
        ("icd10", claml(class_("5-470", "Schnitt")), "another classification"),
        ("icd10", GERMAN.replace('modifier="site"', 'modifier="x"'), "lacks the modifier site"),
        ("icd10", GERMAN.replace('code="U69"', 'code=""'), "has no code"),
        ("icd10", GERMAN.replace('code="U69"', 'code="M01.1"'), "two titles"),
        ("icd10", "code,title\nK25,#N/A\n", "line 2 has the spreadsheet error #N/A"),
        ("other", "code,title\n#¡REF!,x\n", "spreadsheet error"),
        ("other", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r"such as \.xls"),
        ("icd11", TABULATION.replace("- - Runs", "#NAME?"), "line 4 has the spreadsheet error"),
        (
            "icd11",
            TABULATION.replace('\t"Extras', '1A01.0\t"- - - Stray"\tcategory\t01\n\t"Extras'),
            "line 5: 1A01.0 does not follow its parent",
        ),
    ],
    ids=range(9),
)
def test_what_would_be_misread_is_refused(read, system, data, message):
    with pytest.raises(IcdeskError, match=message):
        read(system, data)


def test_the_conversion_table_is_found_in_cmss_zip(saved):
    text = "".join(",".join(row) + "\n" for row in CONVERSIONS)
    files = {"508.csv": text, "table.xlsx": workbook(CONVERSIONS), "readme.txt": "Read me"}
    found = read_conversions(saved(zipped(files)))
    assert (found.file, found.previous) == ("file.zip/table.xlsx", {"QA0.01": [("Q99.8", "Q99.8")]})
    with pytest.raises(IcdeskError, match="2 conversion tables"):
        read_conversions(saved(zipped({"2024.csv": text, "2025.csv": text})))


@pytest.mark.parametrize(
    "cell", ["H02.101-H02.106", "H02.101 \u2014 H02106", "H02.101-106", "H02.101 through H02.106"]
)
def test_a_range_of_previous_codes_may_be_typed_in_several_ways(saved, cell):
    found = read_conversions(saved(f"Current code(s) assignment;Old code\nH02.151;{cell}\n"))
    assert found.previous == {"H02.151": [("H02.101", "H02.106")]}


def test_a_backward_range_of_previous_codes_is_refused(saved):
    with pytest.raises(IcdeskError, match=r"line 2.*backwards"):
        read_conversions(saved("new code,old code\nH02.151,H02.106-H02.101\n"))


def test_new_codes_that_all_name_one_another_are_walked_once():
    previous = {f"A10.{n}": [("A10", "A10"), (f"B0{n % 2}",) * 2] for n in range(40)}
    assert Conversions("t", previous).predecessors("A10.0", ["B00", "B01", "B02"]) == {"B00", "B01"}
