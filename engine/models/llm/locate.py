"""What `--llm` names: a file, a file on Hugging Face, or a server."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from icdesk.db.errors import IcdeskError, unknown_name
from icdesk.engine.files.databases import refuse_database
from icdesk.engine.models.encoders import hub  # noqa: F401  Importing it quietens huggingface_hub.
from icdesk.engine.runtime.progress import Progress, silent
from icdesk.engine.runtime.settings import models_folder

ALIASES = {
    "qwen3-8b": "Qwen/Qwen3-8B-GGUF/Qwen3-8B-Q4_K_M.gguf",
    "llama-3.1-8b": (
        "bartowski/Meta-Llama-3.1-8B-Instruct-GGUF/Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf"
    ),
    "mistral-7b": "bartowski/Mistral-7B-Instruct-v0.3-GGUF/Mistral-7B-Instruct-v0.3-Q4_K_M.gguf",
    "phi-4-mini": "unsloth/Phi-4-mini-instruct-GGUF/Phi-4-mini-instruct-Q4_K_M.gguf",
}
DEFAULT_LLM = "qwen3-8b"
KEY_VARIABLE = "ICDESK_LLM_API_KEY"

_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.-]*/)*\w[^/]*\.gguf)")
_FORMS = "Give --llm a GGUF file, owner/repository/file.gguf, or an http(s) URL."


def is_server(model: str) -> bool:
    return model.lower().startswith(("http://", "https://"))


def needs_download(model: str) -> bool:
    place = hub_place(model)
    return place is not None and _downloaded(*place) is None


def settled(model: str) -> str:
    """The name as it may be stored, and handed to a process in another folder."""
    if is_server(model):
        _check_url(model)
    return model if is_server(model) or hub_place(model) else str(model_path(model))


def hub_place(model: str) -> tuple[str, str] | None:
    """The repository and the file in it, for a model on Hugging Face."""
    if is_server(model) or Path(model).is_file():
        return None
    if alias := ALIASES.get(model.lower()):
        model = alias
    elif Path(model).parent.is_dir():
        return None
    match = _HUB_FILE.fullmatch(model)
    return (match[1], match[2]) if match else None


def model_path(model: str) -> Path:
    """The file, which must be on this machine already."""
    if place := hub_place(model):
        if path := _downloaded(*place):
            return path
        raise IcdeskError(
            f"The model {model} has not been downloaded. "
            f"Fetch it with `icdesk doctor --llm {model} --download`."
        )
    path = Path(model).expanduser().absolute()
    if path.is_file():
        refuse_database(path)
        return path
    if "@" in model and ":" in model:
        raise IcdeskError(f"--llm looks like an address without http:// or https://. {_FORMS}")
    if "/" in model or model.lower().endswith(".gguf") or path.is_dir():
        raise IcdeskError(f"There is no model file at {path}. {_FORMS}")
    raise unknown_name("model", model, ALIASES, _FORMS)


def download(model: str, progress: Progress = silent) -> None:
    """Fetch a model from Hugging Face, unless it is here."""
    place = hub_place(model)
    if place is None or _downloaded(*place):
        return
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(*place, tqdm_class=_bar(progress, f"downloading {place[1]}"))
    except IcdeskError:
        raise
    except Exception as error:  # The hub's errors share no base class.
        raise IcdeskError(
            f"Cannot fetch {place[1]} from {place[0]} ({type(error).__name__}). Check the name, "
            "the network, the free space and HF_TOKEN, or give --llm the path of a copy."
        ) from error


def _downloaded(repository: str, file: str) -> Path | None:
    carried_over = models_folder() / repository / file
    if carried_over.is_file():
        return carried_over
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, file)
    return Path(found) if isinstance(found, str) else None


def _bar(progress: Progress, stage: str) -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(stage, int(self.n), int(self.total or 0))

    return Bar


def _check_url(url: str) -> None:
    """Its messages never quote the URL, which may hold a key."""
    try:
        parts = urlsplit(url)
        if "@" in url.partition("#")[0] or "?" in url:
            raise IcdeskError(
                "The --llm URL holds credentials or a query, and a run's settings are stored. "
                f"Take them out, and put the key in {KEY_VARIABLE}."
            )
        is_whole = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise IcdeskError("The --llm URL has no valid host and port. Write http://HOST:PORT.")
