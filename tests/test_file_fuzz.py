"""Damaged maps, notes and evidence give a result or a message, and a refusal changes nothing."""

import csv
import io
import json
import random

import pytest

from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.formats.exporting import export_evidence
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.crosswalks.formats.exporting import export
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from icdesk.engine.crosswalks.recode.apply import apply_map, summary_lines
from tests import samples
from tests.charts import MDACE_CHART
from tests.engine.crosswalks.formats.test_foreign_files import USAGI, concept_map, element
from tests.engine.crosswalks.formats.test_formats import STATES, record
from tests.engine.crosswalks.formats.test_reading import ELEVEN, TEN, WHO, tabbed

ROUNDS = 25
NOTE = "SECRET SECRET\r\nSECRET SECRET"
CELLS = [
    *("", " ", "0", "-1", "1.0", "1e999", "NaN", "9" * 5000, "²", "٣", "%", '"', "'", "\n", "†"),
    *("A00.0+B20", "1A00/", "&", "no map", "accepted", "rejected", "3-1", "0 99", ":", "a://"),
    *("0001-01-01T00:00+23:00", "9999-12-31T23:59-23:00", "1:1e9", "1 Jan 2020 9:00 +99", "99999"),
]
VALUES = [
    *(None, True, 0, -1, 1.5, 10**400, 1e308, float("nan"), float("inf"), [], {}, [[]], [None]),
    *([{}], {"a": {}}, [[0, 10**30]], "\ud83d", "\0", "DEEP", *CELLS),
]
BYTES = [b"\0", b"\xff\xfe", b"\xed\xa0\xbd", b'"', b"\r", b"\n", b"\t", b",", b";", b"#", b"{"]


def with_other_bytes(data, rng):
    at = rng.randrange(len(data))
    end = rng.choice([at, at + 1, at + 20, len(data)])
    return data[:at] + rng.choice([b"", data[at // 2 : at], *BYTES]) + data[end:]


def with_other_cells(data, rng):
    separator = "\t" if b"\t" in data else "," if b"," in data else " "
    rows = list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator))
    for _ in range(rng.randint(1, 2)):
        row = rng.choice(rows[-12:])
        one, other = rng.randrange(len(row)), rng.randrange(len(row))
        row[one], row[other] = row[other], row[one] if rng.random() < 0.3 else rng.choice(CELLS)
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode()


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


def with_other_values(data, rng):
    document = json.loads(data)
    node, key = rng.choice(list(places_in(document)))
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice(VALUES)
    depth = rng.choice([900, 50_000])
    return json.dumps(document).replace('"DEEP"', "[" * depth + "]" * depth).encode()


def damaged(name, data, rng):
    if rng.random() < 0.25:
        return with_other_bytes(data, rng)
    return (with_other_values if ".json" in name else with_other_cells)(data, rng)


PRODUCT = {"property": "p", "value": "B20"}
WRITTEN = {
    "map-plain.csv": "icd9,icd10,flags\n0010,A000,00000\n52107,K0261,10111\n52107,K0262,10112\n",
    "map-usagi.csv": USAGI + "001.0,Cholera,0.9,APPROVED,WIDER,ana,1700000000000,11,,,A00.9\n",
    "map-other.json": concept_map(
        element("042", {"code": "A00.0", "product": [PRODUCT], "dependsOn": [PRODUCT]})
    ),
    "who.tsv": tabbed(WHO),
    "data.csv": f'id,text,code\n1,"{NOTE}",001.0\n2,,521.07\n',
    "notes.csv": f'id,chart,text\n1,9,"{NOTE}"\n2,9,SECRET SECRET\n',
    "notes.jsonl": json.dumps({"id": 1, "chart": 9, "category": "letter", "text": NOTE}),
    "evidence-x.tsv": "a\tDIAGNOSTICO\tb20\tSECRET SECRET\t0 6;7 13\n" * 2,
    "evidence-d.tsv": "a\tb20\na\tk02.61\n",
    "evidence-mdace.json": json.dumps(MDACE_CHART),
}
EXPORTED = ["map.csv", "map.txt", "map.tsv", "map.json", "evidence.csv", "evidence.jsonl"]


def fill(store):
    folder = store.path.parent
    samples.add_sets(store)
    code_sets.add_set(store, "ten", TEN)
    code_sets.add_set(store, "eleven", ELEVEN)
    map_ = samples.add_map(store)
    record(store, map_, STATES)
    for name, text in (WRITTEN | {"a.txt": NOTE}).items():
        (folder / name).write_bytes(text.encode())
    import_notes(store, "c", [folder / "a.txt"])
    import_evidence(store, "c", folder / "evidence-x.tsv", "s", ["new"])
    for name in EXPORTED:
        if name.startswith("map"):
            export(store, map_, folder / name)
        else:
            export_evidence(store, "c", "s", folder / name)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("fuzz") / "icdesk.db", create=True) as store:
        fill(store)
        yield store


def report_on(store, path, name):
    """Reads the file into something new of this name."""
    if path.name.startswith(("map", "who")):
        sets = ("old", "new") if path.name.startswith("map") else ("ten", "eleven")
        return list(import_map(store, MapImport(name, path, *sets, Role.WORKING), "ana").lines())
    if path.name.startswith("data"):
        map_ = maps.named(store, "sample")
        return list(summary_lines(apply_map(store, map_, path, path.with_name("out"), ["code"])))
    if path.name.startswith("notes"):
        return import_notes(store, name, [path])
    return import_evidence(store, "c", path, name, ["new"])


def check(store, path, name):
    """Whether the file was taken."""
    with Store(store.path) as watcher:
        version = watcher.scalar("PRAGMA data_version")
        try:
            told, is_taken = str(report_on(store, path, name)), True
        except IcdeskError as error:
            told, is_taken = str(error), False
            assert watcher.scalar("PRAGMA data_version") == version
    assert "SECRET SECRET" not in told.upper()
    assert len(told.encode()) < 10_000
    return is_taken


@pytest.mark.parametrize("name", [*WRITTEN, *EXPORTED])
def test_damage_is_never_a_crash(store, tmp_path, name):
    sound, rng, path = (
        store.path.with_name(name).read_bytes(),
        random.Random(name),
        tmp_path / name,
    )
    path.write_bytes(sound)
    outcomes = {check(store, path, name)}
    for number in range(ROUNDS):
        path.write_bytes(damaged(name, sound, rng))
        outcomes.add(check(store, path, f"{name} {number}"))
    assert outcomes == {True, False}
