import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.api import Database
from icdesk.engine.crosswalks.versions import versions
from tests import samples
from tests.full_text import indexed


def test_every_table_of_ours_is_strict(store):
    rows = store.execute("SELECT name, strict FROM pragma_table_list WHERE type = 'table'")
    ours = {name: strict for name, strict in rows if not name.startswith(("sqlite_", "_sqlite"))}
    assert {"codes", "events", "map_rows"} <= ours.keys()
    assert all(ours.values())


def test_a_file_from_an_older_release_gains_the_later_steps(tmp_path):
    path = tmp_path / "old.db"
    with (
        samples.earlier_release(1),
        Store(path, create=True) as old,
        samples.language_columns(old),
    ):
        added = samples.add_sets(old)
    with Store(path) as store:
        assert tuple(code_sets.all_sets(store)) == added
        assert maps.tally(store, samples.add_map(store)).total == 5


def _run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def _newer(path):
    Store(path, create=True).close()
    _run_sql(path, "PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (_newer, "newer icdesk"),
        (lambda path: _run_sql(path, "CREATE TABLE recipes (name)"), "not an icdesk database"),
        (lambda path: path.write_text("code,title\n" * 50), "not an icdesk database"),
    ],
)
def test_a_file_that_is_not_ours_to_open_is_left_untouched(tmp_path, make, message):
    path = tmp_path / "other.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(IcdeskError, match=message):
        Store(path, create=True)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("table", ["actions", "events"])
@pytest.mark.parametrize(
    "sql", ["DELETE FROM {}", "UPDATE {} SET scope = 'other'", "REPLACE INTO {0} SELECT * FROM {0}"]
)
def test_the_log_is_append_only(store, desk, table, sql):
    desk.accept()
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        store.execute(sql.format(table))


def test_an_action_is_logged_whole_or_not_at_all(store):
    log.record(store, "s", "ben", "edit", [log.Change("b", None, "1")])
    with pytest.raises(StaleRowError, match="ben"):
        log.record(store, "s", "ana", "edit", [log.Change(s, None, "2") for s in "ab"])
    assert [event.subject for event in log.every_event(store, "s")] == ["b"]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("crohn's", ["K50.90"]),
        ("regional ENTER", ["K50.90"]),
        ("[HIV]", ["B20"]),
        ('"decay" NOT (enamel', []),
        ("*", []),
        ("cavity", []),
    ],
)
def test_search_takes_words_as_words_and_stays_in_its_set(store, words, found):
    assert indexed(store, code_sets.find_set(store, "new"), words) == found


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("UPDATE map_rows SET state = NULL", "map rows that differ from the log: 1"),
        ("DELETE FROM map_rows WHERE state IS NOT NULL", "map rows that are only in the log: 1"),
        ("UPDATE map_tallies SET rows = 9 WHERE status = 'accepted'", "wrong totals of maps: 1"),
        ("UPDATE annotations SET state = '{}'", "codes of notes that differ from the log: 1"),
        ("DELETE FROM annotations", "codes of notes that differ from the log: 1"),
        ("UPDATE set_tallies SET codes = 9", "wrong totals of annotation sets: 1"),
        ("DELETE FROM corpora", "references to missing rows: 3"),
        (
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema "
            "SET sql = replace(sql, 'scope,', '') WHERE name = 'events_by_subject'",
            "it fails SQLite's integrity check",
        ),
    ],
)
def test_rows_that_disagree_with_the_log_are_found(store, desk, sql, fault):
    desk.accept()
    _run_sql(
        store.path,
        "INSERT INTO corpora VALUES (1, 'clinic'); INSERT INTO annotation_sets VALUES (1, 1, 'a');"
        "INSERT INTO notes VALUES (1, 1, 'n', 'n', '', 'en', 'Cough.')",
    )
    accepted = log.Change('[1,"icd10cm","R05"]', None, '{"status":"accepted"}')
    log.record(store, "set:1", "ana", "accept", [accepted])
    assert store.faults() == []
    _run_sql(store.path, sql)
    with Store(store.path) as again:
        assert fault in again.faults()


def test_a_frozen_version_is_checked_against_the_log_at_its_freeze(store, map_, desk):
    desk.accept()
    frozen = versions.freeze(store, map_, "v1", "ana")
    desk.accept()
    assert store.faults() == []
    store.execute("DROP TRIGGER frozen_map_rows_refuse_update")
    store.execute(
        "UPDATE map_rows SET state = NULL, status = 'proposed' WHERE map_id = ?", [frozen.id]
    )
    assert store.faults() == ["frozen rows that differ from the log: 1"]


def test_the_api_names_a_closed_handle_and_a_second_thread(store, map_):
    database = Database(store.path)
    with ThreadPoolExecutor() as pool:
        for call in (lambda: database.look_up("sample", "042"), database.close):
            with pytest.raises(IcdeskError, match="another thread"):
                pool.submit(call).result()
    assert database.look_up("sample", "042").status == "proposed"
    database.close()
    database.close()
    with pytest.raises(IcdeskError, match="is closed"):
        database.load_notes("clinic", "letters")
