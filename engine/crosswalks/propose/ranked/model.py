"""The learned ranker: sets of boosted trees, kept in LightGBM's own text format."""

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
from icdesk.engine.text import word_vectors

FOR_TREES = Path(__file__).with_name("ranker.json.gz")
FOR_LISTS = Path(__file__).with_name("list_ranker.json.gz")

# How much an entry's expected share of right codes counts beside its chance of being exact.
_WEIGHT_OF_F1 = 0.5
# Where no entry is likely to be exact, F1 alone would add unlikely codes for a coder to remove.
_WEAKEST_FURTHER_CODE = 0.3


@dataclass(frozen=True)
class Stages:
    first: lightgbm.Booster
    """Whether a candidate belongs, from the pair alone."""
    second: lightgbm.Booster
    """The same for the finalists, given the targets of the source's neighbours."""
    exact: lightgbm.Booster
    """Whether an entry needs no edit."""
    combination: lightgbm.Booster
    """Whether an entry's codes are required together, rather than alternatives."""

    def choose(self, options: EntryOptions) -> tuple[Indexes, Floats, Floats]:
        """For each shortlist: the entry's size, and its chances of being exact and an AND."""
        exact = options.spread(predict(self.exact, options.rows))
        sizes = _best_sizes(options, exact)
        chosen = (np.arange(len(sizes)), sizes)
        return sizes, exact[chosen], predict(self.combination, options.values[chosen])

    @classmethod
    def load(cls, path: Path) -> Self:
        texts = json.loads(gzip.decompress(path.read_bytes()))
        return cls(**{name: lightgbm.Booster(model_str=text) for name, text in texts.items()})

    def save(self, path: Path) -> None:
        texts = {name: trees.model_to_string() for name, trees in vars(self).items()}
        path.write_bytes(gzip.compress(json.dumps(texts).encode(), mtime=0))


class Ranker:
    """One set of stages for code sets that are trees, and one for flat lists of terms."""

    def __init__(self, for_trees: Path = FOR_TREES, for_lists: Path = FOR_LISTS) -> None:
        self._paths = {False: for_trees, True: for_lists}
        self._loaded: dict[bool, Stages] = {}

    def stages(self, *, is_list: bool) -> Stages:
        if is_list not in self._loaded:
            self._loaded[is_list] = Stages.load(self._paths[is_list])
        return self._loaded[is_list]

    @cached_property
    def fingerprint(self) -> str:
        """Of the trees, and of the word model from which their features come."""
        digest = hashlib.sha256(word_vectors.shipped().fingerprint.encode())
        for path in self._paths.values():
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


def _best_sizes(options: EntryOptions, exact: Floats) -> Indexes:
    is_plausible = options.is_possible.copy()
    is_plausible[:, 2:] &= options.weakest[:, 2:] >= _WEAKEST_FURTHER_CODE
    merit = np.where(is_plausible, exact + _WEIGHT_OF_F1 * options.expected_f1, -1)
    return np.asarray(merit.argmax(1))


def predict(trees: lightgbm.Booster, values: Floats, *, raw: bool = False) -> Floats:
    return np.asarray(trees.predict(values, raw_score=raw), np.float32)
