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
def gram_product(
    indptr: IntArray, indices: IntArray, data: FloatArray, weights: FloatArray, x: FloatArray
) -> FloatArray:
    """Return Gᵀ diag(weights) G x, reading each row of G once."""
    product = np.zeros(len(x))
    for row in range(len(weights)):
        total = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += data[k] * x[indices[k]]
        total *= weights[row]
        for k in range(indptr[row], indptr[row + 1]):
            product[indices[k]] += data[k] * total
    return product


@kernel
def growing_norms(
    indptr: IntArray, indices: IntArray, data: FloatArray, order: IntArray, n_columns: int
) -> FloatArray:
    """Return the squared norm of the running sum of the rows, taken in `order`."""
    sums, norms, norm = np.zeros(n_columns), np.empty(len(order)), 0.0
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
    parent, visitor = np.empty(n_rows, np.int32), np.empty(n_columns, np.int32)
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
