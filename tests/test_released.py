"""Later releases keep earlier ones' commands, options, columns, API and databases."""

import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing

import pytest

from icdesk.db.charts import annotation_sets
from icdesk.db.crosswalks import maps
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review.desk import Desk
from tests.released import database, surface
from tests.samples import earlier_release

FORMATS = sorted(path.name for path in database.FOLDER.glob("format-*"))


def test_no_promise_is_broken():
    assert surface.promised() - surface.current() == set()


def test_nothing_becomes_public_by_accident():
    unlisted = surface.current() - surface.promised()
    assert unlisted == set(), "if these are meant, run: python -m tests.released.surface"


def test_todays_format_is_kept():
    assert database.current_folder().name in FORMATS, "run: python -m tests.released.database"


@pytest.fixture(params=FORMATS)
def kept(request, tmp_path):
    folder = database.FOLDER / request.param
    (tmp_path / "icdesk.db").write_bytes(gzip.decompress((folder / "icdesk.db.gz").read_bytes()))
    return folder


def narrowed(new, old):
    """`new` without the keys that `old` lacks, since a later release may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(narrowed, new, old))
    return new


def parsed(line, text):
    if line.endswith("jsonl"):
        return [json.loads(record) for record in text.splitlines()]
    if line.endswith(("--json", "fhir")):
        return json.loads(text)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter="\t" if "sssom" in line else ",")
    return [dict(enumerate(row)) for row in rows]


def test_it_gives_the_same_columns_and_values(kept, icdesk):
    for line, text in json.loads((kept / "outputs.json").read_text()).items():
        outcome, old = icdesk(*line.split()), parsed(line, text)
        assert outcome.code == 0, outcome.err
        assert narrowed(parsed(line, outcome.out), old) == old, line


def test_its_work_can_be_undone_and_its_model_used(kept, icdesk, tmp_path):
    suggest = "evidence suggest taught --codes new --set raw --model tiny --model-only"
    assert icdesk(*suggest.split()).code == 0
    with Store(tmp_path / "icdesk.db") as store:
        assert store.scalar("PRAGMA integrity_check") == "ok"
        gold, raw = (
            {(n, a.code) for n, coded in annotation_sets.by_note(store, s).items() for a in coded}
            for s in (annotation_sets.by_label(store, f"taught:{name}") for name in ("gold", "raw"))
        )
        assert raw == gold
        desk = Desk(store, maps.named(store, "sure"), "ana")
        assert maps.tally(store, desk.map).decided == 4
        desk.undo()
        assert maps.tally(store, desk.map).decided == 1


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        ours = (
            "SELECT sql FROM sqlite_master WHERE tbl_name NOT GLOB '_sqlite*' AND name NOT GLOB ?"
        )
        return set(connection.execute(ours, ["code_search_*"]))


def test_its_steps_have_not_changed(kept, tmp_path):
    with earlier_release(int(kept.name.removeprefix("format-"))):
        Store(tmp_path / "again.db", create=True).close()
    assert schema(tmp_path / "again.db") == schema(tmp_path / "icdesk.db")
