"""Takes the jitter out of a decoded chunk. Each row is decoded with an error of its own, which the arm would feel."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from spt.arrays import Floats, Ints


def is_gripper(name: str) -> bool:
    return "gripper" in name.lower()


@lru_cache(maxsize=256)
def _filter(rows: int, fixed: int, cycles_per_row: float) -> Floats:
    """Whittaker's smoother with a penalty on jerk, as a matrix. Motion at `cycles_per_row` is halved."""
    jerk = np.diff(np.eye(rows), n=3, axis=0)
    penalty = jerk.T @ jerk / (2 * math.sin(math.pi * cycles_per_row)) ** 6
    penalty[:fixed] = 0
    return np.asarray(np.linalg.inv(np.eye(rows) + penalty))


def smooth(targets: Floats, names: Sequence[str], cycles_per_row: float, fixed: int | Ints = 0) -> Floats:
    """`targets` is (..., rows, names). The first `fixed` rows stay, and the rest run on from them. Grippers stay.

    `fixed` may give a count for each chunk of a batch.
    """
    rows = targets.shape[-2]
    filters = np.array([_filter(rows, count, cycles_per_row) for count in np.ravel(fixed).tolist()])
    smoothed = filters.reshape(*np.shape(fixed), rows, rows) @ targets
    return np.where([is_gripper(name) for name in names], targets, smoothed)
