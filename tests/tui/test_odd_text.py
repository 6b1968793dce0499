"""Odd bytes and locales break nothing, and no text of a user's steers a terminal or a page."""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import suppress

import pytest

from icdesk.db.errors import IcdeskError
from icdesk.db.limits import MAX_NAME_CHARACTERS, check_comment, check_name, check_title
from icdesk.engine.files.members import read_members
from tests import samples

CONTROLS = "\x1b\x07\x9b\u202e\u2066"
COMMENT = f"Größe 肺{CONTROLS}[2J\rend"
LATIN_1_NAME = os.fsdecode(b"M\xfcller")
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
COMMAND = [sys.executable, "-c", "from icdesk.tui.cli.main import main; main()"]


@pytest.fixture
def commented(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk.comment(COMMENT)


def on_a_terminal(*arguments):
    reading_end, terminal = os.openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while piece := os.read(reading_end, 65536):
                shown += piece
    os.close(reading_end)
    return shown.decode()


@pytest.mark.parametrize("locale", [ASCII_LOCALE, {"PYTHONIOENCODING": "latin-1"}])
def test_an_export_to_stdout_is_the_same_as_to_a_file(commented, icdesk, tmp_path, locale):
    assert icdesk("map", "export", "sample", "-o", "a.csv").code == 0
    command = [*COMMAND, "map", "export", "sample", "-o", "-"]
    piped = subprocess.run(command, env=os.environ | locale, capture_output=True).stdout
    assert piped == (tmp_path / "a.csv").read_bytes()
    assert f"肺{CONTROLS}".encode() in piped


@pytest.mark.parametrize(
    "arguments",
    [
        ["map", "export", "sample", "-o", "-"],
        ["map", "list", COMMENT],
        ["map", "list", f"--{COMMENT}"],
        [f"--{COMMENT}"],
    ],
    ids=["export", "extra argument", "unknown option", "unknown first option"],
)
def test_a_terminal_gets_no_control_character(commented, arguments):
    shown = on_a_terminal(*arguments)
    assert "Größe 肺" in shown
    assert not set(shown) & set(CONTROLS) and "\rend" not in shown


def test_a_report_page_has_no_control_character(icdesk, store, tmp_path):
    samples.add_map(store, f"old{CONTROLS}name")
    assert icdesk("map", "report", f"old{CONTROLS}name", "--html", "a.html").code == 0
    page = (tmp_path / "a.html").read_text()
    assert f"old{'�' * len(CONTROLS)}name" in page and not set(page) & set(CONTROLS)


def test_a_file_name_in_another_encoding_is_spelt_out(icdesk, tmp_path):
    (tmp_path / "letters").mkdir()
    (tmp_path / f"letters/{LATIN_1_NAME}.txt").write_text("Tooth decay")
    assert icdesk("notes", "import", "ward", "letters").code == 0
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(tmp_path / "letters", "in")
    (tmp_path / "a.tar").write_bytes(packed.getvalue())
    for path in ("letters", "a.tar"):
        assert [m.base_name for m in read_members(tmp_path / path)] == ["M\\xfcller.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["map", "export", LATIN_1_NAME, "-o", "-"], "'M�ller' holds bytes that are not text"),
        (["map", "export", "m", "-o", "-", "--status", LATIN_1_NAME], "'M�ller' holds bytes"),
        (["--user", LATIN_1_NAME, "map", "list"], "--user: the name holds bytes"),
        (["map", "list", "--user", "a\x1b[2J"], "control character U+001B"),
        (["map", "run", "m" * 501, "--source", "old", "--target", "new"], "the limit is 500"),
    ],
    ids=range(5),
)
def test_an_argument_that_cannot_be_stored_is_named(icdesk, store, arguments, message):
    outcome = icdesk(*arguments)
    assert outcome.code == 1 and message in outcome.err


def test_ordinary_names_pass():
    for name in ("Zoë O'Neil", "王芳", "علی\u200cقلی", "n" * MAX_NAME_CHARACTERS):
        assert check_name(name, "--user") == name


@pytest.mark.parametrize(("check", "limit"), [(check_title, 10_000), (check_comment, 100_000)])
def test_a_text_passes_up_to_its_limit(check, limit):
    assert check("x" * limit, "a.csv, row 2")
    with pytest.raises(IcdeskError, match=f"a.csv, row 2: .* the limit is {limit:,}"):
        check("x" * (limit + 1), "a.csv, row 2")
    with pytest.raises(IcdeskError, match="not text"):
        check("half a pair: \ud83d", "a.json")
