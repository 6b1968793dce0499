"""CodiEsp's diagnoses: learned from train, reported on dev, at the default settings.

python -m tests.benchmarks.codiesp DATA [FOLDER TO KEEP THE DATABASE IN]
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from icdesk.db.charts import annotation_sets
from icdesk.db.charts.annotations import CodeStatus
from icdesk.db.codesets import code_sets
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate.code_scores import MatchCounts, contains_gold_span
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.runtime.progress import silent
from tests.benchmarks import sets

RUNS = [("es", "learned"), ("en", "plain"), ("en", "learned")]


def load(store, data):
    """The corpora train-es, dev-es, train-en and dev-en, each with the set gold."""
    code_sets.add_set(store, "cm10", sets.code_set(data, "cm10"))
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(data / "codiesp/codiesp-train-dev.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        for split in ("train", "dev"):
            for language, texts, labels in [
                ("es", "text_files", "X"),
                ("en", "text_files_en", "D"),
            ]:
                corpus, files = f"{split}-{language}", Path(folder, split)
                import_notes(store, corpus, [files / texts], language=language)
                import_evidence(store, corpus, files / f"{split}{labels}.tsv", "gold", ["cm10"])


def diagnoses(store, label):
    by_note = annotation_sets.by_note(store, annotation_sets.by_label(store, label))
    return {
        (note_id, code.code): code
        for note_id, codes in by_note.items()
        for code in codes
        if code.system == "icd10cm"
    }


def code_agreement(predicted, gold):
    return MatchCounts.of(len(predicted.keys() & gold.keys()), len(predicted), len(gold))


def evidence_agreement(predicted, gold):
    in_both = predicted.keys() & gold.keys()
    right = sum(contains_gold_span(predicted[pair], gold[pair]) for pair in in_both)
    return MatchCounts.of(right, len(predicted), len(gold))


def main(data, folder):
    with Store(folder / "codiesp.db", create=True) as store:
        if not code_sets.find_set(store, "cm10"):
            load(store, data)
        for language, name in RUNS:
            teacher = f"train-{language}:gold" if name == "learned" else None
            Suggest(f"dev-{language}", "cm10", name, teacher).execute(store, "benchmark", silent)
            gold, found = (
                diagnoses(store, f"dev-{language}:{annotation_set}")
                for annotation_set in ("gold", name)
            )
            suggested = {pair: a for pair, a in found.items() if a.status is CodeStatus.SUGGESTED}
            for label, predicted in [("with withheld", found), ("suggested alone", suggested)]:
                code = code_agreement(predicted, gold)
                scores = f"code F1 {code.f1:.3f} (P {code.precision:.3f}, R {code.recall:.3f})"
                if language == "es":
                    scores += f", evidence F1 {evidence_agreement(predicted, gold).f1:.3f}"
                print(f"{language} {name}, {label}: {scores}, of {code.gold}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
