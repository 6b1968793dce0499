"""The best few of many scores."""

import numpy as np
from numpy.typing import NDArray


def best_columns(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """For each row, the columns of its highest scores, best first."""
    count = min(count, scores.shape[1])
    columns = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)
