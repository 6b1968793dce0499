"""Notes of 2,000 words a second, made by joining CodiEsp's English training notes.

python -m tests.benchmarks.suggest_speed DATA
"""

import resource
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from icdesk.db.charts import notes
from icdesk.db.charts.annotations import Note
from icdesk.db.codesets import code_sets
from icdesk.db.store import Store
from icdesk.engine.charts.suggest.run import Suggest
from tests.benchmarks import sets

WORDS = 2000


def long_notes(data):
    with tarfile.open(data / "codiesp/codiesp-train-dev.tar.gz") as archive:
        members = [m for m in archive if "train/text_files_en/" in m.name and m.isfile()]
        words = " ".join(archive.extractfile(m).read().decode() for m in members).split(" ")
    return [" ".join(words[i : i + WORDS]) for i in range(0, len(words) - WORDS, WORDS)]


def measure(store, texts, count, paraphrases):
    corpus = notes.ensure_corpus(store, f"{count}-{paraphrases}")
    for n in range(count):
        notes.add(store, corpus, Note(0, str(n), str(n), "", "en", texts[n % len(texts)]))
    ticks = []

    def progress(stage, done, total):
        if stage == "suggesting":
            ticks.append((done, time.perf_counter()))

    began = time.perf_counter()
    Suggest(corpus.name, "cm10", paraphrases=paraphrases).execute(store, "benchmark", progress)
    rate = (ticks[-1][0] - ticks[0][0]) / (ticks[-1][1] - ticks[0][1])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    kind = "in full" if paraphrases else "matching alone"
    print(
        f"{count} notes, {kind}: {ticks[-1][1] - began:.0f} s in all; "
        f"{rate:.1f} a second once started; {peak:.2f} GB",
        flush=True,
    )


def main(data):
    texts = long_notes(data)
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "x.db"), create=True) as store:
        code_sets.add_set(store, "cm10", sets.code_set(data, "cm10"))
        for count, paraphrases in [(30, False), (300, False), (30, True)]:
            measure(store, texts, count, paraphrases)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
