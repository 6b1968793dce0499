import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from icdesk.db.crosswalks import maps
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.files.output import write_csv
from tests.benchmarks import faults
from tests.screens import reviewing

ROWS = 400


def test_kills_full_disks_and_dropped_terminals_do_no_harm(pytestconfig, icdesk, tmp_path):
    # With the vectors in the cache, the benchmark does not load an encoder of its own.
    faults.build(tmp_path / "same", ROWS)
    assert icdesk("--db", "same/icdesk.db", *faults.COMMANDS["map run"].split()).code == 0
    command = [sys.executable, "-m", "tests.benchmarks.faults", "--trials", "2", f"--rows={ROWS}"]
    ran = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.count("| 2 | 0 | 0 | 0 | 0 | 0 |") == 15


async def test_a_decision_that_cannot_be_saved_stays_on_the_screen(store, map_):
    async with reviewing(store) as person:
        await person.press("c")
        person.app.page.paste("long " * 5000)
        store.execute("PRAGMA max_page_count = 1")
        await person.press("enter")
        assert "disk is full" in person.sees and "521.07" in person.sees
        assert maps.row(store, map_, "521.07").state.comment == ""
        store.execute("PRAGMA max_page_count = 100000")
        await person.press("enter enter")
    assert maps.tally(store, map_).decided == 1


def test_a_dead_writers_draft_is_cleared_and_a_live_ones_is_not(tmp_path):
    with subprocess.Popen(["true"]) as dead:
        pass
    names = [f".[a].csv.{dead.pid}.part", f".[a].csv.{os.getppid()}.part", ".[a].csv.mine.part"]
    for name in names:
        (tmp_path / name).touch()
    write_csv(tmp_path / "[a].csv", ["code"], [])
    assert {path.name for path in tmp_path.iterdir()} == {"[a].csv", *names[1:]}


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_a_network_disk_is_refused_even_through_a_link(tmp_path, monkeypatch, kind):
    for folder in ("home/local", "homely"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to("home")
    table = [("/", "ext4"), ("home", "autofs"), ("home", kind), ("home/local", "xfs")]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / at), fstype=of) for at, of in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    for folder in ("home", "link"):
        with pytest.raises(IcdeskError, match=rf"network file system \({kind}\)"):
            Store(tmp_path / folder / "x.db", create=True)
    for folder in ("home/local", "homely"):
        Store(tmp_path / folder / "x.db", create=True).close()
    assert not (tmp_path / "home/x.db").exists()
