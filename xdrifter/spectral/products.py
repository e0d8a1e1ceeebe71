"""Products of a CSR matrix with vectors, where the eigensolver spends its time."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.kernels import arrays
from xdrifter.threads import side_by_side

_WORTH_A_THREAD = 400_000  # Non-zeros.


class Rows:
    """A matrix A in one or two strips of rows. Its size alone decides, so sums round alike."""

    def __init__(self, matrix: csr_array) -> None:
        self.arrays, self.shape = arrays(matrix), matrix.shape
        indptr, indices, data = self.arrays
        middle = [int(np.searchsorted(matrix.indptr, matrix.nnz // 2))] * (
            matrix.nnz > _WORTH_A_THREAD
        )
        self._strips = [
            (slice(start, stop), indptr[start : stop + 1], indices, data)
            for start, stop in pairwise([0, *middle, matrix.shape[0]])
        ]

    def collect(self, vectors: FloatArray) -> FloatArray:
        """Return A times each row of `vectors`."""
        return _in_batches(self._collect, vectors, self.shape[0])

    def spread(self, vectors: FloatArray) -> FloatArray:
        """Return Aᵀ times each row of `vectors`."""
        return _in_batches(self._spread, vectors, self.shape[1])

    def gram(self, vectors: FloatArray) -> FloatArray:
        """Return AAᵀ times each row of `vectors`."""
        return _in_batches(lambda x: self._collect(self._spread(x)), vectors, self.shape[0])

    def _collect(self, x: FloatArray) -> FloatArray:
        y, loop = (
            np.empty((self.shape[0], *x.shape[1:])),
            _collect if x.ndim == 1 else _collect_four,
        )
        side_by_side(lambda strip: loop(*strip[1:], x, y[strip[0]]), self._strips)
        return y

    def _spread(self, x: FloatArray) -> FloatArray:
        def part(strip: Any) -> FloatArray:
            y = np.zeros((self.shape[1], *x.shape[1:]))
            (_spread if x.ndim == 1 else _spread_four)(*strip[1:], x[strip[0]], y)
            return y

        first, *others = side_by_side(part, self._strips)
        for other in others:
            first += other
        return first


def _in_batches(
    product: Callable[[FloatArray], FloatArray], vectors: FloatArray, length: int
) -> FloatArray:
    """Take vectors four at a time: interleaved, they cost little more than one."""
    if len(vectors) == 1:
        return product(np.ascontiguousarray(vectors[0]))[None]
    results = np.empty((len(vectors), length))
    for start in range(0, len(vectors), 4):
        batch, interleaved = vectors[start : start + 4], np.zeros((vectors.shape[1], 4))
        interleaved[:, : len(batch)] = batch.T
        results[start : start + 4] = product(interleaved).T[: len(batch)]
    return results


@kernel.summing
def _collect(
    indptr: IntArray, indices: IntArray, data: FloatArray, x: FloatArray, y: FloatArray
) -> None:
    for row in range(len(y)):
        total = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += data[k] * x[indices[k]]
        y[row] = total


@kernel
def _collect_four(
    indptr: IntArray, indices: IntArray, data: FloatArray, x: FloatArray, y: FloatArray
) -> None:
    for row in range(len(y)):
        a = b = c = d = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            weight, i = data[k], indices[k]
            a, b, c, d = (
                a + weight * x[i, 0],
                b + weight * x[i, 1],
                c + weight * x[i, 2],
                d + weight * x[i, 3],
            )
        y[row, 0], y[row, 1], y[row, 2], y[row, 3] = a, b, c, d


@kernel
def _spread(
    indptr: IntArray, indices: IntArray, data: FloatArray, x: FloatArray, y: FloatArray
) -> None:
    for row in range(len(x)):
        value = x[row]
        for k in range(indptr[row], indptr[row + 1]):
            y[indices[k]] += data[k] * value


@kernel
def _spread_four(
    indptr: IntArray, indices: IntArray, data: FloatArray, x: FloatArray, y: FloatArray
) -> None:
    for row in range(len(x)):
        a, b, c, d = x[row, 0], x[row, 1], x[row, 2], x[row, 3]
        for k in range(indptr[row], indptr[row + 1]):
            weight, i = data[k], indices[k]
            y[i, 0] += weight * a
            y[i, 1] += weight * b
            y[i, 2] += weight * c
            y[i, 3] += weight * d
