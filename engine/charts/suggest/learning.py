"""Scoring mentions by what a team's own coded notes show."""

from collections.abc import Sequence

import numpy as np

from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.learned_phrases import OUTRANKED, TRUST, CodedNote, Memory
from icdesk.engine.charts.suggest.mentions import ReadNote, Scored
from icdesk.engine.models.boosting import lightgbm
from icdesk.engine.runtime.progress import Progress

_FOLDS = 6
_FEWEST_NOTES_FOR_TREES = 60
# F1 is greatest where a code is suggested from somewhat less than an even chance.
_SUGGESTED_FROM_CHANCE = 0.36
_TREES = {
    "objective": "binary",
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "num_leaves": 31,
    "learning_rate": 0.04,
    "num_iterations": 300,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
}


class Learned:
    """Nothing of it is stored: its phrases are the notes' own words."""

    def __init__(
        self, examples: Sequence[CodedNote], dictionary: Dictionary, progress: Progress
    ) -> None:
        self._memory = Memory(examples, dictionary)
        self._trees = None
        if len(examples) < _FEWEST_NOTES_FOR_TREES:
            return
        rows, outcomes = [], []
        # The trees must see each note as a new one, so its own phrases are kept from it.
        for fold in range(_FOLDS):
            progress("learning from the coded notes", fold, _FOLDS)
            memory = Memory([e for n, e in enumerate(examples) if n % _FOLDS != fold], dictionary)
            for example in examples[fold::_FOLDS]:
                mentions, facts = memory.describe(example.note)
                rows += facts
                outcomes += [mention.code in example.codes for mention in mentions]
        if min(sum(outcomes), len(outcomes) - sum(outcomes)) >= _FEWEST_NOTES_FOR_TREES:
            data = lightgbm.Dataset(np.array(rows, np.float32), np.array(outcomes))
            self._trees = lightgbm.train(_TREES, data)

    def score(self, note: ReadNote) -> Scored:
        mentions, rows = self._memory.describe(note)
        if not rows:
            return []
        facts = np.array(rows, np.float32)
        if self._trees is None:
            chances = facts[:, TRUST] * (facts[:, OUTRANKED] < _SUGGESTED_FROM_CHANCE)
        else:
            chances = np.asarray(self._trees.predict(facts, num_threads=1))
        scores = np.interp(chances, [0, _SUGGESTED_FROM_CHANCE, 1], [0, 0.5, 1])
        return list(zip(mentions, scores.tolist(), strict=True))
