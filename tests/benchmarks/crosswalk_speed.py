"""A cold run of all ICD-9-CM to all ICD-10-CM, against what a user would write.

python -m tests.benchmarks.crosswalk_speed DATA
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Kind
from icdesk.db.store import Store
from icdesk.engine.models.encoders.hub import PAPER_ENCODER, model_folder
from tests.benchmarks import sets

BASELINE_SAMPLE = 0.05


def timed_run(folder, source, cache):
    """Seconds and peak gigabytes."""
    command = [Path(sys.executable).with_name("icdesk"), "--db", folder / "bench.db", "map", "run"]
    command += [f"{source}-{time.time()}", "--source", source, "--target", "cm10"]
    began = time.perf_counter()
    child = subprocess.Popen(command, env=os.environ | {"ICDESK_CACHE": str(cache)})
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 2**20


def baseline_seconds(contents):
    from sentence_transformers import SentenceTransformer

    titles = [code.title for content in contents for code in content.codes if code.billable]
    sample = random.Random(0).sample(titles, round(len(titles) * BASELINE_SAMPLE))
    model = SentenceTransformer(str(model_folder(PAPER_ENCODER)))
    began = time.perf_counter()
    model.encode(sample)
    return (time.perf_counter() - began) / BASELINE_SAMPLE


def main(data):
    old, new = sets.code_set(data, "cm9"), sets.code_set(data, "cm10")
    categories = sorted({code.value[:3] for code in old.codes if code.kind is Kind.CODE})
    chosen = set(categories[::10])
    tenth = sets.keeping(old, lambda code: code.kind is not Kind.CODE or code.value[:3] in chosen)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Store(folder / "bench.db", create=True) as store:
            added = [
                code_sets.add_set(store, *pair)
                for pair in [("cm9", old), ("tenth", tenth), ("cm10", new)]
            ]
        cold, gigabytes = timed_run(folder, "cm9", folder / "cache")
        baseline = baseline_seconds([old, new])
        print(
            f"cold: {cold:.0f} s, {gigabytes:.2f} GB; "
            f"baseline {baseline:.0f} s; {baseline / cold:.1f} times",
            flush=True,
        )
        # Warm, which is the harder test: the fixed cost of encoding the targets is left out.
        for code_set in added[:2]:
            seconds, _ = timed_run(folder, code_set.name, folder / "cache")
            print(f"warm, {code_set.billable} sources: {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
