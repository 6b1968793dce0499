"""The best few of many scores."""

import numpy as np
from numpy.typing import NDArray

_COLUMNS_A_GROUP = 32


def best_columns(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """For each row, the columns of its highest scores, best first."""
    rows, width = scores.shape
    groups = width // _COLUMNS_A_GROUP
    if groups <= count:
        return _partitioned(scores, count)
    # The best columns lie in the groups with the best maxima, and maxima are far quicker to find.
    grouped = groups * _COLUMNS_A_GROUP
    maxima = scores[:, :grouped].reshape(rows, _COLUMNS_A_GROUP, groups).max(1)
    members = _partitioned(maxima, count)[:, None] + np.arange(0, grouped, groups)[:, None]
    left_over = np.broadcast_to(np.arange(grouped, width), (rows, width - grouped))
    columns = np.sort(np.hstack([members.reshape(rows, _COLUMNS_A_GROUP * count), left_over]))
    best = _partitioned(np.take_along_axis(scores, columns, 1), count)
    return np.take_along_axis(columns, best, 1)


def _partitioned(scores: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    count = min(count, scores.shape[1])
    columns = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)
