"""Databases hold these values. A change would orphan stored runs, adjustments or answers."""

import shutil
from pathlib import Path
from types import SimpleNamespace

from icdesk.engine.crosswalks.propose.adviser import Adviser
from icdesk.engine.crosswalks.propose.ranked.adjustment import Adjustment
from icdesk.engine.crosswalks.propose.ranked.model import FOR_LISTS, FOR_TREES, Ranker
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.models.llm.chat import Answer, Choice, Prompt
from icdesk.engine.models.llm.client import Llm

PROMPT = Prompt("Be brief.", "Sjögren's")


def test_a_ranker_is_known_by_its_trees(tmp_path):
    same, other = shutil.copy(FOR_TREES, tmp_path), FOR_LISTS
    assert Ranker(Path(same)).fingerprint == Ranker().fingerprint != Ranker(other).fingerprint


def test_an_adjustment():
    adjustment = Adjustment("trees", (1.5, -0.25), (0.5, 2.0), ("001.0", "042"))
    assert adjustment.fingerprint == "53e8e3c88739e096"
    assert Adjustment.loads(adjustment.dumps()) == adjustment


def test_the_shipped_prompts():
    assert Adviser(SimpleNamespace(fingerprint="model")).fingerprint == "model-6b94e94a"


def test_the_settings_of_a_run():
    assert MapRun("m", "old", "new").dumps() == (
        '{"name": "m", "source": "old", "target": "new", "source_chapter": null, '
        '"target_chapter": null, "sources": null, "targets": null, "method": "ranked", '
        '"encoder": null, "llm": null, "gpu_layers": null, "prompts": null, "seed": null, '
        '"hierarchy": true, "descriptions": true, "rules": "think"}'
    )


def test_the_seed_of_a_prompt():
    assert PROMPT.derived_seed(3) == 2108131163


def test_cached_answers(store):
    backend = SimpleNamespace(
        name="model",
        fingerprint="model",
        may_think=True,
        generate=lambda *_: [(0, Answer("Dry eyes.", True))],
        choose=lambda *_: [(0, Choice((0.25, 0.75), "Hm."))],
    )
    llm = Llm(backend, store)
    llm.generate([PROMPT], 5)
    llm.choose([PROMPT], [2], think=True, seed=3)
    assert dict(store.execute("SELECT key, answer FROM llm_answers")) == {
        "e57809cfb4b7eff775266c59979ae41a": '["Dry eyes.", true]',
        "e55caa6ec3950c264e7e139a513bd2ee": '[[0.25, 0.75], "Hm."]',
    }
