import json
import subprocess
import sys

import pytest

from icdesk.db.crosswalks import maps


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("map export sampel -o out.csv", "Did you mean 'sample'?"),
        ("map export sample -o out.csv --status acepted", "Did you mean 'accepted'"),
        ("map export sample -o out.csv --candidates 0", "at least 1"),
        ("map export sample -o nowhere/out.csv", "Cannot write"),
        ("map export sample -o icdesk.db --format csv", "database"),
        ("map export sample -o out.csv --db missing.db", "There is no database"),
        ("map run m --source odl --target new", "Did you mean 'old'?"),
        ("map run m --source old --target new --source-chapter 7", "Its chapters are 1, 9"),
        ("map run sample --source new --target old", "Choose another name"),
        ("map run m --source old --target new --encoder /no/model", "Cannot fetch the model"),
        ("map run m --source odl --target new --db fresh.db", "no code set 'odl'"),
        ("codes show new K0269", "Did you mean"),
        ("review sampel", "Did you mean 'sample'?"),
        ("review sample", "needs a terminal"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(
    icdesk, store, map_, tmp_path, command, message
):
    before = set(tmp_path.iterdir())
    outcome = icdesk(*command.split())
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err.splitlines()[-1]
    assert set(tmp_path.iterdir()) == before
    assert maps.all_maps(store) == [map_]


def test_the_database_may_be_named_before_or_after_the_command(icdesk, store, map_, monkeypatch):
    monkeypatch.chdir(store.path.parents[1])
    before = icdesk("--db", store.path, "map", "list", "--json")
    assert before == icdesk("map", "list", "--json", "--db", store.path)
    assert json.loads(before.out)[0]["rows"] == 5


_LIGHT_WORK = """
import asyncio, sys
from pathlib import Path
from icdesk.tui.cli.main import app

app(["--help"], standalone_mode=False)
print("LOADED", {"rich", "textual", "sqlite_utils"} & sys.modules.keys())
for command in ("codes search new decay", "map export sample -o -"):
    app(["--db", sys.argv[1], *command.split()], standalone_mode=False)

from icdesk.db.store import Store
from tests.screens import reviewing

async def review():
    async with reviewing(Store(Path(sys.argv[1]))) as person:
        await person.press("enter / a escape t q q")

asyncio.run(review())
print("LOADED", {"torch", "scipy", "sklearn", "spacy", "llama_cpp"} & sys.modules.keys())
"""


def test_help_search_export_and_review_load_no_heavy_library(store, map_, pytestconfig):
    command = [sys.executable, "-c", _LIGHT_WORK, store.path]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert [line for line in output.splitlines() if "LOADED" in line] == ["LOADED set()"] * 2
