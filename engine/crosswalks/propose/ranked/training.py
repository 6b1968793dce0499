"""Fitting a ranker. Each stage learns from predictions for chapters that the last had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from icdesk.engine.crosswalks.propose.ranked.entry_options import options
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Hierarchy
from icdesk.engine.crosswalks.propose.ranked.labels import Marks
from icdesk.engine.crosswalks.propose.ranked.model import Ranker, predict
from icdesk.engine.crosswalks.propose.ranked.neighbour_features import finalists
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.models.boosting import lightgbm

TREES = {
    "objective": "binary",
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "max_bin": 63,
    "feature_fraction": 0.35,
    "lambda_l2": 20,
    "min_data_in_leaf": 80,
}
_FIRST = {**TREES, "num_leaves": 63, "learning_rate": 0.12, "num_iterations": 180}
_SECOND = {**TREES, "num_leaves": 63, "learning_rate": 0.07, "num_iterations": 260}
_ENTRY = {
    **TREES,
    "num_leaves": 15,
    "learning_rate": 0.08,
    "num_iterations": 150,
    "feature_fraction": 0.6,
}
_EASY_NEGATIVES_KEPT = 0.2


@dataclass(frozen=True)
class LabelledPairs:
    pairs: Pairs
    marks: Marks
    source: Hierarchy
    target: Hierarchy
    fold: int


def train(lessons: Sequence[LabelledPairs]) -> tuple[Ranker, list[tuple[LabelledPairs, Floats]]]:
    """The ranker, and the finalists with their out-of-fold chances, for studying its errors."""
    first, chances = _fit_stage(lessons, _FIRST, thin=True)
    shortlisted = []
    for lesson, chance in zip(lessons, chances, strict=True):
        pairs, rows = finalists(lesson.pairs, chance, lesson.source, lesson.target)
        marks = lesson.marks.take(rows)
        known = marks.is_known
        shortlisted.append(
            LabelledPairs(
                pairs.take(known), marks.take(known), lesson.source, lesson.target, lesson.fold
            )
        )
    second, chances = _fit_stage(shortlisted, _SECOND, thin=False)
    ranked = list(zip(shortlisted, chances, strict=True))
    return Ranker(first, second, *_fit_entries(ranked)), ranked


def _fit_stage(
    lessons: Sequence[LabelledPairs], settings: dict[str, Any], *, thin: bool
) -> tuple[lightgbm.Booster, list[Floats]]:
    weights = [_weights(lesson, thin) for lesson in lessons]
    used = list(zip(lessons, (weight > 0 for weight in weights), strict=True))
    data = lightgbm.Dataset(
        np.concatenate([lesson.pairs.values[rows] for lesson, rows in used]),
        np.concatenate([lesson.marks.belongs[rows] for lesson, rows in used]),
        weight=np.concatenate([weight[weight > 0] for weight in weights]),
        feature_name=list(lessons[0].pairs.columns),
        params=TREES,
    ).construct()
    folds = np.concatenate([np.full(rows.sum(), lesson.fold) for lesson, rows in used])
    without = {
        fold: lightgbm.train(settings, data.subset(np.flatnonzero(folds != fold).tolist()))
        for fold in np.unique(folds)
    }
    chances = [predict(without[lesson.fold], lesson.pairs.values) for lesson in lessons]
    return lightgbm.train(settings, data), chances


def _weights(lesson: LabelledPairs, thin: bool) -> Floats:
    """Most far-off negatives are dropped and the rest weighted up, which keeps chances true."""
    weights = lesson.marks.is_known.astype(np.float32)
    if thin:
        is_easy = ~lesson.marks.belongs & (lesson.pairs["blend_rank"] >= 8)
        is_kept = np.random.default_rng(0).random(len(weights)) < _EASY_NEGATIVES_KEPT
        weights[is_easy] *= is_kept[is_easy] / _EASY_NEGATIVES_KEPT
    return weights


def _fit_entries(
    ranked: Sequence[tuple[LabelledPairs, Floats]],
) -> tuple[lightgbm.Booster, lightgbm.Booster]:
    values, exact, combined, has_several = [], [], [], []
    for lesson, chance in ranked:
        offered = options(lesson.pairs, chance, lesson.target)
        slates, sizes = np.nonzero(offered.is_possible)
        first_rows = lesson.pairs.starts[slates]
        values.append(offered.rows)
        exact.append(lesson.marks.exact_options(lesson.pairs, chance)[offered.is_possible])
        combined.append(lesson.marks.is_combination[first_rows])
        has_several.append((sizes > 1) & (sizes <= lesson.marks.entry_size[first_rows]))
    rows, several = np.concatenate(values), np.concatenate(has_several)
    return (
        lightgbm.train(_ENTRY, lightgbm.Dataset(rows, np.concatenate(exact))),
        lightgbm.train(_ENTRY, lightgbm.Dataset(rows[several], np.concatenate(combined)[several])),
    )
