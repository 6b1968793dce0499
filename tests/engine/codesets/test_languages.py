"""The language and edition of a code set, and the language and origin of its terms."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from icdesk.db.codesets import code_sets, search_index
from icdesk.db.codesets.codes import System
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.reading import read_code_set
from tests.full_text import indexed
from tests.released.database import FOLDER

CLAML = """<ClaML>{meta}<Title name="ICD-10-GM" version="2025"/>
<Class code="A00" kind="category">
<Rubric kind="preferred"><Label {lang}>Brechdurchfall</Label></Rubric>
<Rubric kind="inclusion"><Label xml:lang="la">Cholera asiatica</Label></Rubric>
<Rubric kind="exclusion"><Label>Reisedurchfall</Label></Rubric>
</Class></ClaML>"""
GERMAN = CLAML.format(meta="", lang='xml:lang="de-DE"')
TABULATION = (
    "Code\t{title}\tClassKind\tChapterNo\n\tFevers\tchapter\t01\n1A00\t- Flux\tcategory\t01\n"
)


@pytest.fixture
def read(tmp_path):
    def read(system, files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return read_code_set([tmp_path / name for name in files], System(system)).classification

    return read


def provenance(content):
    return {term.text: (term.language, term.origin) for term in content.terms}


@pytest.mark.parametrize(
    ("meta", "lang", "language"),
    [
        ("", 'xml:lang="de-DE"', "de"),
        ('<Meta name="lang" value="DE"/>', "", "de"),
        ('<Meta name="lang" value="en"/>', 'xml:lang="de"', "de"),
        ("", 'xml:lang="?"', "und"),
        ("", "", "und"),
    ],
)
def test_claml_states_its_language_and_edition(read, store, meta, lang, language):
    content = read("icd10", {"a.xml": CLAML.format(meta=meta, lang=lang)})
    catalog.add(store, "any name", content)
    stored = code_sets.find_set(store, "any name")
    assert (stored.language, stored.edition) == (language, "ICD-10-GM")
    assert code_sets.load(store, stored) == content
    assert provenance(content) == {
        "Cholera asiatica": ("la", "publisher"),
        "Reisedurchfall": (language, "publisher"),
    }


@pytest.mark.parametrize(
    ("name", "title", "language"),
    [
        ("SimpleTabulation-ICD-11-MMS-es.txt", "Title", "es"),
        ("SimpleTabulation-ICD-11-MMS-es (1).txt", "Title", "es"),
        ("SimpleTabulation-ICD-11-MMS-es.txt", "TitleEN", "en"),
        ("icd11.txt", "Title", "und"),
    ],
)
def test_whos_tabulation_has_its_language_in_its_name(read, name, title, language):
    assert read("icd11", {name: TABULATION.format(title=title)}).language == language


def test_a_users_table_has_no_language_even_beside_a_publishers_file(read):
    table = "code,title\nA00,Colera\nA00+G01*,Colera cerebral\n"
    content = read("icd10", {"own.csv": table, "a.xml": GERMAN})
    assert content.language == "und"
    assert provenance(content)["Colera cerebral"] == ("und", "site")
    assert provenance(content)["Reisedurchfall"] == ("de", "publisher")


def test_a_set_leaves_the_search_index_and_comes_back(read, store):
    added = catalog.add(store, "gm", read("icd10", {"a.xml": GERMAN}))
    search_index.remove(store, added.id)
    assert indexed(store, added, "asiatica") == []
    search_index.add(store, added.id)
    assert indexed(store, added, "asiatica") == ["A00"]
    assert indexed(store, added, "Reisedurchfall") == []


@pytest.fixture
def format_15(tmp_path):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress((FOLDER / "format-15/icdesk.db.gz").read_bytes()))
    return path


def add_as_released(path, system, release, title, terms):
    """Store the set "added", of the one code A00, as format 15 held it."""
    with closing(sqlite3.connect(path)) as connection, connection:
        set_id = connection.execute(
            "INSERT INTO code_sets VALUES (NULL, 'added', ?, ?, 1, 1)", [system, release]
        ).lastrowid
        for row in (
            ("Chapter 1", "Certain infectious and parasitic diseases", None, 0, "chapter"),
            ("A00", title, "Chapter 1", 1, "code"),
        ):
            code_id = connection.execute(
                "INSERT INTO codes VALUES (NULL, ?, ?, ?, ?, '1', ?, ?, NULL)", [set_id, *row]
            ).lastrowid
        connection.executemany(f"INSERT INTO terms VALUES ({code_id}, ?, ?)", terms.items())


@pytest.mark.parametrize(
    ("system", "release", "title", "kinds", "language", "of_terms"),
    [
        ("icd10cm", "FY2018", "Flux of the gut", ["index"], "en", ("en", "publisher")),
        ("icd10cm", "FY2018", "Flujo del intestino", ["index"], "und", ("en", "publisher")),
        ("icd10cm", "", "Flux of the gut", ["index"], "und", ("en", "publisher")),
        ("icd10", "2025", "Fluss", ["inclusion", "excludes"], "und", ("und", "publisher")),
        ("icd10", "", "Fluss", ["inclusion"], "und", ("und", "site")),
    ],
)
def test_an_upgrade_records_only_what_format_15_shows(
    format_15, system, release, title, kinds, language, of_terms
):
    add_as_released(format_15, system, release, title, {kind: kind for kind in kinds})
    with Store(format_15) as store:
        content = code_sets.load(store, code_sets.find_set(store, "added"))
    assert (content.language, content.edition) == (language, "")
    assert provenance(content) == dict.fromkeys(kinds, of_terms)


def test_a_file_imported_before_the_upgrade_is_still_the_same_set(format_15, read):
    terms = {"inclusion": "Cholera asiatica", "excludes": "Reisedurchfall"}
    add_as_released(format_15, "icd10", "2025", "Brechdurchfall", terms)
    with Store(format_15) as store:
        stored = code_sets.find_set(store, "added")
        assert catalog.add(store, "added", read("icd10", {"a.xml": GERMAN})) == stored
