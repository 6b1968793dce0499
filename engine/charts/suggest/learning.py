"""Scoring mentions by what a team's own coded notes show."""

from collections.abc import Sequence

import numpy as np

from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.inputs import NoteWithCodes
from icdesk.engine.charts.suggest.learned_phrases import CodedNote
from icdesk.engine.charts.suggest.mention_features import PhraseStatistics
from icdesk.engine.charts.suggest.mentions import MentionFinder, ParsedNote, Scored
from icdesk.engine.charts.suggest.scoring import SUGGESTED_FROM
from icdesk.engine.charts.suggest.sections import find_sections
from icdesk.engine.models.boosting import lightgbm
from icdesk.engine.runtime.progress import Progress

_FOLDS = 6
_FEWEST_NOTES_FOR_TREES = 60
_FEWEST_RIGHT_AND_WRONG_MENTIONS = 60
# F1 is greatest where a code is suggested from somewhat less than an even chance.
_SUGGESTED_FROM_CHANCE = 0.36
_TREE_SETTINGS = {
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


class LearnedScorer:
    """Nothing of it is stored: its phrases are the notes' own words."""

    def __init__(
        self, examples: Sequence[CodedNote], dictionary: Dictionary, progress: Progress
    ) -> None:
        self._statistics = PhraseStatistics(examples, dictionary)
        self._trees = None
        if len(examples) < _FEWEST_NOTES_FOR_TREES:
            return
        rows, outcomes = [], []
        # The trees must see each note as a new one, so its own phrases are kept from it.
        for fold in range(_FOLDS):
            progress("learning from the coded notes", fold, _FOLDS)
            others = [example for n, example in enumerate(examples) if n % _FOLDS != fold]
            statistics = PhraseStatistics(others, dictionary)
            for example in examples[fold::_FOLDS]:
                mentions, features = statistics.features(example.note)
                rows += [list(row.values()) for row in features]
                outcomes += [mention.code in example.codes for mention in mentions]
        if min(sum(outcomes), len(outcomes) - sum(outcomes)) >= _FEWEST_RIGHT_AND_WRONG_MENTIONS:
            data = lightgbm.Dataset(np.array(rows, np.float32), np.array(outcomes))
            self._trees = lightgbm.train(_TREE_SETTINGS, data)

    def score(self, note: ParsedNote) -> Scored:
        mentions, features = self._statistics.features(note)
        if not mentions:
            return []
        if self._trees is None:
            estimates = np.array([row["estimate"] for row in features], np.float32)
            enclosing = np.array([row["best_enclosing"] for row in features], np.float32)
            chances = np.where(enclosing < _SUGGESTED_FROM_CHANCE, estimates, 0)
        else:
            rows = np.array([list(row.values()) for row in features], np.float32)
            chances = np.asarray(self._trees.predict(rows, num_threads=1))
        scores = np.interp(chances, [0, _SUGGESTED_FROM_CHANCE, 1], [0, SUGGESTED_FROM, 1])
        return list(zip(mentions, scores.tolist(), strict=True))


def learn(
    coded: Sequence[NoteWithCodes], finder: MentionFinder, progress: Progress
) -> LearnedScorer | None:
    """None if the notes have no code of the finder's code set."""
    dictionary, examples = finder.dictionary, []
    for done, (note, annotations) in enumerate(coded):
        progress("reading the coded notes", done, len(coded))
        codes = {
            each.code: each.evidence
            for each in annotations
            if each.system == dictionary.system and each.code in dictionary.codes
        }
        text = note.text or ""
        examples.append(CodedNote(finder.find(text, find_sections(text, finder.language)), codes))
    if not any(example.codes for example in examples):
        return None
    return LearnedScorer(examples, dictionary, progress)
