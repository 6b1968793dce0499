import os
import subprocess
import sys

_LEARN = """
from icdesk.db.annotations import Evidence
from icdesk.engine.suggesting.finder import Finder
from icdesk.engine.suggesting.language import Language
from icdesk.engine.suggesting.memory import Example, Memory
from tests.samples import NEW

finder = Finder(NEW, Language("en"), None)
note = finder.read("Gripes.")
codes = {code.value: [Evidence(((0, 6),))] for code in NEW.codes if code.billable}
print(*(m.code for m in Memory([Example(note, codes)], finder.dictionary).describe(note)[0]))
"""


def test_the_trees_get_their_rows_in_one_order_whatever_the_hash_seed(pytestconfig):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", _LEARN],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).split()
        for seed in "12"
    )
    assert len(first) == 8 and first == second
