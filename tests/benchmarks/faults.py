"""Commands are killed or run out of disk at random points, and terminals are dropped.

Run `python -m tests.benchmarks.faults`. It fails unless every count of harm is zero. The data is
synthetic. Without --small-disk, a limit on the size of files stands in for a full disk.
"""

import argparse
import gc
import importlib
import multiprocessing
import os
import random
import resource
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.store import Store
from icdesk.engine.crosswalks.review import bulk_accept
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.tui.cli.main import main as icdesk
from tests.benchmarks.processes import Terminal
from tests.samples import earlier_release, proposal

HARMS = ("damaged", "decisions lost", "half done", "unclear message", "rerun failed")
COMMANDS = {
    "codes import": "codes import more codes.csv --system other",
    "map import": "map import more map.csv --source many --target many --as decisions",
    "notes import": "notes import ward notes.csv",
    "map run": "map run more --source few --target few",
    "migration": "map list",
    "bulk accept": "map accept speed --finish",
    "map export": "map export speed -o out.csv",
}
_COUNTED = ("code_sets", "codes", "maps", "map_rows", "proposals", "events", "notes")
_DECISIONS = "SELECT subject, state FROM events JOIN map_rows ON source = subject AND map_id = 1"
_STEPS_OF_AN_OLDER_FILE = 5
chance = random.Random()


