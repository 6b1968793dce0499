"""How often a search of the built-in ICD-10-CM puts the right code first.

python -m tests.benchmarks.search_accuracy DATA

The queries in search_queries.tsv are synthetic and model-labelled. The odd rows chose the weights,
and the even rows are held out. A result is right if its code begins with an expected one.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path
from statistics import mean, quantiles

from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.search.searcher import Searcher

OWN_QUERIES = Path(__file__).with_name("search_queries.tsv")
RESULTS = 60


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [(row["query"], tuple(row["expected"].split(";"))) for row in rows]


def measure(store, searcher, queries, show_misses):
    firsts, fives, milliseconds = [], [], []
    for query, expected in queries:
        for end in range(1, len(query) + 1):
            began = time.process_time()
            found = searcher.search(store, query[:end], RESULTS)
            milliseconds.append(1000 * (time.process_time() - began))
        are_right = [match.code.value.startswith(expected) for match in found[:5]]
        firsts.append(any(are_right[:1]))
        fives.append(any(are_right))
        if show_misses and not firsts[-1]:
            print(f"{query}: expected {' or '.join(expected)}")
            for match in found[:3]:
                print("   ", match.code.value, match.code.title, *match.reasons, sep="  ")
    slow = quantiles(milliseconds, n=20)[-1]
    return f"{len(queries)} | {mean(firsts):.2f} | {mean(fives):.2f} | {slow:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds everyday/search-queries.tsv")
    parser.add_argument("--db", type=Path, help="a database to reuse, which must hold no decisions")
    parser.add_argument("--misses", action="store_true", help="show those of the tuning half")
    given = parser.parse_args()
    own = read(OWN_QUERIES)
    lists = {
        "tuning": own[::2],
        "held out": own[1::2],
        "everyday": read(given.data / "everyday" / "search-queries.tsv"),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(given.db or Path(folder, "search.db"), create=True) as store,
    ):
        searcher = Searcher(store, catalog.code_set(store, "icd10cm"))
        rows = {
            name: measure(store, searcher, queries, given.misses and name == "tuning")
            for name, queries in lists.items()
        }
    print("| list | queries | right code first | in the first five | CPU for a key, p95 ms |")
    print("| --- | --- | --- | --- | --- |")
    for name, row in rows.items():
        print(f"| {name} | {row} |")


if __name__ == "__main__":
    main()
