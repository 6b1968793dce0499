"""How long a new user waits, beside an earlier commit: the demo's first row, and a first list.

python -m tests.benchmarks.first_row DATA EARLIER

EARLIER is a checkout that can be imported with PYTHONPATH=EARLIER/.mypy. Every trial has an empty
database and an empty ICDESK_CACHE, and finds the encoder downloaded. The checkouts take turns.
"""

import argparse
import csv
import os
import random
import select
import subprocess
import tempfile
import termios
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from icdesk.engine.models.encoders.hub import FAST_ENCODER, model_folder
from icdesk.engine.runtime.settings import models_folder
from tests.benchmarks.processes import ICDESK

LIST_ROWS = 500
SECONDS_BETWEEN_LOOKS = 0.1


class Trial:
    """One checkout's commands in a fresh folder, with the peak memory of all their processes."""

    def __init__(self, checkout, folder):
        self.folder = folder
        self.peak_bytes = 0
        self._processes = set()
        self._environment = os.environ | {
            "PYTHONPATH": str(checkout / ".mypy"),
            "ICDESK_DB": str(folder / "trial.db"),
            "ICDESK_CACHE": str(folder / "cache"),
            "ICDESK_MODELS": str(models_folder()),
        }

    def start(self, *arguments, **streams):
        command = [ICDESK, *arguments]
        return psutil.Popen(command, cwd=self.folder, env=self._environment, **streams)

    def run(self, *arguments):
        process = self.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            self.look_at(process)
            time.sleep(SECONDS_BETWEEN_LOOKS)
        assert process.returncode == 0, arguments

    def look_at(self, process):
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            self._processes.update(family)
            self.peak_bytes = max(self.peak_bytes, sum(each.memory_info().rss for each in family))

    def end(self):
        """A background job outlives its command, and would slow the next trial."""
        for process in self._processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(self._processes, timeout=5)


def demo_seconds(trial, _terms):
    """Until the review screen shows an entry to accept."""
    terminal, other_end = os.openpty()
    termios.tcsetwinsize(other_end, (24, 80))
    began = time.perf_counter()
    process = trial.start("demo", **dict.fromkeys(["stdin", "stdout", "stderr"], other_end))
    seen = b""
    while b"enter ->" not in seen:
        assert process.poll() is None, seen[-500:].decode(errors="replace")
        if select.select([terminal], [], [], SECONDS_BETWEEN_LOOKS)[0]:
            seen += os.read(terminal, 65536)
        trial.look_at(process)
    seconds = time.perf_counter() - began
    trial.end()
    os.close(terminal)
    os.close(other_end)
    return seconds


def list_seconds(trial, terms):
    """Importing the list, and proposing all its rows."""
    with (trial.folder / "list.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((f"T{number:04}", term) for number, term in enumerate(terms))
        csv.writer(file).writerows([("code", "title"), *rows])
    began = time.perf_counter()
    trial.run("codes", "import", "clinic", "list.csv", "--system", "other")
    trial.run("map", "run", "clinic-map", "--source", "clinic", "--target", "icd10cm")
    return time.perf_counter() - began


MEASURES = {"demo": demo_seconds, "list": list_seconds}


def sampled_terms(data):
    with (data / "term-lists/ciel-en-icd10.csv").open(encoding="utf-8", newline="") as file:
        titles = {row["source_code"]: row["source_title"] for row in csv.DictReader(file)}
    return random.Random(0).sample(list(titles.values()), LIST_ROWS)


def measured(measure, checkout, terms):
    """Seconds and peak gigabytes."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(checkout, Path(folder))
        try:
            return measure(trial, terms), trial.peak_bytes / 2**30
        finally:
            trial.end()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("--rounds", type=int, default=1, help="Medians are given of several.")
    parser.add_argument("--only", choices=MEASURES)
    options = parser.parse_args()
    checkouts = {"earlier": options.earlier.resolve(), "this": Path(__file__).resolve().parents[2]}
    for checkout in checkouts.values():
        # Without it the installed icdesk would run instead, and be compared with itself.
        if not (checkout / ".mypy/icdesk/engine").is_dir():
            parser.error(f"{checkout} has no .mypy/icdesk to import from")
    model_folder(FAST_ENCODER)
    terms = sampled_terms(options.data)
    for name in [options.only] if options.only else MEASURES:
        times = {label: [] for label in checkouts}
        for _ in range(options.rounds):
            for label, checkout in checkouts.items():
                seconds, gigabytes = measured(MEASURES[name], checkout, terms)
                times[label].append(seconds)
                print(f"{name}, {label}: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)
        share = median(times["this"]) / median(times["earlier"])
        print(f"{name}: {share:.2f} of the earlier time", flush=True)


if __name__ == "__main__":
    main()
