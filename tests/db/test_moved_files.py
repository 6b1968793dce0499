"""A database that is moved, replaced, deleted or restored."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from icdesk.db.crosswalks import maps
from icdesk.db.errors import IcdeskError
from icdesk.db.files import wal
from icdesk.db.store import Store
from icdesk.engine.backup import back_up
from icdesk.engine.crosswalks.review.desk import Desk
from tests import samples
from tests.screens import reviewing

_DECIDE_AND_DIE = """
import os, sys
from pathlib import Path
from icdesk.db.crosswalks import maps
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review.desk import Desk

store = Store(Path(sys.argv[1]))
Desk(store, maps.named(store, "sample"), "ben").accept()
os._exit(0)
"""
# File times advance in ticks of up to this length.
_TICK_SECONDS = 0.02


def decided(path):
    with Store(path) as store:
        assert store.faults() == []
        return maps.tally(store, maps.named(store, "sample")).decided


def decide(path):
    with Store(path) as store:
        Desk(store, maps.named(store, "sample"), "ana").accept()


def decide_and_die(path):
    subprocess.run([sys.executable, "-c", _DECIDE_AND_DIE, path], check=True)
    assert wal.log_size(path)


@pytest.fixture
def database(tmp_path):
    """A closed database with one decision, beside backup.db and copy.db, which have none."""
    path = tmp_path / "icdesk.db"
    with Store(path, create=True) as store:
        samples.add_sets(store)
        samples.add_map(store)
        back_up(store, tmp_path / "backup.db")
    shutil.copy(path, tmp_path / "copy.db")
    decide(path)
    return path


async def test_a_screen_refuses_a_moved_database_and_the_file_has_the_earlier_work(store, map_):
    moved = store.path.with_name("moved.db")
    async with reviewing(store) as person:
        await person.press("enter enter")
        store.path.rename(moved)
        await person.press("enter")
        assert "Not saved: icdesk.db was moved" in person.sees
    store.close()
    assert list(moved.parent.iterdir()) == [moved]
    assert decided(moved) == 2


def test_closing_a_moved_database_takes_its_log_along(store, desk):
    desk.accept()
    moved = store.path.rename(store.path.with_name("moved.db"))
    store.close()
    assert decided(moved) == 1


def test_a_moved_folder_keeps_its_work(database, tmp_path_factory):
    with Store(database) as store:
        desk = Desk(store, maps.named(store, "sample"), "ana")
        desk.accept()
        folder = database.parent.rename(tmp_path_factory.mktemp("other") / "moved")
        with pytest.raises(IcdeskError, match="was moved"):
            desk.accept()
    assert decided(folder / database.name) == 2


def test_a_move_within_a_transaction_saves_none_of_it(store, desk):
    moved = store.path.with_name("moved.db")
    with pytest.raises(IcdeskError, match="was moved"), store.writing():
        desk.accept()
        store.path.rename(moved)
    assert decided(moved) == 0


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_work_in_a_deleted_or_replaced_database_is_rescued(database, is_replaced):
    with Store(database) as store:
        desk = Desk(store, maps.named(store, "sample"), "ana")
        desk.accept()
        database.unlink()
        if is_replaced:
            database.with_name("backup.db").rename(database)
        for _ in range(2):
            with pytest.raises(IcdeskError, match=r"deleted or replaced.*icdesk-rescued"):
                desk.accept()
        if is_replaced:
            assert decided(database) == 0
    (rescued,) = database.parent.glob("icdesk-rescued-*")
    assert decided(rescued) == 2
    assert not rescued.stat().st_mode & 0o077


@pytest.mark.parametrize("endings", [["-wal"], ["-shm"], ["-wal", "-shm"]])
def test_deleting_a_side_file_loses_nothing(database, endings):
    with Store(database) as store:
        desk = Desk(store, maps.named(store, "sample"), "ana")
        desk.accept()
        for ending in endings:
            Path(f"{database}{ending}").unlink()
        with pytest.raises(IcdeskError, match=f"{endings[0]} was moved or deleted"):
            desk.accept()
    assert decided(database) == 2


@pytest.mark.parametrize("is_idle", [False, True])
@pytest.mark.parametrize("name", ["backup.db", "copy.db"])
def test_a_copy_over_an_open_database_is_refused_and_left_as_it_is(database, name, is_idle):
    with Store(database) as store:
        desk = Desk(store, maps.named(store, "sample"), "ana")
        store.execute("INSERT INTO corpora (name) VALUES ('clinic')")
        if is_idle:
            store.checkpoint()
        time.sleep(_TICK_SECONDS)
        subprocess.run(["cp", database.with_name(name), database], check=True)
        with pytest.raises(IcdeskError, match="copied over"):
            desk.accept()
    assert database.read_bytes() == database.with_name(name).read_bytes()


def test_another_programs_checkpoint_is_no_loss(store, desk, map_):
    desk.accept()
    time.sleep(_TICK_SECONDS)
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("PRAGMA wal_checkpoint")
    desk.accept()
    assert maps.tally(store, map_).decided == 2


def test_a_new_file_under_an_idle_handles_name_shares_nothing_with_it(store, desk):
    desk.accept()
    store.checkpoint()
    moved = store.path.rename(store.path.with_name("moved.db"))
    with Store(store.path, create=True) as new:
        samples.add_sets(new)
        samples.add_map(new)
        with pytest.raises(IcdeskError, match="was moved"):
            desk.accept()
        store.close()
    assert (decided(moved), decided(store.path)) == (1, 0)


def test_a_second_store_in_one_process_leaves_the_firsts_lock(store):
    Store(store.path).close()
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA user_version')"
    subprocess.run([sys.executable, "-c", script, store.path], check=True)
    # The last program to close a database deletes its log.
    assert wal.log_of(store.path).exists()


def test_a_killed_programs_log_is_taken_in_even_after_a_change_of_mode(database):
    decide_and_die(database)
    database.chmod(0o660)
    assert decided(database) == 2


def test_no_new_database_is_made_over_a_log_that_was_left_behind(database):
    decide_and_die(database)
    moved = database.rename(database.with_name("moved.db"))
    with pytest.raises(IcdeskError, match="Move the database back"):
        Store(database, create=True)
    assert decided(moved.rename(database)) == 2


@pytest.mark.parametrize("name", ["backup.db", "copy.db"])
def test_a_copy_over_a_killed_programs_database_is_refused_until_restored(icdesk, database, name):
    with Store(database) as store:
        samples.add_map(store, "second")
    decide_and_die(database)
    shutil.copy2(database.with_name(name), database)
    outcome = icdesk("map", "list")
    assert outcome.code == 1 and "icdesk restore" in outcome.err
    assert database.read_bytes() == database.with_name(name).read_bytes()
    assert ".db-wal" in icdesk("restore", name).err
    assert decided(database) == 0


def test_restore_keeps_what_it_replaces_with_the_work_in_its_log(icdesk, database):
    decide_and_die(database)
    database.chmod(0o660)
    backup = database.with_name("backup.db").read_bytes()
    outcome = icdesk("restore", "backup.db")
    (kept,) = database.parent.glob("icdesk-replaced-*")
    assert outcome.code == 0 and kept.name in outcome.err
    assert (decided(database), decided(kept)) == (0, 2)
    assert database.stat().st_mode & 0o777 == 0o660
    assert database.with_name("backup.db").read_bytes() == backup


def test_a_restore_can_be_taken_back_at_once(icdesk, database):
    icdesk("restore", "backup.db")
    assert icdesk("restore", *database.parent.glob("icdesk-replaced-*")).code == 0
    assert decided(database) == 1
    assert len(list(database.parent.glob("icdesk-replaced-*"))) == 2


@pytest.mark.parametrize("has_log", [False, True])
@pytest.mark.parametrize("harm", ["missing", "empty", "cut", "overwritten"])
def test_restore_replaces_a_damaged_or_missing_database(icdesk, database, harm, has_log):
    if has_log:
        decide_and_die(database)
    left = {"cut": database.read_bytes()[:9000], "overwritten": b"x" * 9000}.get(harm, b"")
    database.write_bytes(left)
    if harm == "missing":
        database.unlink()
    assert icdesk("restore", "backup.db").code == 0
    assert decided(database) == 0
    kept = [path.read_bytes() for path in database.parent.glob("icdesk-replaced-*.db")]
    assert kept == ([left] if left else [])
    assert len(list(database.parent.glob("icdesk-replaced-*-wal"))) == has_log


def _run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path.unlink, "There is no file"),
        (lambda path: path.write_text(""), "not an icdesk database"),
        (lambda path: path.write_text("code,title\n" * 50), "not an icdesk database"),
        (lambda path: os.truncate(path, 50_000), "is damaged"),
        (lambda path: _run_sql(path, "PRAGMA user_version = 999"), "newer icdesk"),
        (lambda path: _run_sql(path, "UPDATE map_rows SET status = 'accepted'"), "from the log: 5"),
    ],
)
def test_a_bad_backup_changes_nothing(icdesk, database, spoil, message):
    spoil(database.with_name("backup.db"))
    before = {path: path.read_bytes() for path in database.parent.iterdir()}
    outcome = icdesk("restore", "backup.db")
    assert outcome.code == 1 and message in outcome.err
    assert {path: path.read_bytes() for path in database.parent.iterdir()} == before


def test_restore_refuses_while_anybody_has_the_database_open(icdesk, database):
    with Store(database) as store:
        assert "Somebody has" in icdesk("restore", "backup.db").err
        assert "the database itself" in icdesk("restore", "icdesk.db").err
        Desk(store, maps.named(store, "sample"), "ana").accept()
    assert decided(database) == 2