def build(folder, size):
    """The map "speed" with 20 decisions and a batch that is ready, and files to import."""
    folder.mkdir()
    codes = [f"S{number:05}" for number in range(size)]
    listed = tuple(Code(code, f"Condition {code}", None, "1") for code in codes)
    with Store(folder / "icdesk.db", create=True) as store:
        code_sets.add_set(store, "few", Classification(System.OTHER, "", listed[: size // 10], ()))
        many = code_sets.add_set(store, "many", Classification(System.OTHER, "", listed, ()))
        map_ = maps.add(store, "speed", many, many, Role.WORKING)
        offers = {code: proposal(0.99, [code], calibrated=True) for code in codes}
        maps.save_proposals(store, map_, maps.add_run(store, map_, "{}", "", "ana"), offers)
        desk = Desk(store, map_, "ana")
        bulk_accept.draw(desk, 0.9, 20)
        for _ in range(20):
            desk.accept()
    for name, header in {"codes": "code,title", "map": "source,target", "notes": "id,text"}.items():
        (folder / f"{name}.csv").write_text("\n".join([header, *(f"{c},{c}" for c in codes)]))
    (folder / "out.csv").write_text("an earlier export")


def make_older(path):
    """The same rows in a file that lacks the later steps of the schema."""
    newer = path.rename(path.with_suffix(".newer"))
    with earlier_release(_STEPS_OF_AN_OLDER_FILE), Store(path, create=True) as store:
        store.execute("ATTACH ? AS newer", [str(newer)])
        for table in ("code_sets", "codes", "maps", "runs", "actions", "events", "map_rows"):
            columns = ", ".join(row[1] for row in store.execute(f"PRAGMA main.table_info({table})"))
            store.execute(f"INSERT INTO {table} SELECT {columns} FROM newer.{table}")
    newer.unlink()


@dataclass(frozen=True)
class State:
    is_sound: bool
    decisions: frozenset
    content: tuple
    files: frozenset

    @classmethod
    def of(cls, folder):
        with closing(sqlite3.connect(folder / "icdesk.db")) as db:
            checks = [
                *db.execute("PRAGMA integrity_check"),
                *db.execute("PRAGMA foreign_key_check"),
            ]
            schema = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
            counted = (f"SELECT count(*) FROM {table}" for table in _COUNTED if table in schema)
            counts = [db.execute(query).fetchone() for query in counted]
            decisions = frozenset(db.execute(f"{_DECISIONS} WHERE status = 'accepted'"))
        content = (schema, counts, (folder / "out.csv").read_bytes())
        return cls(checks == [("ok",)], decisions, content, frozenset(os.listdir(folder)))  # noqa: PTH208


def _child(folder, command, told, most_bytes):
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(told, 2)
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    sys.argv = ["icdesk", *command.split()]
    icdesk()


def run(folder, command, *, kill_after=None, most_bytes=None):
    """The exit code and stderr. It is forked, so that no kill is spent on starting Python."""
    reading, writing = os.pipe()
    arguments = (folder, command, writing, most_bytes)
    child = multiprocessing.get_context("fork").Process(target=_child, args=arguments)
    child.start()
    os.close(writing)
    if kill_after is not None:
        time.sleep(kill_after)
        child.kill()
    with os.fdopen(reading) as told:
        said = told.read()
    child.join()
    return child.exitcode, said


class Trials:
    def __init__(self, template, name, place, is_small):
        self.template, self.name, self.is_small = template, name, is_small
        self.command, self.folder = COMMANDS[name], place / "trial"
        self.before = State.of(self.fresh())
        # The first run fills the cache of vectors.
        for _ in range(2):
            self.fresh()
            began = time.perf_counter()
            code, said = run(self.folder, self.command)
            self.seconds = time.perf_counter() - began
            assert code == 0, said
        self.after = State.of(self.folder)
        assert self.before.decisions and self.before.content != self.after.content
        self.growth = max(_size(self.folder) - _size(template), 2**16)

    def fresh(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        return shutil.copytree(self.template, self.folder)

    def killed(self):
        code, _ = run(self.fresh(), self.command, kill_after=chance.uniform(0, self.seconds))
        return self.judged(code)

    def starved(self):
        room = chance.randrange(1, self.growth)
        ballast = self.fresh().with_name("ballast")
        if self.is_small:
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.folder).free - room)
        code, said = run(self.folder, self.command, most_bytes=None if self.is_small else room)
        ballast.unlink(missing_ok=True)
        is_clear = code == 1 and "space" in said.splitlines()[-1] and "Traceback" not in said
        return self.judged(code) + Counter({"unclear message": bool(code) and not is_clear})

    def judged(self, code):
        found = State.of(self.folder)
        is_done = found.content == self.after.content
        # A run is meant to keep its finished batches.
        is_whole = is_done or (
            code and (self.name == "map run" or found.content == self.before.content)
        )
        failed = not is_done and run(self.folder, self.command)[0] != 0
        last = State.of(self.folder)
        harms = (
            not found.is_sound,
            len(self.before.decisions - found.decisions),
            not is_whole,
            False,
            failed or (last.content, last.files) != (self.after.content, self.after.files),
        )
        return Counter(dict(zip(HARMS, map(int, harms), strict=True)), struck=int(code != 0))


def _size(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def dropped(template, place, signals):
    """Some decisions are seen to be taken, more are typed ahead, and the line goes dead."""
    shutil.rmtree(place / "trial", ignore_errors=True)
    folder = shutil.copytree(template, place / "trial")
    before, seen = State.of(folder), chance.randint(1, 5)
    terminal = Terminal(folder / "icdesk.db", signals=signals)
    for _ in range(seen):
        terminal.press("\r")
    terminal.hang_up("\r" * 10, chance.uniform(0, 0.1))
    _, lingering = psutil.wait_procs([terminal.process], timeout=20)
    for process in lingering:
        process.kill()
    found = State.of(folder)
    again = Terminal(folder / "icdesk.db")
    again.press("\r")
    again.close()
    lost = len(before.decisions - found.decisions)
    lost += max(0, seen - len(found.decisions - before.decisions))
    has_resumed = len(State.of(folder).decisions) == len(found.decisions) + 1
    harms = (not found.is_sound, lost, len(lingering), False, not has_resumed)
    return Counter(dict(zip(HARMS, map(int, harms), strict=True)), struck=1)


def each_result(scratch, given):
    place = given.small_disk or scratch
    template, older = scratch / "template", scratch / "older"
    build(template, given.rows)
    make_older(shutil.copytree(template, older) / "icdesk.db")
    for name in COMMANDS:
        trials = Trials(older if name == "migration" else template, name, place, given.small_disk)
        for fault, trial in {"killed": trials.killed, "disk full": trials.starved}.items():
            counts = Counter()
            # Only the trials in which the fault came before the end are counted towards the number.
            while counts["struck"] < given.trials:
                counts += trial()
            yield f"{name}, {fault}", counts
    drops = (dropped(template, place, signals=n % 2 == 0) for n in range(given.trials))
    yield "review, terminal dropped", sum(drops, Counter())
    shutil.rmtree(place / "trial")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--small-disk", type=Path, help="an empty file system to fill, of 64 MB")
    given = parser.parse_args()
    # Imported before the forks, so that no kill is spent on loading a library.
    importlib.import_module("icdesk.engine.crosswalks.propose.ranked.proposer")
    # A collection in a fork would otherwise copy every page of those libraries' objects.
    gc.freeze()
    columns, harm = ("struck", *HARMS), 0
    print("| |", *(f"{name} |" for name in columns), "\n| --- |" + " --- |" * len(columns))
    with tempfile.TemporaryDirectory() as scratch:
        for label, counts in each_result(Path(scratch), given):
            print(f"| {label} |", *(f"{counts[name]} |" for name in columns), flush=True)
            harm += sum(counts[name] for name in HARMS)
    return int(harm > 0)


if __name__ == "__main__":
    sys.exit(main())
