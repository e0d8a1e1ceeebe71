"""Inner loops over the rows of a CSR matrix. The eigensolver spends its time in the products."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel

_BATCH, _ENTRIES_IN_LINE = 32, 24  # Rows, and entries that share a line of the cache.

# No kernel makes an array, which would add about 0.1 s to its first compilation.

# `x` and `y` interleave one or four vectors, as many as `lanes` has items. Numba compiles a loop
# for each length of tuple, so the width is a constant. A loop over the lanes is a fifth slower.


@kernel.fusing
def collect(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    x: FloatArray,
    y: FloatArray,
    lanes: tuple[int, ...],
) -> None:
    """Keep four sums going, so that none waits for its last term: by lane, or by entry if one."""
    width = len(lanes)
    stride = np.uint64(4 // width)

    def term(k: Any, which: int) -> float:
        entry = k + np.uint64(which // width)
        return data[entry] * x[indices[entry] * width + which % width]

    for row in range(len(indptr) - 1):
        k, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        a = b = c = d = 0.0
        while k + stride <= stop:
            a, b, c, d = a + term(k, 0), b + term(k, 1), c + term(k, 2), d + term(k, 3)
            k += stride
        for rest in range(k, stop):
            a += term(rest, 0)
        if width == 1:
            y[row] = a + b + c + d
        else:
            y[4 * row], y[4 * row + 1], y[4 * row + 2], y[4 * row + 3] = a, b, c, d


@kernel
def spread(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    x: FloatArray,
    y: FloatArray,
    lanes: tuple[int, ...],
) -> None:
    width = len(lanes)
    second, third, fourth = 1 % width, 2 % width, 3 % width
    for row in range(len(indptr) - 1):
        j = row * width
        a, b, c, d = x[j], x[j + second], x[j + third], x[j + fourth]
        for k in range(indptr[row], indptr[row + 1]):
            weight = data[k]
            i = indices[k] * width
            # All lanes are read before any is written, so lanes that coincide add only once.
            y[i], y[i + second], y[i + third], y[i + fourth] = (
                y[i] + weight * a,
                y[i + second] + weight * b,
                y[i + third] + weight * c,
                y[i + fourth] + weight * d,
            )


def arrays(matrix: csr_array) -> tuple[IntArray, IntArray, FloatArray]:
    """Return indptr, indices and data. Unsigned indices spare numba a test for negative ones."""
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.uint64), indices, matrix.data


@kernel
def mark_columns(indptr: IntArray, indices: IntArray, rows: IntArray, used: IntArray) -> None:
    for row in rows:
        for k in range(indptr[row], indptr[row + 1]):
            used[indices[k]] = 1


@kernel
def copy_rows(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    rows: IntArray,
    number: IntArray,
    new_indices: IntArray,
    new_data: FloatArray,
) -> None:
    """Copy rows, and give each column its new `number`."""
    n = np.uint64(0)
    for row in rows:
        for k in range(indptr[row], indptr[row + 1]):
            new_indices[n], new_data[n] = number[indices[k]], data[k]
            n += np.uint64(1)


@kernel
def sum_rows(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    rows: IntArray,
    factors: FloatArray,
    edges: IntArray,
    sums: FloatArray,
    seen_by: IntArray,
    new_indices: IntArray,
    new_data: FloatArray,
) -> None:
    """Sum the `rows`, times their `factors`, between each two `edges`. Those become the indptr."""
    n, stop = np.uint64(0), 0
    for group in range(1, len(edges)):
        first, start, stop = n, stop, edges[group]
        for member in range(start, stop):
            row, factor = rows[member], factors[member]
            for k in range(indptr[row], indptr[row + (factor != 0)]):
                # Every column is written, but only a new one advances.
                new_indices[n] = column = indices[k]
                n += np.uint64(seen_by[column] != group)
                seen_by[column] = group
                sums[column] += factor * data[k]
        for place in range(first, n):
            new_data[place], sums[new_indices[place]] = sums[new_indices[place]], 0.0
        edges[group] = n


@kernel.fusing
def growing_norms(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    by_row: FloatArray,
    by_column: FloatArray,
    order: IntArray,
    sums: FloatArray,
    norms: FloatArray,
) -> None:
    """Fill `norms` with the weighted square of the running sum of the rows, taken in `order`."""
    norm = 0.0
    for place in range(len(order)):
        # The rows lie anywhere in memory. Touched in a batch, they are all fetched at once.
        for later in range(place, min(place + _BATCH, len(order)) if place % _BATCH == 0 else 0):
            row = order[later]
            norms[later] = by_row[row]
            for k in range(np.int64(indptr[row]), np.int64(indptr[row + 1]), _ENTRIES_IN_LINE):
                norms[later] += indices[k] + data[k]
        row, growth = order[place], 0.0
        factor = by_row[row]
        for k in range(indptr[row], indptr[row + 1]):
            column, entry = indices[k], factor * data[k]
            before = sums[column]
            sums[column] = after = before + entry
            growth += by_column[column] * entry * (before + after)
        norm += growth
        norms[place] = norm


def row_components(indptr: IntArray, indices: IntArray, n_columns: int) -> IntArray:
    """Return, for each row, a row that stands for all those linked to it by shared columns."""
    parent = np.empty(len(indptr) - 1, np.int32)
    _unite(indptr, indices, np.full(n_columns, -1, np.int32), parent)
    return parent


@kernel
def _unite(indptr: IntArray, indices: IntArray, visitor: IntArray, parent: IntArray) -> None:
    n_rows = len(parent)
    for row in range(n_rows):
        parent[row] = root = row
        for k in range(indptr[row], indptr[row + 1]):
            other = visitor[indices[k]]
            other = root if other < 0 else parent[other]  # Mostly the root already.
            if other != root:
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if other < root:
                    root, other = other, root
                parent[other] = root
            visitor[indices[k]] = root
    for row in range(n_rows):  # A parent precedes its children, so it is already final.
        parent[row] = parent[parent[row]]


def heaviest(indptr: IntArray, indices: IntArray, data: FloatArray) -> IntArray:
    """Return the column of each row's largest entry, or -1. Ties go to the lowest column."""
    found = np.full(len(indptr) - 1, -1, np.int32)
    _heaviest(indptr, indices, data, found)
    return found


@kernel
def _heaviest(indptr: IntArray, indices: IntArray, data: FloatArray, found: IntArray) -> None:
    for row in range(len(found)):
        most = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            if data[k] > most or (data[k] == most and indices[k] < found[row]):
                found[row] = indices[k]
                most = data[k]


@kernel.summing
def row_norms(
    indptr: IntArray, indices: IntArray, data: FloatArray, by_column: FloatArray, norms: FloatArray
) -> None:
    """Fill `norms` with each row's weighted sum of squares."""
    for row in range(len(norms)):
        norm = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            norm += by_column[indices[k]] * data[k] * data[k]
        norms[row] = norm
