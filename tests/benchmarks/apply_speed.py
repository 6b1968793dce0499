"""`map apply` with the forward GEM, against a plain csv loop with a dict.

python -m tests.benchmarks.apply_speed DATA
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from icdesk.engine.crosswalks.formats.reading import read_map
from tests.benchmarks import sets
from tests.benchmarks.processes import ICDESK


def plain_loop(source, output, targets):
    with source.open(newline="") as file, output.open("w", newline="") as out:
        writer = csv.writer(out)
        for row in csv.reader(file):
            writer.writerow([*row, targets.get(row[2], "")])


def main(data):
    gem = data / sets.REFERENCES["cm9", "cm10"]
    entries = read_map(gem, sets.code_set(data, "icd9cm"), sets.code_set(data, "cm10")).entries
    targets = {source: str(entry) for source, entry in entries.items()}
    with tempfile.TemporaryDirectory() as name:
        folder, codes = Path(name), list(targets)
        icdesk = [ICDESK, "--db", folder / "x.db"]
        order_file = data / "icd10cm/cms_2018_dx.zip"
        subprocess.run(
            [*icdesk, "codes", "import", "cm10", order_file, "--system", "icd10cm"], check=True
        )
        subprocess.run(
            [*icdesk, "map", "import", "gem", gem, "--source", "icd9cm", "--target", "cm10"],
            check=True,
        )
        for count in (100_000, 1_000_000):
            with (folder / "in.csv").open("w") as file:
                file.write("visit,date,code,ward,age\n")
                file.writelines(
                    f"{n},2024-01-01,{random.choice(codes)},ward {n % 40},{n % 90}\n"
                    for n in range(count)
                )
            began = time.process_time()
            plain_loop(folder / "in.csv", folder / "plain.csv", targets)
            plain = time.process_time() - began
            command = [*icdesk, "map", "apply", "gem", folder / "in.csv", "-o", folder / "out.csv"]
            child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            peak = 0
            while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
                peak = max(peak, psutil.Process(child.pid).memory_info().rss)
                time.sleep(0.05)
            assert ended[1] == 0
            seconds = ended[2].ru_utime + ended[2].ru_stime
            print(
                f"{count} rows: {seconds:.2f} CPU s, "
                f"{seconds / plain:.2f} times plain, {peak / 2**20:.0f} MB"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
