"""Finding a model's files, without touching the network once they are here."""

import os
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.engine.runtime.progress import Progress, silent
from icdesk.engine.runtime.settings import models_folder

FAST_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PAPER_ENCODER = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_ENCODERS = {FAST_ENCODER: 90, PAPER_ENCODER: 440, MULTILINGUAL_ENCODER: 470}
"""Those that icdesk may choose by itself, each with the megabytes of its weights."""

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]

# The libraries' own bars and notices would break into ours.
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
# Threads that spin while they wait slow a shared server down many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def local_folder(name: str) -> Path | None:
    """A folder as it is, else a carried-over copy, else a whole one in Hugging Face's cache."""
    repository = full_name(name)
    for folder in (Path(name).expanduser(), models_folder() / repository):
        if folder.is_dir():
            return folder
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json") if is_repository(name) else None
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent
    return None


def model_folder(name: str, progress: Progress = silent) -> Path:
    """Where the model's files are. If they must be downloaded first, `progress` is told."""
    if present := local_folder(name):
        return present
    from huggingface_hub import snapshot_download

    repository = full_name(name)
    size = f" ({DEFAULT_ENCODERS[repository]} MB)" if repository in DEFAULT_ENCODERS else ""
    progress(f"downloading {repository.rpartition('/')[2]}{size}", 0, 0)
    try:
        for weights in _WEIGHTS:
            files = ["*.json", "*.txt", "*.model", weights]
            folder = Path(
                snapshot_download(repository, allow_patterns=files, ignore_patterns=_OTHER_RUNTIMES)
            )
            if _is_whole(folder):
                break
    except Exception as error:  # The hub's errors share no base class.
        raise IcdeskError(
            f"Cannot fetch the model {name!r} ({type(error).__name__}). "
            "Check its name and the network. For a host without one, see `icdesk fetch --help`."
        ) from error
    return folder


def full_name(name: str) -> str:
    return name if "/" in name else f"sentence-transformers/{name}"


def is_repository(name: str) -> bool:
    return name.count("/") <= 1 and name[:1].isalnum()


def _is_whole(folder: Path) -> bool:
    """False after a download that was cut short."""
    has_tokenizer = any(folder.glob("tokenizer*")) or any(folder.glob("vocab*"))
    return has_tokenizer and any(any(folder.glob(weights)) for weights in _WEIGHTS)
