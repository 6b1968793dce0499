"""Damaged files give a code set or a message, and any code set survives its export."""

import csv
import gzip
import io
import os
import random
import re
import tarfile

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Kind, System
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.formats.icd10cm_conversion import read_conversions
from icdesk.engine.codesets.reading import read_code_set
from tests.engine.codesets import test_formats as formats
from tests.engine.codesets.test_editions import GERMAN
from tests.engine.files.test_tables import unzipped_parts, workbook, zipped

# Raise it for a longer hunt.
ROUNDS = int(os.environ.get("ICDESK_FUZZ_ROUNDS", "40"))

OWN = 'code,title,parent,count,billable\nK25,Sore,,,\nK25.0,"A, b",K25,"1,204",y\nK20-K31,Gut,,,\n'
PAIRS = "Kode;Titel;Anzahl\nA01.0;Fieber;1\nA01.0† G01*;Kopf;2\nA18.0+M01.1;Knie;\n"
LOCAL = "sep=\t\ncode\ttitle\tparent\tchapter\na\tTop\t\t1\nb\tChild\ta\t1\n"
CONVERSION = 'new code,old code\nA04.71,A04.7\nA04.7,"A04.1-A04.3, B00-"\nU07.1,None\n'
PIECES = [
    *(piece.encode() for piece in " \t\n\r\0\"',;|<>&\\{}-.+*0²٣\u017f\ufeff"),
    *(b"\xff\xfe", b"\xff" * 8, b"9" * 5000, b"- - ", b"1E+50", b"Chapter 1", b"K25", b"&#0;"),
    *(b"\\par ", b"\\u-10179?", b"\\li-5 ", b"\\tab ", b"\\line ", b"\\'00", b" - see Pit"),
]


def tarred(text):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        info = tarfile.TarInfo("größe.csv")
        info.size = len(text)
        archive.addfile(info, io.BytesIO(text))
    return stream.getvalue()[:2560]


BOOK = workbook([["code", "title", "count"], ["a", "Top", 3], [17, "Ten", 2.0]])
# The system, the file to damage, and a sound list for it to add to.
SAMPLES = {
    "own": ("icd10cm", OWN, None),
    "pairs": ("icd10", PAIRS, None),
    "local": ("other", LOCAL, None),
    "titles": ("icd9cm", formats.TITLES, None),
    "order": ("icd10cm", formats.ORDER, None),
    "tabular rtf": ("icd9cm", formats.TABULAR_RTF, formats.TITLES),
    "index rtf": ("icd9cm", formats.INDEX_RTF, formats.TITLES),
    "tabular xml": ("icd10cm", formats.TABULAR_XML, None),
    "outline xml": ("icd10cm", formats.TABULAR_XML, formats.ORDER),
    "index xml": ("icd10cm", formats.INDEX_XML, formats.ORDER),
    "claml": ("icd10", formats.CLAML, None),
    "german": ("icd10", GERMAN, None),
    "icd11": ("icd11", formats.TABULATION, None),
    "zip": ("other", zipped({"a/b.csv": LOCAL, "c.gz": gzip.compress(b"x", mtime=0)}), None),
    "gzip": ("other", gzip.compress(LOCAL.encode(), mtime=0), None),
    "tar": ("other", tarred(LOCAL.encode()), None),
    "sheet": ("other", unzipped_parts(BOOK)["xl/worksheets/sheet2.xml"], None),
}


