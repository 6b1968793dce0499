"""How long the largest actions keep other writers waiting, with the backward GEM.

    python -m tests.benchmarks.write_lock DATA

Each line gives an action's longest write transaction, by the clock and in CPU time.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from icdesk.db import log
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks import batches, maps
from icdesk.db.crosswalks.rows import Candidate, Proposal, Role
from icdesk.db.store import Store
from icdesk.engine.codesets.reading import read_code_set
from icdesk.engine.crosswalks.compose.compose import compose
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.crosswalks.review import bulk_accept, states
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.versions import upgrade, versions

USER = "importer"
CODE_SETS = {
    "cm9": (System.ICD9CM, "icd9cm/cms_v32.zip"),
    "cm2018": (System.ICD10CM, "icd10cm/cms_2018_dx.zip"),
    "cm2022": (System.ICD10CM, "icd10cm/cms_2022_dx.zip"),
}


class TimedStore(Store):
    holds = None
    _depth = 0

    @contextmanager
    def writing(self):
        wall, cpu = time.perf_counter(), time.process_time()
        self._depth += 1
        with super().writing():
            yield
        self._depth -= 1
        if not self._depth and self.holds is not None:
            self.holds.append((time.perf_counter() - wall, time.process_time() - cpu))

    @contextmanager
    def timed(self, action):
        # A checkpoint follows the commit and holds up nobody, so it is kept out of the timing.
        self.execute("PRAGMA wal_autocheckpoint = 0")
        self.holds, began = [], time.process_time()
        yield
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        wall, cpu = map(max, zip(*self.holds, strict=True))
        total = time.process_time() - began
        print(f"| {action} | {wall:.2f} | {cpu:.2f} | {total:.2f} |", flush=True)


def time_decided_map(store, data):
    request = MapImport("gem", data / "gems/2018_I10gem.txt", "cm2018", "cm9", Role.WORKING)
    with store.timed("map import"):
        import_map(store, request, USER)
    gem = maps.named(store, "gem")
    with store.timed("undo of the import"):
        log.undo(store, gem.scope, USER)
    with store.timed("map import into existing rows"):
        import_map(store, request, USER)
    with store.timed("map freeze"):
        versions.freeze(store, gem, "v1", USER)
    with store.timed("map upgrade"):
        upgrade.upgrade(store, gem, upgrade.MapUpgrade("gem2022", source="cm2022"), USER)
    onward = store.path.with_name("onward.csv")
    codes = [code.value for code in code_sets.each_code(store, gem.target) if code.billable]
    onward.write_text("source,target\n" + "".join(f"{code},{code}\n" for code in codes))
    import_map(store, MapImport("onward", onward, "cm9", "cm9"), USER)
    with store.timed("map compose"):
        compose(store, "chain", [gem, maps.named(store, "onward")], Role.WORKING, USER)
    return gem


def propose_like(store, gem):
    """A map with the GEM's entries as proposals, each with ten candidates."""
    map_ = maps.add(store, "proposed", gem.source, gem.target, Role.WORKING)
    settings = MapRun(map_.name, gem.source.name, gem.target.name).dumps()
    candidates = (Candidate("799.9", 0.01, ("similar title", "same chapter")),) * 10
    proposals = {
        row.source.value: Proposal(candidates, row.entry, 0.99, "ranked", calibrated=True)
        for row in maps.each_row(store, gem)
    }
    maps.save_proposals(store, map_, maps.add_run(store, map_, settings, "", USER), proposals)
    return map_


def time_proposed_map(store, map_):
    desk = Desk(store, map_, USER)
    with store.timed("bulk accept: draw"):
        batch = bulk_accept.draw(desk, 0.95, 1).batch
    [row] = (maps.row(store, map_, source) for source in batches.sample(store, batch))
    decision = states.change(row, states.decided(row, row.entry, USER))
    log.record(store, map_.scope, USER, "accept", [decision])
    with store.timed("bulk accept: finish"):
        bulk_accept.finish(desk)
    with store.timed("map freeze, with proposals"):
        versions.freeze(store, map_, "v1", USER)
    with store.timed("map upgrade, with proposals"):
        upgrade.upgrade(store, map_, upgrade.MapUpgrade("proposed2022", source="cm2022"), USER)
    with store.timed("bulk accept: take back"):
        bulk_accept.take_back(desk, batch.id)


def main(data):
    print("| action | lock, s | lock, CPU s | whole action, CPU s |\n| --- | --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as folder,
        TimedStore(Path(folder, "lock.db"), create=True) as store,
    ):
        for name, (system, file) in CODE_SETS.items():
            content = read_code_set([data / file], system).classification
            with store.timed(f"storing the code set {name}"):
                code_sets.add_set(store, name, content)
        time_proposed_map(store, propose_like(store, time_decided_map(store, data)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
