"""What this machine can run, and the command that mends each thing that it cannot."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from icdesk.db import llm_answers
from icdesk.db.errors import EXPECTED, IcdeskError, explain
from icdesk.db.files import sqlite_version, wal
from icdesk.db.store import Store
from icdesk.engine import trial_runs
from icdesk.engine.models.encoders.hub import DEFAULT_ENCODERS, local_folder
from icdesk.engine.models.llm import build, locate, offload
from icdesk.engine.models.llm.client import open_backend
from icdesk.engine.models.llm.local import LocalModel
from icdesk.engine.runtime.settings import cache_folder


class Health(StrEnum):
    OK = "ok"
    ABSENT = "absent"
    """Optional, and not there."""
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    subject: str
    health: Health
    detail: str
    command: str = ""


def examine(database: Path, model: str | None, gpu_layers: int | None) -> list[Finding]:
    """Downloads nothing, and contacts no server but the one that `model` names."""
    cards = _nvidia_cards()
    llama = _build(cards)
    findings = [llama, _gpu(cards, llama)]
    if model:
        findings += _model(model, gpu_layers)
    else:
        for alias in locate.ALIASES:
            findings += _model(alias, gpu_layers, when_missing=Health.ABSENT)
    return [*findings, *_mapping_models(), _cache(), _sqlite(), _database(database)]


def _build(cards: list[str]) -> Finding:
    if find_spec("llama_cpp") is None:
        command = build.INSTALL_FOR_CUDA if cards else build.INSTALL_FOR_CPU
        detail = "llama-cpp-python is not installed. Only GGUF files need it."
        return Finding("build", Health.ABSENT, detail, command)
    try:
        kind = "a GPU" if build.is_gpu_build() else "the CPU"
    except IcdeskError as error:
        command = build.REBUILD_FOR_CUDA if cards else build.REBUILD_FOR_CPU
        detail = f"llama-cpp-python does not load: {error.__cause__}"
        return Finding("build", Health.PROBLEM, detail, command)
    detail = f"llama-cpp-python {version('llama-cpp-python')} for {kind}, {build.threads()} threads"
    return Finding("build", Health.OK, detail)


def _gpu(cards: list[str], llama: Finding) -> Finding:
    is_built = llama.health is Health.OK
    if is_built and (usable := build.gpus()):
        memory = [f"{g.name}, {g.free / 1e9:.1f} of {g.total / 1e9:.1f} GB free" for g in usable]
        return Finding("GPU", Health.OK, "; ".join(memory))
    if is_built and build.is_gpu_build():
        is_hidden = "CUDA_VISIBLE_DEVICES" in os.environ
        command = "unset CUDA_VISIBLE_DEVICES" if is_hidden else "nvidia-smi"
        return Finding("GPU", Health.PROBLEM, "llama.cpp finds no GPU. Check the driver.", command)
    if is_built and cards:
        detail = f"{', '.join(cards)} is idle, because llama-cpp-python was built for the CPU."
        return Finding("GPU", Health.PROBLEM, detail, build.REBUILD_FOR_CUDA)
    return Finding("GPU", Health.OK if cards else Health.ABSENT, ", ".join(cards) or "none found")


def _nvidia_cards() -> list[str]:
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return listing.stdout.splitlines()


def _model(
    model: str, gpu_layers: int | None, when_missing: Health = Health.PROBLEM
) -> Iterator[Finding]:
    if locate.needs_download(model):
        command = f"icdesk doctor --llm {shlex.quote(model)} --download"
        role = " (recommended)" if model == locate.DEFAULT_LLM else ""
        yield Finding("model", when_missing, f"{model}{role} is not downloaded", command)
        return
    try:
        backend = open_backend(model, gpu_layers)
    except EXPECTED as error:
        yield Finding("model", Health.PROBLEM, explain(error))
        return
    with closing(backend):
        if not isinstance(backend, LocalModel):
            yield Finding("model", Health.OK, f"the server offers {backend.name}")
            return
        file = backend.file
        thinking = "can think" if backend.may_think else "does not think"
        detail = f"{file.path}, {file.size / 1e9:.1f} GB, context {file.context:,}, {thinking}"
        yield Finding("model", Health.OK, detail)
        yield Finding("layers", Health.OK, str(offload.plan(file, build.gpus(), gpu_layers)))


def _mapping_models() -> Iterator[Finding]:
    present = list(filter(local_folder, DEFAULT_ENCODERS))
    failures = trial_runs.failures([trial_runs.WORD_MODEL, *present, trial_runs.RANKER])
    if failure := failures.get(trial_runs.WORD_MODEL):
        yield Finding("words", Health.PROBLEM, failure)
    else:
        yield Finding("words", Health.OK, "the medical word model runs")
    for name, megabytes in DEFAULT_ENCODERS.items():
        if name not in present:
            detail = f"{name} downloads when it is first used ({megabytes} MB)"
            yield Finding("encoder", Health.ABSENT, detail)
        elif name in failures:
            yield Finding("encoder", Health.PROBLEM, f"{name}: {failures[name]}")
        else:
            yield Finding("encoder", Health.OK, f"{name} runs")
    if failure := failures.get(trial_runs.RANKER):
        yield Finding("ranker", Health.PROBLEM, failure)
    else:
        yield Finding("ranker", Health.OK, f"runs, with LightGBM {version('lightgbm')}")


def _sqlite() -> Finding:
    try:
        detail = sqlite_version.require()
    except IcdeskError as error:
        return Finding("SQLite", Health.PROBLEM, str(error))
    if sqlite_version.may_have_wal_reset_bug():
        detail += ". Before 3.51.3, let no other program write to the database while it is in use."
    return Finding("SQLite", Health.OK, detail)


def _cache() -> Finding:
    folder = cache_folder().absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        command = 'export ICDESK_CACHE="$HOME/icdesk-cache"'
        return Finding("cache", Health.PROBLEM, f"{folder} is not a writable folder", command)
    used = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    free = shutil.disk_usage(nearest).free
    return Finding("cache", Health.OK, f"{folder}, {used / 1e6:,.0f} MB, {free / 1e9:.0f} GB free")


def _database(database: Path) -> Finding:
    database = database.expanduser()
    if not (database.exists() or wal.log_size(database)):
        return Finding("database", Health.ABSENT, f"there is none at {database}", "icdesk demo")
    try:
        with Store(database) as store:
            if faults := store.faults():
                detail = f"{store.path} is damaged ({'; '.join(faults)})"
                return Finding("database", Health.PROBLEM, detail, "icdesk restore BACKUP")
            cached = f"{llm_answers.count(store):,} cached LLM answers"
            detail = f"{store.path}, sound and in agreement with its log, {cached}"
    except EXPECTED as error:
        return Finding("database", Health.PROBLEM, explain(error))
    if store.path.stat().st_mode & 0o007:
        command = f"chmod o= {shlex.quote(str(store.path))}"
        return Finding("database", Health.PROBLEM, f"{store.path} is open to everyone", command)
    return Finding("database", Health.OK, detail)