def mutated(data, chance):
    """Whole words, values and elements change as well as bytes, so that most XML still parses."""
    for _ in range(chance.randint(1, 3)):
        grain = chance.choice([rb"(?s).", rb"[\w.]+", rb'(?<=")[^"<>]*(?=")|(?<=>)[^<]+', rb".*\n"])
        grain = chance.choice([grain, rb"<(\w+)[^<>]*(?:/>|>.*?</\1>)"]) if b"</" in data else grain
        found = list(re.finditer(grain, data))
        if found:
            spot, other = chance.choice(found), chance.choice(found)[0]
            piece = chance.choice(PIECES)
            new = [b"", other, spot[0] + other, piece, spot[0] + piece, chance.randbytes(1)]
            data = data[: spot.start()] + chance.choice(new) + data[spot.end() :]
    return data[: chance.randint(0, len(data))] if chance.random() < 0.05 else data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_imported_whole_or_refused(tmp_path, store, name):
    system, sample, sound = SAMPLES[name]
    paths = [tmp_path / "damaged", *([tmp_path / "sound"] if sound else [])]
    (tmp_path / "sound").write_text(sound or "")
    refused = 0
    for seed in range(ROUNDS):
        data = mutated(sample.encode() if isinstance(sample, str) else sample, random.Random(seed))
        if name == "sheet":
            data = zipped(unzipped_parts(BOOK) | {"xl/worksheets/sheet2.xml": data})
        paths[0].write_bytes(data)
        try:
            content = read_code_set(paths, System(system)).classification
        except IcdeskError:
            refused += 1
            continue
        stored = code_sets.load(store, catalog.add(store, str(seed), content))
        assert stored.codes == content.codes, seed
        assert all(code.value and code.title for code in content.codes), seed
    assert 0 < refused < ROUNDS


def test_a_damaged_conversion_table_is_read_or_refused(tmp_path):
    old, refused = ["A04.1", "A04.2", "B00.1"], 0
    for seed in range(ROUNDS):
        (tmp_path / "table").write_bytes(mutated(CONVERSION.encode(), random.Random(seed)))
        try:
            assert read_conversions(tmp_path / "table").predecessors("A04.71", old) <= set(old)
        except IcdeskError:
            refused += 1
    assert 0 < refused < ROUNDS


WORDS = st.text("aZ0é漢 ,;|\t\n\"'=+-@", max_size=6).map(lambda text: f"{text}x")
CODES = {
    System.ICD9CM: r"(00[1-3]|V01)(\.[01]{1,2})?|E800(\.[01])?",
    System.ICD10CM: r"(K25|T07|C7A|QA0)(\.[01X]{0,3}[01A])?",
    System.ICD10: r"(A0[01]|U07)(\.[01]{1,2})?",
    System.ICD11: r"(1E50|DA60)(\.[0YZ]{1,2})?|XS0[01]",
    System.ICD9PCS: r"(00|47)(\.[01]{1,2})?",
    System.ICD10PCS: r"(0DT|001)([01]{4})?",
    System.OTHER: r"[-=@'\"]{0,2}[0a][,; ]?[01]",
}


@st.composite
def tables(draw):
    system = draw(st.sampled_from(list(CODES)))
    code = st.from_regex(CODES[system], fullmatch=True)
    values = draw(st.lists(code, min_size=1, max_size=8, unique=True))
    rows = [("code", "title", "parent", "chapter", "billable")]
    for place, value in enumerate(values):
        parents = ["", *values[:place], "gone"] if system is System.OTHER else [""]
        rest = (parents, ["", "1", "B"], ["", "true", "false"])
        rows.append((value, draw(WORDS), *(draw(st.sampled_from(options)) for options in rest)))
    return system, rows


@settings(
    max_examples=ROUNDS // 2,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
)
@given(tables())
def test_an_export_imports_as_the_same_codes(tmp_path_factory, table):
    system, rows = table
    folder = tmp_path_factory.mktemp("round")
    with (folder / "own.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(rows)
    first = read_code_set([folder / "own.csv"], system).classification
    with Store(folder / "icdesk.db", create=True) as store:
        catalog.export(store, catalog.add(store, "first", first), folder / "export.csv")
    second = read_code_set([folder / "export.csv"], system).classification
    exported = {code for code in first.codes if code.kind is not Kind.CHAPTER}
    assert len(exported) >= len(rows) - 1
    assert {code for code in second.codes if code.kind is not Kind.CHAPTER} == exported
