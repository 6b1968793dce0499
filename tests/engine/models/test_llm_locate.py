import io

import pytest

from icdesk.db.errors import IcdeskError
from icdesk.engine.models.llm import locate
from icdesk.engine.models.llm.client import open_llm
from icdesk.tui.cli.llm_options import ensure_llm

ABSENT = "owner/repository/model.gguf"


def test_a_file_is_settled_to_its_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "owner/repository").mkdir(parents=True)
    with pytest.raises(IcdeskError, match="no model file"):
        locate.settled(ABSENT)
    (tmp_path / ABSENT).touch()
    assert not locate.needs_download(ABSENT)
    assert locate.settled(ABSENT) == str(tmp_path / ABSENT)


def test_a_carried_over_copy_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("ICDESK_CACHE", str(tmp_path))
    copy = tmp_path / "models" / locate.ALIASES["qwen3-8b"]
    copy.parent.mkdir(parents=True)
    copy.touch()
    assert (ensure_llm("qwen3-8b", yes=False), locate.model_path("Qwen3-8B")) == ("qwen3-8b", copy)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ABSENT, "--download"),
        ("qwen3", "Did you mean 'qwen3-8b'"),
        ("missing.gguf", "no model file"),
        (__file__, "not a GGUF file"),
    ],
)
def test_open_refuses_what_is_not_a_model_here(store, model, message):
    with pytest.raises(IcdeskError, match=message), open_llm(model, store):
        pass


@pytest.mark.parametrize(
    "url",
    [
        "http://ana:sesame@127.0.0.1:1",
        "http://127.0.0.1:1/v1?key=sesame",
        "http://127.0.0.1:sesame",
        "ana:sesame@127.0.0.1:1",
    ],
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(IcdeskError) as failure:
        locate.settled(url)
    assert "sesame" not in str(failure.value)


@pytest.mark.parametrize(("is_terminal", "message"), [(False, "--yes"), (True, "Nothing was")])
def test_nothing_downloads_without_consent(gguf, monkeypatch, is_terminal, message):
    keyboard = io.StringIO("n\n")
    keyboard.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    with pytest.raises(IcdeskError, match=message):
        ensure_llm(ABSENT, yes=False)


def test_doctor_names_the_download_command(icdesk):
    outcome = icdesk("doctor", "--llm", ABSENT)
    assert outcome.code == 1
    assert f"$ icdesk doctor --llm {ABSENT} --download" in outcome.out
