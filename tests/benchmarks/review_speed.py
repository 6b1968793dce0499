"""How quick and light reviewing is, on a real pseudo-terminal.

Run `python -m tests.benchmarks.review_speed`. The code sets are real, the proposals synthetic.
With --during-run, keys are timed while a real `map run` writes to the same database.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Role
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.search.cache import index_of
from tests.benchmarks.processes import ICDESK, Terminal
from tests.samples import proposal

SIZES = (500, 72_000)
DECISIONS = 100
SEARCHES = (
    "fracture of left femur",
    "other specified",
    "crohn small",
    "s72.0",
    "diabetes type 2",
    "pnuemonia",
    "htn ckd 4",
    "k80 obstruction",
)
# How long a person takes from `/` to the first letter.
FIRST_LETTER_AFTER_S = 0.3
# In the export form: change two choices, and type on at the file's name.
FORM_KEYS = " \t \t\t.copy"


def build(path, size):
    """ICD-10-CM to itself, so that both the rows and the searched set are as large as any."""
    chance = random.Random(0)
    with Store(path, create=True) as store:
        code_set = catalog.code_set(store, "icd10cm")
        # A set's first search on a machine builds its index, which is not a key's work.
        index_of(store, code_set)
        codes = [code.value for code in code_sets.each_code(store, code_set) if code.billable]
        map_ = maps.add(store, "speed", code_set, code_set, Role.WORKING)
        proposals = {
            codes[at]: proposal(round(chance.uniform(0.1, 1), 4), codes[at : at + 10])
            for at in chance.sample(range(len(codes) - 10), size)
        }
        maps.save_proposals(store, map_, maps.add_run(store, map_, "{}", "", "bench"), proposals)


def p95(values):
    return quantiles(values, n=20)[-1]


def measure(path, columns, lines):
    starts = []
    for _ in range(5):
        terminal = Terminal(path, columns, lines)
        starts.append(terminal.first_screen_s)
        terminal.close()
    terminal = Terminal(path, columns, lines)
    times, sizes = zip(*(terminal.press("\r") for _ in range(DECISIONS)), strict=True)
    searches = []
    for words in SEARCHES:
        terminal.press("/")
        terminal.listen(FIRST_LETTER_AFTER_S)
        searches += [terminal.press(letter)[0] for letter in words]
        terminal.press("\x1b")
    form_opening = terminal.press("e")[1]
    form_keys = [terminal.press(key)[1] for key in FORM_KEYS]
    terminal.press("\x1b")
    idle = terminal.listen(3)[1]
    memory = terminal.process.memory_info().rss
    terminal.close()
    with Store(path) as store:
        assert maps.tally(store, maps.named(store, "speed")).decided == DECISIONS
    return {
        "first screen, median s": f"{median(starts):.2f}",
        "accept to repaint, p95 ms": f"{p95(times):.0f}",
        "search key to repaint, p95 ms": f"{p95(searches):.0f}",
        "first search key to repaint, ms": f"{searches[0]:.0f}",
        "bytes for a row, most": f"{max(sizes):,}",
        "bytes to open a form": f"{form_opening:,}",
        "bytes for a key in a form, median": f"{median(form_keys):,.0f}",
        "bytes for a key in a form, most": f"{max(form_keys):,}",
        "bytes when idle for 3 s": f"{idle:,}",
        "memory, MB": f"{memory / 1e6:.0f}",
    }


def measure_during_run(path, columns, lines, options):
    """From the run's first stored proposals to its end."""
    command = [ICDESK, "map", "run", "busy", "--source", "icd9cm", "--target", "icd10cm", *options]
    terminal = Terminal(path, columns, lines)
    with Store(path) as store, subprocess.Popen([*command, "--db", path]) as run:
        try:
            while not (busy := maps.find(store, "busy")):
                assert run.poll() is None, "the run ended without a proposal"
                time.sleep(0.1)
            times, first_rows = [], maps.tally(store, busy).total
            while run.poll() is None:
                times.append(terminal.press("\r")[0])
        finally:
            terminal.close()
            run.kill()
        written = maps.tally(store, busy).total - first_rows
        assert run.wait() == 0, "the run failed"
        assert written, "the run wrote nothing while keys were timed: give it more rows"
        assert maps.tally(store, maps.named(store, "speed")).decided == len(times)
    return {
        "rows that the run wrote meanwhile": f"{written:,}",
        "decisions": f"{len(times):,}",
        "accept to repaint, median ms": f"{median(times):.0f}",
        "accept to repaint, p95 ms": f"{p95(times):.0f}",
        "accept to repaint, longest ms": f"{max(times):.0f}",
    }


def seconds(*command):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def time_help():
    pairs = [
        (seconds(ICDESK, "--help"), seconds(sys.executable, "-c", "import typer"))
        for _ in range(15)
    ]
    ours, typer = map(median, zip(*pairs, strict=True))
    print(f"--help {ours:.3f} s, import typer {typer:.3f} s, ratio {ours / typer:.2f}\n")


def print_results(corner, headings, results):
    print(f"| {corner} |", *(f"{heading} |" for heading in headings))
    print("| --- |", *("--- |" for _ in results))
    for name in results[0]:
        print(f"| {name} |", *(f"{result[name]} |" for result in results))
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="80x24", help="of the terminal")
    parser.add_argument(
        "--during-run", nargs=argparse.REMAINDER, help="what follows goes to `map run`"
    )
    given = parser.parse_args()
    columns, lines = map(int, given.size.split("x"))
    if given.during_run is None:
        time_help()
        sizes, timed = SIZES, measure
    else:
        sizes, timed = SIZES[-1:], partial(measure_during_run, options=given.during_run)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            path = Path(folder, f"{size}.db")
            build(path, size)
            results.append(timed(path, columns, lines))
    print_results(f"{columns}x{lines}", [f"{size:,} rows" for size in sizes], results)


if __name__ == "__main__":
    main()
