import os
import subprocess
import sys

_LEARN = """
from icdesk.db.charts.annotations import Evidence
from icdesk.engine.charts.language import Language
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.learned_phrases import CodedNote
from icdesk.engine.charts.suggest.mention_features import PhraseStatistics
from icdesk.engine.charts.suggest.mentions import MentionFinder
from icdesk.engine.charts.suggest.sections import find_sections
from tests.samples import NEW

finder = MentionFinder(Dictionary(NEW, Language("en")))
note = finder.find("Gripes.", find_sections("Gripes.", finder.language))
codes = {code.value: [Evidence(((0, 6),))] for code in NEW.codes if code.billable}
mentions, _ = PhraseStatistics([CodedNote(note, codes)], finder.dictionary).features(note)
print(*(mention.code for mention in mentions))
"""
# spaCy imports torch if it can, which this does not need and which would take most of the time.
_WITHOUT_TORCH = "import sys; sys.modules['torch'] = None"


def test_the_trees_get_their_rows_in_one_order_whatever_the_hash_seed(pytestconfig):
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", _WITHOUT_TORCH + _LEARN],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
        )
        for seed in "12"
    ]
    first, second = (process.communicate()[0].split() for process in processes)
    assert len(first) == 8 and first == second
