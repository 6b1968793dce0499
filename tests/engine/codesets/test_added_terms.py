"""A code set's language, and the terms added to it. All lists here are synthetic."""

import csv
import gzip
import json
from pathlib import Path

import pytest

from icdesk.db.codesets import amendments, code_sets
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.api import Database
from icdesk.engine.codesets.context import context
from icdesk.engine.text.language_names import language_tag
from icdesk.tui.widgets.code_lines import everything

ENGLISH = """code,title
A01,Typhoid and paratyphoid fevers
A01.0,Typhoid fever
K25,Ulcer of the stomach
K25.9,Ulcer of the stomach without bleeding
N18.9,"Chronic kidney disease, unspecified"
"""
SPANISH = """code,title
A01,Fiebres tifoidea y paratifoidea
A01.0,Fiebre tifoidea
K25,Úlcera del estómago
K25.9,Úlcera del estómago sin hemorragia
N18.9,"Enfermedad renal crónica, no especificada"
"""


@pytest.fixture
def run(icdesk):
    """Runs a `codes` command on a database that holds "who". Files are given as name=text."""

    def run(line, *, code=0, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text, encoding="utf-8")
        outcome = icdesk("codes", *line.split())
        assert outcome.code == code, outcome.err
        return outcome.out + outcome.err

    run("import who en.csv --system icd10", en=ENGLISH)
    return run


def listed(run, name):
    return next(each for each in json.loads(run("list --json")) if each["name"] == name)


def added(name="who"):
    with Store(Path("icdesk.db")) as store:
        terms = amendments.added_terms(store, code_sets.find_set(store, name))
    return [(term.code, term.text) for term in terms]


@pytest.mark.parametrize(
    ("tag", "spellings"),
    [
        ("es", ["es", " ES ", "es-MX", "es_419", "spa", "Spanish", "ESPAÑOL", "espanol"]),
        ("de", ["ger", "Deutsch", "allemand", "German (Austria)"]),
        ("pt", ["pt-BR", "Brazilian Portuguese"]),
        ("pl", ["polski"]),
    ],
)
def test_a_language_is_known_by_its_tags_and_names(tag, spellings):
    assert {language_tag(typed) for typed in spellings} == {tag}


@pytest.mark.parametrize("typed", ["", "xx", "Spansh", "es,fr", "und", "../es"])
def test_what_is_no_language_is_refused(typed):
    with pytest.raises(IcdeskError, match="such as es"):
        language_tag(typed)


def test_a_list_that_is_not_english_gets_a_warning_whose_remedy_works(run):
    assert listed(run, "who")["language"] == "en"
    said = run("import lista es.csv --system other", es=SPANISH)
    assert "do not look English, but Spanish" in said and "codes set-language lista es" in said
    assert listed(run, "lista")["language"] is None
    assert "Warning" not in run("set-language lista es")
    assert "language   Spanish" in run("show lista K25")
    assert "Warning" not in run("import lista es.csv --system other")
    assert listed(run, "lista")["language"] == "es"


def test_importing_again_records_a_language_and_doubts_a_wrong_one(run):
    said = run("import lista es.csv --system other --language English", es=SPANISH)
    assert "look Spanish, not English" in said
    assert "Warning" not in run("import lista es.csv --system other --language es-AR")
    assert listed(run, "lista")["language"] == "es"


def test_python_records_a_language(run):
    Path("es.csv").write_text(SPANISH, encoding="utf-8")
    with Database() as db:
        assert db.load_codes("lista", "es.csv", system="other", language="español") == 5
    assert listed(run, "lista")["language"] == "es"


def test_translations_are_counted_searched_and_marked(run):
    Path("es.csv.gz").write_bytes(gzip.compress(f"{SPANISH}Z99.9,Otra\nN18,\n".encode()))
    said = run("add-terms who es.csv.gz --language ES")
    assert "Added 5 Spanish terms to 5 codes" in said and "Warning" not in said
    assert "lacks their code: 1 (such as Z99.9)" in said and "no title: 1" in said
    assert json.loads(run("search who enfermedad cronica --json"))[0]["value"] == "N18.9"
    shown = run("show who K25.9")
    assert "[es]       Úlcera del estómago sin hemorragia" in shown
    assert "inclusion" not in shown and shown.count("[es]") == 1


def test_the_screens_mark_added_terms(run):
    run("add-terms who es.csv --language es", es=SPANISH)
    run("add-terms who own.csv", own="code,title\nA01.0,Enteric fever\nA01.0,typhoid FEVER\n")
    with Store(Path("icdesk.db")) as store:
        who = code_sets.find_set(store, "who")
        about = context(store, who, code_sets.get(store, who, "A01.0"))
    lines = [line.plain for line in everything(about, 200)]
    assert lines[-2:] == ["[es]      Fiebre tifoidea", "[site]    Enteric fever"]


def test_a_translation_without_a_stated_language_is_not_taken_for_synonyms(run):
    assert "look Spanish, and were stored so" in run("add-terms who es.csv", es=SPANISH)
    assert "Added nothing" in run("add-terms who es.csv --language es")
    assert len(added()) == 5


