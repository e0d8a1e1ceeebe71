"""Inner loops over the rows of a CSR matrix."""

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel


def arrays(matrix: csr_array) -> tuple[IntArray, IntArray, FloatArray]:
    """Return indptr, indices and data. Unsigned indices spare numba a test for negative ones."""
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.uint64), indices, matrix.data


@kernel
def copy_rows(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    rows: IntArray,
    n_columns: int,
    new_indices: IntArray,
    new_data: FloatArray,
) -> int:
    """Copy rows, number the columns that they use in their old order, and return how many."""
    number = np.zeros(n_columns, np.uint32)
    n = np.uint64(0)
    for row in rows:
        for k in range(indptr[row], indptr[row + 1]):
            number[indices[k]] = 1
            new_indices[n], new_data[n] = indices[k], data[k]
            n += np.uint64(1)
    used = 0
    for column in range(n_columns):
        is_used = number[column]
        number[column] = used
        used += is_used
    for k in range(len(new_indices)):
        new_indices[k] = number[new_indices[k]]
    return used


@kernel
def gather_rows(
    indptr: IntArray, indices: IntArray, data: FloatArray, order: IntArray, n_columns: int
) -> IntArray:
    """Group rows around founders, and return each row's group.

    In `order`, a row with 90% of its weight in unclaimed columns claims them and founds a group.
    Every other row joins the group that holds most of its weight.
    """
    owner = np.zeros(n_columns, np.uint32)  # Groups count from 1 until the end, so 0 is none.
    groups = np.zeros(len(order), np.int32)
    n_groups = 0
    for row in order:
        total = claimed = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += data[k]
            claimed += data[k] if owner[indices[k]] else 0.0
        if claimed <= 0.1 * total:
            n_groups += 1
            groups[row] = n_groups
            for k in range(indptr[row], indptr[row + 1]):
                if owner[indices[k]] == 0:
                    owner[indices[k]] = n_groups
    votes = np.zeros(n_groups + 1)
    for row in range(len(order)):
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
        groups[row] -= 1
    return groups


@kernel
def growing_norms(
    indptr: IntArray, indices: IntArray, data: FloatArray, order: IntArray, n_columns: int
) -> FloatArray:
    """Return the squared norm of the running sum of the rows, taken in `order`."""
    sums = np.zeros(n_columns)
    norms = np.empty(len(order))
    norm = 0.0
    for place in range(len(order)):
        row = order[place]
        for k in range(indptr[row], indptr[row + 1]):
            norm += data[k] * (2 * sums[indices[k]] + data[k])
            sums[indices[k]] += data[k]
        norms[place] = norm
    return norms


@kernel
def row_components(indptr: IntArray, indices: IntArray, n_columns: int) -> IntArray:
    """Return, for each row, a row that stands for all those linked to it by shared columns."""
    n_rows = len(indptr) - 1
    parent = np.empty(n_rows, np.int32)
    visitor = np.empty(n_columns, np.int32)
    for column in range(n_columns):
        visitor[column] = -1
    for row in range(n_rows):
        parent[row] = root = row
        for k in range(indptr[row], indptr[row + 1]):
            other = visitor[indices[k]]
            if other >= 0 and other != root:
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                parent[max(root, other)] = min(root, other)
                root = min(root, other)
            visitor[indices[k]] = root
    for row in range(n_rows):  # A parent precedes its children, so it is already final.
        parent[row] = parent[parent[row]]
    return parent


@kernel
def heaviest(indptr: IntArray, indices: IntArray, data: FloatArray) -> IntArray:
    """Return the column of each row's largest entry, or -1. Ties go to the lowest column."""
    found = np.empty(len(indptr) - 1, np.int32)
    for row in range(len(found)):
        found[row] = -1
        most = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            if data[k] > most or (data[k] == most and indices[k] < found[row]):
                found[row] = indices[k]
                most = data[k]
    return found


@kernel
def row_norms(indptr: IntArray, data: FloatArray) -> FloatArray:
    """Return each row's sum of squares."""
    norms = np.zeros(len(indptr) - 1)
    for row in range(len(norms)):
        for k in range(indptr[row], indptr[row + 1]):
            norms[row] += data[k] * data[k]
    return norms


@kernel
def scale(
    indptr: IntArray, indices: IntArray, data: FloatArray, by_row: FloatArray, by_column: FloatArray
) -> None:
    """Multiply each entry by a factor for its row and one for its column."""
    for row in range(len(by_row)):
        for k in range(indptr[row], indptr[row + 1]):
            data[k] *= by_row[row] * by_column[indices[k]]
