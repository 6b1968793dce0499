import numpy as np
import pytest

from icdesk.engine.models.encoders.nearest import best_columns


@pytest.mark.parametrize("width", [1, 7, 255, 256, 1000, 4099])
def test_the_best_columns_are_those_of_a_full_sort(width):
    scores = np.random.default_rng(width).random((20, width), np.float32)
    assert (best_columns(scores, 7) == np.argsort(-scores, axis=1)[:, :7]).all()
