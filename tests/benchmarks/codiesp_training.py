"""Small models on CodiEsp's 20 commonest diagnoses, beside the matcher, on one thread.

python -m tests.benchmarks.codiesp_training DATA [FOLDER TO KEEP THE DATABASE IN]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import torch

from icdesk.db.charts.annotations import CodeStatus
from icdesk.db.codesets import code_sets
from icdesk.db.store import Store
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.charts.train.examples import training_data
from icdesk.engine.charts.train.run import Train
from icdesk.engine.runtime.progress import silent
from tests.benchmarks.codiesp import code_agreement, diagnoses, evidence_agreement, load

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
SETTINGS = {"top_codes": 20, "learning_rate": 1.5e-4, "batch_size": 1, "chunk_size": 32}
STRATEGIES = ("plain", "supervised", "igr")


def training(strategy):
    return Train("train-es", "gold", "cm10", strategy, ENCODER, strategy, **SETTINGS)


def report(store, name, codes, *, withheld=False):
    gold, found = (
        {
            pair: a
            for pair, a in diagnoses(store, f"dev-es:{annotation_set}").items()
            if a.code in codes and (withheld or a.status is not CodeStatus.WITHHELD)
        }
        for annotation_set in ("gold", name)
    )
    code, evidence = code_agreement(found, gold), evidence_agreement(found, gold)
    scores = f"code F1 {code.f1:.3f} (P {code.precision:.3f}, R {code.recall:.3f})"
    counts = f"{code.predicted - code.right} false positives, of {code.gold}"
    if withheld:
        name += ", with withheld"
    print(f"{name}: {scores}, evidence F1 {evidence.f1:.3f}, {counts}", flush=True)


def main(data, folder):
    torch.set_num_threads(1)
    with Store(folder / "codiesp.db", create=True) as store:
        if not code_sets.find_set(store, "cm10"):
            load(store, data)
        codes = training_data(store, training("plain")).codes
        for name in STRATEGIES:
            began = time.process_time()
            print(training(name).execute(store, "benchmark", silent))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{time.process_time() - began:.0f} CPU seconds, peak so far {peak:.2f} GB")
            alone = Suggest("dev-es", "cm10", f"model-{name}", model=name, model_only=True)
            alone.execute(store, "benchmark", silent)
            report(store, alone.set_name, codes)
        Suggest("dev-es", "cm10", "learned", "train-es:gold").execute(store, "benchmark", silent)
        report(store, "learned", codes)
        report(store, "learned", codes, withheld=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