@pytest.mark.parametrize(
    "table",
    [
        "Código;Título\r\na010 ;Fiebre tifoidea\r\n;\r\n",
        "code,title\n†A01.0,Fiebre tifoidea\nA01.0+ G01*,fiebre tifoidea\n",
        "code,title,parent,chapter,billable\nA01.0,Fiebre tifoidea,A01,1,true\n",
        "code,title,title_es\nA01.0,Typhoid fever,Fiebre tifoidea\n",
        "code,Español\nA01.0,Fiebre tifoidea\n",
        "code,title,translation\nA01.0,Typhoid fever,Fiebre tifoidea\n",
        "code,title,language\nA01.0,Fiebre tifoidea,es-MX\n",
        "code,title,status\nA01.0,Fiebre tifoidea,active\nA01.0,Tifus,retired\n",
    ],
)
def test_a_table_is_read_as_people_write_it(run, table):
    run("add-terms who es.csv --language es", es=table)
    assert added() == [("A01.0", "Fiebre tifoidea")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("code,title\n401.9,HTN\n1.1,Cholera El Tor\n", "1.1 may have been 001.1"),
        ('code,title\n401.9,HTN\n"250,1",DKA\n', "the number 250,1"),
        ("code,title\n401.9,HTN\n,High BP\n", "line 3 has no code"),
        ("code,title\n401.9,HTN\n401.9; 001.1,Both\n", "several codes"),
        ("code,title\n401.9,HTN\n401.9,#REF!\n", "spreadsheet error"),
        (f"code,title\n401.9,HTN\n401.9,{'a' * 10_001}\n", "the limit is 10,000"),
        ("code,title\nI10,HTN\n", "none of the codes"),
        ("code,title,also\n401.9,HTN,001.1\n", "--ignore-column also"),
        ("code,title,language\n401.9,HTN,en\n401.9,HTA,fr\n", "several languages (en, fr)"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_table_adds_nothing(run, table, cause):
    codes = "code,title\n001.1,Cholera\n250.10,Ketoacidosis\n401.9,Hypertension\n"
    run("import nine nine.csv --system icd9cm", nine=codes)
    assert cause in run("add-terms nine own.csv", own=table, code=1)
    assert added("nine") == []


def test_local_codes_that_differ_in_case_keep_their_own_terms(run):
    run("import read read.csv --system other", read="code,title\nH33..,Asthma\nh33..,Exception\n")
    run("add-terms read own.csv", own="code,synonym\nH33..,Wheezy chest\n")
    assert added("read") == [("H33..", "Wheezy chest")]


def test_a_file_is_taken_out_by_its_name_and_all_is_logged(run, icdesk):
    def fingerprint():
        with Store(Path("icdesk.db")) as store:
            assert store.faults() == []
            return amendments.terms_fingerprint(store, code_sets.find_set(store, "who"))

    assert fingerprint() == ""
    run("add-terms who own.csv", own="code,title\nA01.0,Enteric fever\n")
    before = fingerprint()
    run("add-terms who es.csv --language es --user ana", es=SPANISH)
    assert fingerprint() != before
    assert "own.csv (1 site), es.csv (5 es)" in run("list")
    Path("es.csv").unlink()
    assert "came from own.csv (en), es.csv (es)" in run("remove-terms who fr.csv", code=1)
    assert "Removed the 5 terms" in run("remove-terms who es.csv --user ben")
    assert added() == [("A01.0", "Enteric fever")] and fingerprint() == before
    assert json.loads(run("search who enfermedad --json")) == []
    log = list(csv.DictReader(icdesk("audit", "-o", "-").out.splitlines()))
    assert [(line["user"], line["name"], line["kind"]) for line in log[1:]] == [
        ("ana", "who", "add terms"),
        ("ben", "who", "remove terms"),
    ]


def test_files_of_one_name_are_told_apart_by_language(run):
    run("add-terms who titles.csv --language es", titles="code,title\nK25,Úlcera gástrica\n")
    run("add-terms who titles.csv --language pt")
    assert "Choose one with --language" in run("remove-terms who titles.csv", code=1)
    run("remove-terms who titles.csv --language pt")
    assert [file["language"] for file in listed(run, "who")["added_terms"]] == ["es"]


def test_added_terms_leave_the_code_set_itself_as_it_was(run):
    exported = run("export who -o -")
    run("import copy en.csv --system icd10")
    run("add-terms who es.csv --language es", es=SPANISH)
    assert run("export who -o -") == exported
    assert "Differences: none" in run("diff copy who")
    run("import who en.csv --system icd10")
    assert len(added()) == 5
    run("import cie es.csv --system icd10 --language es")
    assert "different languages (en and es)" in run("diff who cie")
    run("delete who --yes")


def test_a_frozen_version_exports_the_same_bytes(icdesk, store, desk):
    def exports():
        for ending in ("csv", "json", "sssom.tsv"):
            assert icdesk("map", "export", "sample@v1", "-o", f"v1.{ending}").code == 0
            yield Path(f"v1.{ending}").read_bytes()

    desk.accept()
    assert icdesk("map", "freeze", "sample", "v1").code == 0
    before = list(exports())
    for side in (desk.map.source, desk.map.target):
        rows = "".join(f"{code},Término {code}\n" for code in code_sets.titles(store, side))
        Path("es.csv").write_text(f"code,title\n{rows}", encoding="utf-8")
        assert icdesk("codes", "add-terms", side.name, "es.csv", "--language", "es").code == 0
        assert icdesk("codes", "set-language", side.name, "fr").code == 0
    assert list(exports()) == before
