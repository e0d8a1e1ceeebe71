"""Set two labellings against each other, and pair their clusters one to one."""

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from xdrifter.common import Array, FloatArray, IntArray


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


def overlap(a: IntArray, b: IntArray, shape: tuple[int, int] | None = None) -> IntArray:
    """Count the things with label i in `a` and j in `b`. Those with -1 in either are left out."""
    both = (a >= 0) & (b >= 0)
    rows, columns = shape or (int(a.max(initial=0)) + 1, int(b.max(initial=0)) + 1)
    cells = a[both].astype(np.int64) * columns + b[both]
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def adjusted_rand(a: IntArray, b: IntArray) -> float:
    """Return the adjusted Rand index over the things that both label; NaN if fewer than two.

    scikit-learn's takes 30 times as long, and 0.3 s to import; `sensitivity` needs hundreds.
    """

    def pairs(sizes: FloatArray) -> float:
        return float(np.sum(sizes * (sizes - 1) / 2))

    table = overlap(a, b).astype(float)
    if table.sum() < 2:
        return np.nan
    in_a, in_b = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance, most = in_a * in_b / pairs(table.sum()), (in_a + in_b) / 2
    return 1.0 if most == chance else (pairs(table) - chance) / (most - chance)
