"""The learned ranker: four sets of boosted trees, kept in LightGBM's own text format."""

import gzip
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from icdesk.engine.crosswalks.propose.ranked.entry_options import EntryOptions
from icdesk.engine.crosswalks.propose.ranked.hierarchy import Floats, Indexes
from icdesk.engine.models.boosting import lightgbm

SHIPPED = Path(__file__).with_name("ranker.json.gz")

# How much an entry's expected share of right codes counts beside its chance of being exact.
_WEIGHT_OF_F1 = 0.5
# Where no entry is likely to be exact, F1 alone would add unlikely codes for a coder to remove.
_WEAKEST_FURTHER_CODE = 0.3


@dataclass(frozen=True)
class Ranker:
    first: lightgbm.Booster
    """Whether a candidate belongs, from the pair alone."""
    second: lightgbm.Booster
    """The same for the finalists, given the targets of the source's neighbours."""
    exact: lightgbm.Booster
    """Whether an entry needs no edit."""
    combination: lightgbm.Booster
    """Whether an entry's codes are required together, rather than alternatives."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        texts = json.loads(gzip.decompress(path.read_bytes()))
        return cls(**{name: lightgbm.Booster(model_str=text) for name, text in texts.items()})

    def save(self, path: Path) -> None:
        path.write_bytes(gzip.compress(self._text().encode(), mtime=0))

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._text().encode()).hexdigest()[:16]

    def choose(self, options: EntryOptions) -> tuple[Indexes, Floats, Floats]:
        """For each shortlist: the entry's size, and its chances of being exact and an AND."""
        exact = options.spread(predict(self.exact, options.rows))
        sizes = _best_sizes(options, exact)
        chosen = (np.arange(len(sizes)), sizes)
        return sizes, exact[chosen], predict(self.combination, options.values[chosen])

    def _text(self) -> str:
        """What is saved and fingerprinted. Stored runs and adjustments depend on every byte."""
        models = {
            "first": self.first,
            "second": self.second,
            "exact": self.exact,
            "combination": self.combination,
        }
        return json.dumps({name: trees.model_to_string() for name, trees in models.items()})


def _best_sizes(options: EntryOptions, exact: Floats) -> Indexes:
    is_plausible = options.is_possible.copy()
    is_plausible[:, 2:] &= options.weakest[:, 2:] >= _WEAKEST_FURTHER_CODE
    merit = np.where(is_plausible, exact + _WEIGHT_OF_F1 * options.expected_f1, -1)
    return np.asarray(merit.argmax(1))


def predict(trees: lightgbm.Booster, values: Floats, *, raw: bool = False) -> Floats:
    return np.asarray(trees.predict(values, raw_score=raw), np.float32)
