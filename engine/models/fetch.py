"""Copying models into a folder, for a host that has no network."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.drafts import drafting
from icdesk.engine.models.encoders.hub import full_name, is_repository, model_folder
from icdesk.engine.models.llm import locate


def fetch(folder: Path, encoders: Iterable[str], llms: Iterable[str]) -> Iterator[str]:
    """Each model arrives whole or not at all, where ICDESK_MODELS makes icdesk look for it."""
    wanted = {_encoder_place(name): name for name in encoders}
    files = {_llm_place(name): name for name in llms}
    for place, name in (wanted | files).items():
        destination = folder.expanduser() / place
        if destination.exists():
            yield f"{place} is there already."
            continue
        yield f"Fetching {place}."
        if place in files:
            locate.download(name)
        origin = locate.model_path(name) if place in files else model_folder(name)
        destination.parent.mkdir(parents=True, exist_ok=True)
        with drafting(destination) as draft:
            copy = shutil.copytree if origin.is_dir() else shutil.copyfile
            copy(origin, draft)


def _encoder_place(name: str) -> str:
    if Path(name).is_dir() or not is_repository(name):
        raise IcdeskError(f"{name} is not a name on Hugging Face. Copy a folder of your own as is.")
    return full_name(name)


def _llm_place(name: str) -> str:
    if place := locate.hub_place(name):
        return "/".join(place)
    raise IcdeskError(
        f"--llm must be owner/repository/file.gguf, or one of {', '.join(locate.ALIASES)}. "
        "Copy a file of your own as is."
    )
