"""No path that a user names opens a database as a plain file, which would drop SQLite's locks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.files.members import read_members
from icdesk.engine.files.output import write_csv
from icdesk.engine.files.workbook import write_xlsx
from icdesk.engine.models.llm import locate
from tests.benchmarks import team_stress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the locks from /proc")

USES = {
    "import": read_members,
    "export": lambda path: write_csv(path, ["code"], []),
    "workbook": lambda path: write_xlsx(path, ["code"], []),
    "model": lambda path: locate.model_path(str(path)),
}


def locks():
    """The file and the range of each POSIX lock that this process holds."""
    lines = map(str.split, Path("/proc/locks").read_text().splitlines())
    return {tuple(line[-3:]) for line in lines if line[-4] == str(os.getpid())}


@pytest.fixture
def held(store):
    store.scalar("SELECT count(*) FROM notes")
    assert len(locks()) >= 2
    return locks()


def other_names(file):
    symbolic, hard = file.with_name("symbolic.csv"), file.with_name("hard.csv")
    symbolic.symlink_to(file)
    hard.hardlink_to(file)
    descriptors = [fd for fd in Path("/proc/self/fd").iterdir() if fd.resolve() == file]
    return [symbolic, hard, descriptors[0]]


def test_a_plain_read_does_drop_the_locks(store, held):
    store.path.read_bytes()
    assert locks() < held


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
def test_a_live_file_is_refused_by_any_name(store, held, use, suffix):
    file = Path(f"{store.path}{suffix}")
    for path in [file, *other_names(file)]:
        with pytest.raises(IcdeskError, match="is a database or part of one"):
            USES[use](path)
    assert locks() == held


def test_a_folder_is_read_without_its_databases(store, held, tmp_path):
    (tmp_path / "sleep").write_text("a note")
    (tmp_path / "sleep-journal").write_text("another note")
    store.copy_to(tmp_path / "backup.csv")
    for suffix in ("", "-wal", "-shm"):
        (tmp_path / f"hard{suffix[1:]}.csv").hardlink_to(f"{store.path}{suffix}")
        (tmp_path / f"symbolic{suffix[1:]}.csv").symlink_to(f"{store.path}{suffix}")
    with Store(tmp_path / "second.db", create=True) as second:
        second.scalar("SELECT count(*) FROM notes")
        both = locks()
        assert [member.base_name for member in read_members(tmp_path)] == ["sleep", "sleep-journal"]
        assert locks() == both > held


def test_a_second_handle_leaves_the_locks_of_the_first(store, held):
    Store(store.path).close()
    assert locks() == held


def test_a_moved_database_is_still_known(store, held, tmp_path):
    shutil.move(store.path, tmp_path / "moved.csv")
    (tmp_path / "a.txt").write_text("a note")
    assert [member.base_name for member in read_members(tmp_path)] == ["a.txt"]
    assert locks() == held


def test_an_export_never_becomes_a_journal(store):
    with pytest.raises(IcdeskError, match="is a database or part of one"):
        write_csv(Path(f"{store.path}-journal"), ["code"], [])


def test_a_pipe_loses_nothing_to_the_check():
    with subprocess.Popen(["echo", "code,title"], stdout=subprocess.PIPE) as echo:
        [member] = read_members(Path(f"/dev/fd/{echo.stdout.fileno()}"))
    assert member.data == b"code,title\n"


def test_a_team_that_imports_backs_up_and_is_killed_loses_no_decision(tmp_path):
    counts, _ = team_stress.stress(
        tmp_path / "team.db", processes=3, decisions=400, kills=6, seed=1, chore_share=0.15
    )
    assert {name: counts[name] for name in team_stress.FAULTS if counts[name]} == {}
    assert counts["decisions stored"] == 400 and counts["processes killed"] > 0
    assert list(tmp_path.glob("*.backup"))
