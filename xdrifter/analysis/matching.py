"""Pair the clusters of two labellings, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from xdrifter.common import Array, IntArray


def partners(likeness: Array) -> IntArray:
    """Return each column's row in the pairing of greatest total likeness, or -1 for none."""
    rows, columns = linear_sum_assignment(likeness, maximize=True)
    paired = np.full(likeness.shape[1], -1, np.int32)
    paired[columns] = np.where(likeness[rows, columns] > 0, rows, -1)
    return paired


def matched_numbers(likeness: Array) -> IntArray:
    """Number each column as its partner, and those without one from the last row on."""
    numbers = partners(likeness)
    single = numbers < 0
    numbers[single] = len(likeness) + np.arange(single.sum())
    return numbers


def renumbered(labels: IntArray, numbers: IntArray) -> IntArray:
    """Replace label i with ``numbers[i]``, and keep -1."""
    return np.append(numbers, np.int32(-1))[labels]
