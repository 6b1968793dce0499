"""Many processes review one map at once, and some are killed. The map is synthetic.

Between decisions they import, preview, export and back up, all in the database's own folder, while
other commands open and close the database.

Run `python -m tests.benchmarks.team_stress`. It fails unless every count of faults is zero.
"""

import argparse
import json
import os
import random
import select
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.backup import back_up
from icdesk.engine.crosswalks.formats import exporting
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from icdesk.engine.crosswalks.formats.registry import MapFormat
from icdesk.engine.crosswalks.review.desk import Desk
from tests.samples import proposal

FAULTS = (
    "acknowledged decisions lost",
    "rows left undecided",
    "rows decided twice",
    "errors, such as a locked database or a row handed to two",
    "faults in the integrity, foreign key and tally checks",
)


def build(path, size):
    codes = [f"S{number:05}" for number in range(size + 2)]
    listed = tuple(Code(code, f"Synthetic condition {code}", None, "1") for code in codes)
    chance = random.Random(0)
    with Store(path, create=True) as store:
        code_set = code_sets.add_set(store, "many", Classification(System.OTHER, "v1", listed, ()))
        map_ = maps.add(store, "stress", code_set, code_set, Role.WORKING)
        offers = {
            codes[at]: proposal(chance.uniform(0.1, 1), codes[at : at + 3]) for at in range(size)
        }
        maps.save_proposals(store, map_, maps.add_run(store, map_, "{}", "", "bench"), offers)
    path.with_name("links.csv").write_text("source,target\nS00000,S00001\nS00001,S00002\n")


def preview_folder(store, user):
    request = MapImport("previewed", store.path.parent, "many", "many", dry_run=True)
    import_map(store, request, user)


def import_file(store, user):
    request = MapImport(uuid.uuid4().hex, store.path.with_name("links.csv"), "many", "many")
    import_map(store, request, user)


def import_database(store, user):
    with suppress(IcdeskError):
        import_map(store, MapImport("mistaken", store.path, "many", "many"), user)


def export_over_database(store, user):
    with suppress(IcdeskError):
        exporting.export(store, maps.named(store, "stress"), store.path, MapFormat.CSV, None, None)


def make_backup(store, user):
    back_up(store, store.path.with_name(f"{uuid.uuid4().hex}.backup"))


CHORES = (preview_folder, import_file, import_database, export_over_database, make_backup)


def work(path, user, seed, chore_share):
    """Decide as the screen does, without a pause, and acknowledge when the screen would move."""
    chance = random.Random(seed)
    with Store(path) as store:
        desk = Desk(store, maps.named(store, "stress"), user)
        desk.start_leasing()
        if chore_share:
            preview_folder(store, user)
        while desk.row and not desk.row.state.status.is_decided:
            source, number, began = desk.row.source.value, chance.randint(1, 3), time.monotonic()
            target = desk.options[number - 1].value
            desk.pick(number)
            # One short write to a pipe arrives whole or not at all.
            os.write(
                1, f"{json.dumps([user, source, target, time.monotonic() - began])}\n".encode()
            )
            if chance.random() < chore_share:
                chance.choice(CHORES)(store, user)
        desk.leave()


@dataclass
class Team:
    path: Path
    pipe: int
    chance: random.Random
    chore_share: float
    running: dict = field(default_factory=dict)

    def start(self, user):
        command = [sys.executable, "-m", __spec__.name, "--work", self.path, user]
        command += [f"--seed={self.chance.getrandbits(32)}", f"--chores={self.chore_share}"]
        self.running[user] = subprocess.Popen(
            command, stdout=self.pipe, cwd=Path(__file__).parents[2]
        )

    def kill(self, user):
        """Whether it was still alive to be killed. The same person then logs in again."""
        process = self.running[user]
        process.kill()
        if process.wait() >= 0:
            return False
        self.start(user)
        return True

    @property
    def is_done(self):
        return all(process.poll() is not None for process in self.running.values())


def supervise(path, processes, decisions, kills, seed, chore_share):
    """The acknowledgements, the number of kills, and the number of processes that failed."""
    chance, acknowledged, killed, unread = random.Random(seed), [], 0, b""
    due = sorted(chance.sample(range(1, decisions * 9 // 10), kills), reverse=True)
    reading, writing = os.pipe()
    team = Team(path, writing, chance, chore_share)
    try:
        for number in range(processes):
            team.start(f"reviewer{number}")
        while not team.is_done or select.select([reading], [], [], 0)[0]:
            if select.select([reading], [], [], 0.1)[0]:
                *lines, unread = (unread + os.read(reading, 65536)).split(b"\n")
                acknowledged += map(json.loads, lines)
            if due and len(acknowledged) >= due[-1]:
                due.pop()
                # As any command does. It deletes the log if it finds that nobody holds a lock.
                Store(path).close()
                time.sleep(chance.uniform(0, 0.005))
                # Whoever spoke last is likely to be inside the next transaction.
                anyone = chance.choice(list(team.running))
                killed += team.kill(chance.choice([acknowledged[-1][0], anyone]))
    finally:
        for process in team.running.values():
            process.kill()
        os.close(reading)
        os.close(writing)
    return acknowledged, killed, sum(process.wait() != 0 for process in team.running.values())


def audit(path, acknowledged, failures):
    with Store(path) as store:
        map_ = maps.named(store, "stress")
        states = {row.source.value: row.state for row in maps.each_row(store, map_)}
        stored = {(s.decided_by, code, *s.entry.codes) for code, s in states.items() if s.entry}
        times_decided = Counter(event.subject for event in log.every_event(store, map_.scope))
        damage = [found for (found,) in store.execute("PRAGMA integrity_check") if found != "ok"]
        damage += store.execute("PRAGMA foreign_key_check").fetchall()
        faults = (
            sum(tuple(said[:3]) not in stored for said in acknowledged),
            len(states) - len(stored),
            sum(count > 1 for count in times_decided.values()),
            failures,
            len(damage) + (maps.tally(store, map_).decided != len(stored)),
        )
    return {
        "decisions stored": len(stored),
        "stored by a process killed before it could acknowledge": len(stored) - len(acknowledged),
        "reviewers who decided rows": len({user for user, *_ in stored}),
    } | dict(zip(FAULTS, faults, strict=True))


def stress(path, processes, decisions, kills, seed=0, chore_share=0):
    """The counts, and how long each decision took. The seed fixes all but the timing."""
    build(path, decisions)
    acknowledged, killed, failures = supervise(path, processes, decisions, kills, seed, chore_share)
    counts = {"processes killed": killed} | audit(path, acknowledged, failures)
    return counts, [seconds for *_, seconds in acknowledged]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=16)
    parser.add_argument("--decisions", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chores", type=float, default=0.02, help="chance after each decision")
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.work:
        return work(Path(given.work[0]), given.work[1], given.seed, given.chores)
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        counts, waits = stress(
            Path(folder, "t.db"),
            given.processes,
            given.decisions,
            given.kills,
            given.seed,
            given.chores,
        )
    print(f"| {given.processes} processes | count |\n| --- | --- |")
    print(*(f"| {name} | {count:,} |" for name, count in counts.items()), sep="\n")
    print(
        f"\nA decision: median {median(waits) * 1000:.0f} ms, "
        f"p99 {quantiles(waits, n=100)[-1] * 1000:.0f} ms, longest {max(waits):.1f} s. "
        f"All: {time.monotonic() - began:.0f} s, {os.cpu_count()} cores, "
        f"load average {os.getloadavg()[0]:.1f}"
    )
    return int(any(counts[name] for name in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
