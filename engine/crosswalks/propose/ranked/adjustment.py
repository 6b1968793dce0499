"""A correction to the shipped ranker, fitted to one team's decisions."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from icdesk.db.crosswalks.entries import Entry
from icdesk.engine.crosswalks.propose.ranked.entry_options import options
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats
from icdesk.engine.crosswalks.propose.ranked.labels import Marks, known_member, mark
from icdesk.engine.crosswalks.propose.ranked.model import Ranker, predict
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.training import TREES
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space
from icdesk.engine.models.boosting import lightgbm

_FOLDS = 5
# Small and slow, since a few hundred decisions are all there is.
_CORRECTION = {
    **TREES,
    "num_leaves": 6,
    "learning_rate": 0.05,
    "num_iterations": 150,
    "min_data_in_leaf": 15,
    "feature_fraction": 0.25,
    "lambda_l2": 10,
    "extra_trees": True,
}

Line = tuple[float, float]
"""The slope and intercept of a correction in log odds."""


@dataclass(frozen=True)
class Adjustment:
    trees: str = ""
    candidate_line: Line = (1, 0)
    entry_line: Line = (1, 0)
    learned_from: tuple[str, ...] = ()

    @classmethod
    def loads(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(fields.pop("trees"), **{name: tuple(value) for name, value in fields.items()})

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.dumps().encode()).hexdigest()[:16]

    def rescore(self, pairs: Pairs, odds: Floats) -> Floats:
        slope, intercept = self.candidate_line
        rescored = slope * odds + intercept
        if self.trees:
            rescored += predict(self._booster, _inputs(pairs, odds), raw=True)
        return rescored

    def recalibrate(self, exact: Floats) -> Floats:
        slope, intercept = self.entry_line
        return np.asarray(expit(slope * logit(exact) + intercept))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees)


@dataclass(frozen=True)
class Decided:
    """Slates that people have decided, with the shipped ranker's log odds."""

    space: Space
    pairs: Pairs
    odds: Floats
    marks: Marks
    sources: tuple[str, ...]

    @classmethod
    def among(cls, space: Space, pairs: Pairs, odds: Floats, entries: Mapping[str, Entry]) -> Self:
        marks = mark(space, pairs, entries)
        known = marks.is_known
        pairs = pairs.take(known)
        codes = (known_member(space.source.nodes[s], entries) for s in pairs.sources[pairs.starts])
        return cls(space, pairs, odds[known], marks.take(known), tuple(c.value for c in codes if c))

    def first_is_right(self, odds: Floats) -> np.ndarray:
        return np.asarray(self.marks.is_right[self.pairs.order(odds)[self.pairs.starts]])


@dataclass(frozen=True)
class Trial:
    """A new adjustment against the old, on decisions that neither was fitted to."""

    adjustment: Adjustment
    calibration_only: Adjustment
    tested: int
    right_before: int
    right_after: int


def fit(ranker: Ranker, decided: Sequence[Decided], old: Adjustment) -> Trial:
    inputs = np.concatenate([_inputs(part.pairs, part.odds) for part in decided])
    odds = np.concatenate([part.odds for part in decided])
    belongs = np.concatenate([part.marks.belongs for part in decided])
    line = _fit_line(odds, belongs)
    base = (line[0] * odds + line[1]).astype(np.float32)

    def grown(rows: np.ndarray) -> lightgbm.Booster:
        data = lightgbm.Dataset(inputs[rows], belongs[rows], init_score=base[rows])
        return lightgbm.train(_CORRECTION, data)

    held_out, folds = base.copy(), _folds(decided)
    for fold in np.unique(folds):
        held_out[folds == fold] += predict(grown(folds != fold), inputs[folds == fold], raw=True)
    bounds = np.cumsum([len(part.pairs) for part in decided])[:-1]
    new_odds = np.split(held_out, bounds)
    sources = tuple(source for part in decided for source in part.sources)
    is_fresh = ~np.isin(sources, old.learned_from)
    before = np.concatenate([p.first_is_right(old.rescore(p.pairs, p.odds)) for p in decided])
    after = np.concatenate([p.first_is_right(o) for p, o in zip(decided, new_odds, strict=True)])
    plain = Adjustment("", line, _entry_line(ranker, decided, np.split(base, bounds)), sources)
    trees = grown(folds >= 0).model_to_string()
    return Trial(
        replace(plain, trees=trees, entry_line=_entry_line(ranker, decided, new_odds)),
        plain,
        int(is_fresh.sum()),
        int(before[is_fresh].sum()),
        int(after[is_fresh].sum()),
    )


def _inputs(pairs: Pairs, odds: Floats) -> Floats:
    return np.column_stack([pairs.values, odds, pairs.behind_best(odds)])


def _folds(decided: Sequence[Decided]) -> np.ndarray:
    """By category where there are enough, since siblings give each other's answers away."""
    for level in ("category", None):
        groups = np.concatenate(
            [
                1_000_000 * number
                + (
                    part.space.source.shape.category[part.pairs.sources]
                    if level
                    else part.pairs.sources
                )
                for number, part in enumerate(decided)
            ]
        )
        distinct, numbers = np.unique(groups, return_inverse=True)
        if len(distinct) >= _FOLDS:
            break
    return numbers % _FOLDS


def _entry_line(ranker: Ranker, decided: Sequence[Decided], odds: Sequence[Floats]) -> Line:
    stated, outcomes = [], []
    for part, chance in zip(decided, map(expit, odds), strict=True):
        sizes, exact, _ = ranker.choose(options(part.pairs, chance, part.space.target.shape))
        stated.append(logit(exact))
        outcomes.append(part.marks.exact_options(part.pairs, chance)[np.arange(len(sizes)), sizes])
    return _fit_line(np.concatenate(stated), np.concatenate(outcomes))


def _fit_line(odds: Floats, outcomes: np.ndarray) -> Line:
    """Platt scaling, drawn towards no change so that one-sided decisions cannot run it off."""

    def loss(line: np.ndarray) -> float:
        scaled = line[0] * odds.astype(float) + line[1]
        misfit = np.sum(np.logaddexp(0, scaled) - outcomes * scaled)
        return float(misfit + 5 * (line[0] - 1) ** 2 + line[1] ** 2)

    slope, intercept = minimize(loss, [1, 0], bounds=[(0.1, None), (None, None)]).x
    return float(slope), float(intercept)
