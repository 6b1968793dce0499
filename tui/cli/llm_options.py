"""The options of every command that can use a language model."""

import sys
from typing import Annotated

import typer

from icdesk.tui.cli.output import say

LlmOption = Annotated[
    str | None,
    typer.Option(
        "--llm",
        metavar="MODEL",
        help="A language model: qwen3-8b, llama-3.1-8b, mistral-7b, phi-4-mini, a GGUF file, "
        "owner/repository/file.gguf, or a server's URL.",
    ),
]
GpuLayers = Annotated[
    int | None,
    typer.Option(
        "--gpu-layers",
        metavar="N",
        min=-1,
        help="Model layers on the GPU: -1 for all, 0 for none. Default: as many as fit.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Download the model without asking.")]


def ensure_llm(model: str, yes: bool) -> str:
    """Download the model if the user agrees. Returns its name as a run stores it."""
    from icdesk.engine.models.llm import locate

    if locate.needs_download(model):
        from icdesk.engine.models.llm.build import library

        # Fail now if llama.cpp is missing, and not after downloading gigabytes.
        library()
        if not yes:
            _ask(model, "/".join(locate.hub_place(model) or ()))
        _download(model)
    return locate.settled(model)


def _ask(model: str, place: str) -> None:
    from icdesk.db.errors import IcdeskError

    if not sys.stdin.isatty():
        raise IcdeskError(
            f"{model} is not on this machine, and there is no terminal to ask on. "
            f"Add --yes to download {place} from Hugging Face."
        )
    question = f"Download {place} from Hugging Face? Such a file takes several gigabytes."
    if not typer.confirm(question, err=True):
        raise IcdeskError("Nothing was downloaded. Give --llm a GGUF file or a server's URL.")


def _download(model: str) -> None:
    from rich.console import Console
    from rich.text import Text

    from icdesk.engine.models.llm import locate

    def show(stage: str, done: int, total: int) -> None:
        status.update(Text(f"{stage}: {done / 1e9:.2f} of {total / 1e9:.2f} GB"))

    say(f"Downloading {model}.")
    with Console(stderr=True).status("starting", spinner="line", refresh_per_second=2) as status:
        locate.download(model, show)
