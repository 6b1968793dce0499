"""Running a model once for `doctor`, in a child process, since native code can crash."""

import os
import subprocess
import sys

from icdesk.db.errors import IcdeskError, explain

_LIMIT_SECONDS = 300
_ROWS = 64
_ALIKE_AND_UNLIKE = ["kidney failure", "renal insufficiency", "fracture of the wrist"]

RANKER = "ranker"
WORD_MODEL = "word model"


def failures(names: list[str]) -> dict[str, str]:
    """Why each of these encoders, RANKER or WORD_MODEL did not run.

    They share one process, as they do in a mapping run, where their OpenMP libraries can clash.
    """
    command = [sys.executable, "-P", "-m", __name__, *names]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    try:
        child = subprocess.run(
            command, env=offline, capture_output=True, text=True, timeout=_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return dict.fromkeys(names, f"The trial did not end within {_LIMIT_SECONDS} seconds.")
    told = dict(line.split("\t", 1) for line in child.stdout.splitlines() if "\t" in line)
    crash = (
        f"The trial crashed with status {child.returncode}. "
        "Check the free memory, and install torch and lightgbm again."
    )
    return {name: failure for name in names if (failure := told.get(name, crash))}


def _run_ranker() -> None:
    import numpy as np

    from icdesk.engine.crosswalks.propose.ranked.model import Ranker, predict

    trees = Ranker().stages(is_list=False).first
    features = np.random.default_rng(0).random((_ROWS, trees.num_feature()), np.float32)
    if not predict(trees, features).std() > 0:
        raise IcdeskError("The ranker gives every candidate one score. Install icdesk again.")


def _run_word_model() -> None:
    from icdesk.engine.text.word_vectors import shipped

    try:
        first, alike, unlike = shipped().encode(_ALIKE_AND_UNLIKE)
    except Exception as error:  # numpy and zipfile each fail in their own way.
        raise IcdeskError(
            f"The word model does not load ({type(error).__name__}). Install icdesk again."
        ) from error
    if not first @ alike > first @ unlike:
        raise IcdeskError("The word model runs, but its vectors are wrong. Install icdesk again.")


def _run_encoder(name: str) -> None:
    from icdesk.engine.models.encoders.encoder import Encoder

    first, alike, unlike = Encoder(name).encode_private(_ALIKE_AND_UNLIKE)
    if not first @ alike > first @ unlike:
        raise IcdeskError(f"{name} runs, but its vectors are wrong. Delete it, to fetch it again.")


def _main(names: list[str]) -> None:
    for name in names:
        failure = ""
        try:
            if name == RANKER:
                _run_ranker()
            elif name == WORD_MODEL:
                _run_word_model()
            else:
                _run_encoder(name)
        except ImportError as error:
            failure = f"{error}. Install icdesk again."
        except Exception as error:
            failure = explain(error)
        sys.stdout.write(f"{name}\t{' '.join(failure.split())}\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _main(sys.argv[1:])
