"""How well pick lists are mapped to the built-in ICD-10-CM, with default options.

    python -m tests.benchmarks.pick_list DATA

In `expected`, ";" separates acceptable entries, "and" joins required codes, and "no map" is an
entry without a target. pick_list.csv is synthetic and model-labelled. The rules were tuned on its
odd rows and on the data folder's list, and not on its even rows.
"""

import argparse
import csv
from pathlib import Path

from icdesk.db.codesets.codes import ENGLISH, Classification, Code, System
from icdesk.db.crosswalks.entries import Entry
from icdesk.engine.crosswalks.propose.lists.proposer import for_list
from icdesk.engine.crosswalks.propose.options import Granularity
from icdesk.engine.crosswalks.propose.problem import Problem, Side
from icdesk.engine.crosswalks.propose.ranked.model import Ranker
from icdesk.engine.crosswalks.propose.ranked.proposer import RankedProposer
from icdesk.engine.models.encoders.encoder import Encoder
from icdesk.engine.models.encoders.hub import FAST_ENCODER
from icdesk.engine.runtime.progress import silent
from tests.benchmarks import sets

SURE_FROM = 0.9


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pick_lists(data):
    synthetic = read_rows(Path(__file__).with_suffix(".csv"))
    return {
        "everyday": read_rows(data / "everyday/pick-list.csv"),
        "synthetic, odd rows": synthetic[::2],
        "synthetic, even rows": synthetic[1::2],
    }


def propose(ranker, rows, target):
    codes = tuple(Code(row["code"], row["title"], usage=int(row["count"])) for row in rows)
    source = Classification(System.OTHER, "", codes, language=ENGLISH)
    problem = Problem(Side(source), Side(target, None, Granularity.BILLABLE))
    batches = for_list(ranker, problem).propose(problem, {code.value for code in codes}, silent)
    return {code: proposal for batch in batches for code, proposal in batch.items()}


def is_exact(proposal, expected):
    acceptable = [
        Entry() if text == "no map" else Entry.all_of([code] for code in text.split(" and "))
        for text in expected.split(";")
    ]
    return any(proposal.entry.meaning == entry.meaning for entry in acceptable)


def figures(rows, proposals):
    exact = [row for row in rows if is_exact(proposals[row["code"]], row["expected"])]
    sure = [row for row in rows if proposals[row["code"]].confidence >= SURE_FROM]
    sure_and_exact = sum(row in exact for row in sure)
    return f"{len(rows)} | {len(exact) / len(rows):.3f} | {len(sure)} | {sure_and_exact}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    ranker = RankedProposer(Encoder(FAST_ENCODER), Ranker())
    target = sets.code_set(data, "icd10cm")
    print("| list | n | exact | sure rows | sure and exact |")
    for name, rows in pick_lists(data).items():
        print(f"| {name} | {figures(rows, propose(ranker, rows, target))} |", flush=True)


if __name__ == "__main__":
    main()
