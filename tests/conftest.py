import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from icdesk.db.store import Store
from icdesk.engine import trial_runs
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.tui.cli.main import main
from tests import samples


@pytest.fixture(scope="session")
def data():
    """The publishers' files, which are not ours to ship. The testing page lists them."""
    folder = Path(os.environ.get("ICDESK_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs the publishers' files: set ICDESK_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICDESK_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("ICDESK_DB", "ICDESK_USER", "ICDESK_MODELS", "ICDESK_LLM", "ICDESK_TRACEBACK"):
            patch.delenv(name, raising=False)
        for name in ("API_KEY", "PARALLEL", "TIMEOUT"):
            patch.delenv(f"ICDESK_LLM_{name}", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _models_tried_once():
    """`doctor` runs the real models in a child. That takes seconds, and ends alike each time."""
    try_models, outcomes = trial_runs.failures, {}

    def failures(names):
        setup = (*names, os.environ.get("PYTHONPATH"), os.environ.get("ICDESK_MODELS"))
        if setup not in outcomes:
            outcomes[setup] = try_models(names)
        return outcomes[setup]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial_runs, "failures", failures)
        yield


@pytest.fixture
def store(tmp_path):
    """A database in tmp_path that holds the code sets "old" and "new" of samples.py."""
    with Store(tmp_path / "icdesk.db", create=True) as store:
        samples.add_sets(store)
        yield store


@pytest.fixture
def map_(store):
    """The map "sample": five proposed rows from "old" to "new"."""
    return samples.add_map(store)


@pytest.fixture
def desk(store, map_):
    return Desk(store, map_, "ana")


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def icdesk(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in tmp_path, where it finds the `store` fixture's file."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["icdesk", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return Outcome(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def gguf():
    """The path of a real chat model, too small to know anything."""
    pytest.importorskip("llama_cpp", reason="needs the llm extra, which `make test` installs")
    from tests import tiny_gguf

    return tiny_gguf.converted()


@pytest.fixture(scope="session")
def llama_server(gguf):
    """The URL of a real llama-server on loopback, serving `gguf` as "tiny"."""
    folders = [str(Path(sys.prefix) / "llama.cpp/bin"), *os.get_exec_path()]
    program = shutil.which("llama-server", path=os.pathsep.join(folders))
    if program is None:
        pytest.skip("needs llama-server on PATH, or micromamba for `make test` to install it")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --alias tiny --ctx-size 4096 --parallel 2 --jinja"
    command = [program, "--model", gguf, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while not _is_healthy(url):
                assert server.poll() is None, "llama-server ended before it was ready"
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def _is_healthy(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
