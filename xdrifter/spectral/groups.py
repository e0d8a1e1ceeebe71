"""Gather the rows of a CSR matrix into groups that share columns."""

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.kernels import arrays
from xdrifter.spectral.rows import strips
from xdrifter.threads import side_by_side


def gather_rows(
    indptr: IntArray, indices: IntArray, data: FloatArray, order: IntArray, n_columns: int
) -> IntArray:
    """Group rows around founders, and return each row's group.

    In `order`, a row with 90% of its weight in unclaimed columns claims them and founds a group.
    Every other row joins the group that holds most of its weight.
    """
    groups, owner = np.zeros(len(order), np.int32), np.zeros(n_columns, np.uint32)
    n_groups = _found(indptr, indices, data, order, owner, groups)

    def join(strip: slice) -> None:
        votes = np.zeros(n_groups + 1)
        _join(indptr[strip.start :], indices, data, owner, votes, groups[strip])

    side_by_side(join, strips(indptr))
    return groups - 1


@kernel.summing
def _found(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    order: IntArray,
    owner: IntArray,
    groups: IntArray,
) -> int:
    """Found groups, and return how many. They count from 1 here, so 0 is none."""
    n_groups = 0
    for row in order:
        total = claimed = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += data[k]
            claimed += data[k] * (owner[indices[k]] != 0)
        if claimed <= 0.1 * total:
            n_groups += 1
            groups[row] = n_groups
            for k in range(indptr[row], indptr[row + 1]):
                if owner[indices[k]] == 0:
                    owner[indices[k]] = n_groups
    return n_groups


@kernel
def _join(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    owner: IntArray,
    votes: FloatArray,
    groups: IntArray,
) -> None:
    for row in range(len(groups)):
        if groups[row] == 0:
            for k in range(indptr[row], indptr[row + 1]):
                votes[owner[indices[k]]] += data[k]
            votes[0] = most = 0.0
            for k in range(indptr[row], indptr[row + 1]):
                group = owner[indices[k]]
                if votes[group] > most:
                    most = votes[group]
                    groups[row] = group
                votes[group] = 0.0


def heaviest_rows(matrix: csr_array) -> IntArray:
    """Return the row of each column's largest entry."""
    found, most = np.zeros(matrix.shape[1], np.int32), np.zeros(matrix.shape[1])
    _heaviest_rows(*arrays(matrix), most, found)
    return found


@kernel
def _heaviest_rows(
    indptr: IntArray, indices: IntArray, data: FloatArray, most: FloatArray, found: IntArray
) -> None:
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            if data[k] > most[indices[k]]:
                most[indices[k]], found[indices[k]] = data[k], row
