"""Products of a CSR matrix with vectors, where the eigensolver spends its time."""

from collections.abc import Callable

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
        self.arrays = arrays(matrix)
        self.n_rows, self.n_columns = matrix.shape
        self._strips = [slice(0, self.n_rows)]
        if matrix.nnz > _WORTH_A_THREAD:
            middle = int(np.searchsorted(matrix.indptr, matrix.nnz // 2))
            self._strips = [slice(0, middle), slice(middle, self.n_rows)]

    def collect(self, vectors: FloatArray) -> FloatArray:
        """Return A times each row of `vectors`."""
        return _in_batches(self._collect, vectors, self.n_rows)

    def spread(self, vectors: FloatArray) -> FloatArray:
        """Return Aᵀ times each row of `vectors`."""
        return _in_batches(self._spread, vectors, self.n_columns)

    def gram(self, vectors: FloatArray) -> FloatArray:
        """Return AAᵀ times each row of `vectors`."""
        return _in_batches(lambda x: self._collect(self._spread(x)), vectors, self.n_rows)

    def _collect(self, x: FloatArray) -> FloatArray:
        y = np.empty((self.n_rows, x.shape[1]))
        loop = _collect_regrouping if x.shape[1] == 1 else _collect_in_order
        side_by_side(lambda strip: self._run(loop, strip, x, y[strip]), self._strips)
        return y

    def _spread(self, x: FloatArray) -> FloatArray:
        def share(strip: slice) -> FloatArray:
            y = np.zeros((self.n_columns, x.shape[1]))
            self._run(_spread, strip, x[strip], y)
            return y

        total, *others = side_by_side(share, self._strips)
        for other in others:
            total += other
        return total

    def _run(self, loop: kernel, strip: slice, x: FloatArray, y: FloatArray) -> None:
        indptr, indices, data = self.arrays
        lanes = (0,) * x.shape[1]
        loop(indptr[strip.start : strip.stop + 1], indices, data, x.ravel(), y.ravel(), lanes)


def _in_batches(
    product: Callable[[FloatArray], FloatArray], vectors: FloatArray, length: int
) -> FloatArray:
    """Take vectors four at a time: interleaved as columns, they cost far less than one by one."""
    if len(vectors) == 1:
        return product(vectors.T).T
    results = np.empty((len(vectors), length))
    for start in range(0, len(vectors), 4):
        batch = vectors[start : start + 4]
        interleaved = np.zeros((vectors.shape[1], 4))
        interleaved[:, : len(batch)] = batch.T
        results[start : start + 4] = product(interleaved).T[: len(batch)]
    return results


# `x` and `y` interleave one or four vectors, as many as `lanes` has items. Numba compiles a loop
# for each length of tuple, so the width is a constant. With one vector the four lanes coincide, and
# the compiler folds them into one. A loop over the lanes would be up to a fifth slower.


def _collect(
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
        a = b = c = d = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            i = indices[k] * width
            a += data[k] * x[i]
            b += data[k] * x[i + second]
            c += data[k] * x[i + third]
            d += data[k] * x[i + fourth]
        j = row * width
        y[j], y[j + second], y[j + third], y[j + fourth] = a, b, c, d


# A lone sum is vectorised along the row, and four are vectorised across the lanes.
_collect_regrouping = kernel.summing(_collect)
_collect_in_order = kernel(_collect)


@kernel
def _spread(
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
            i = indices[k] * width
            # All lanes are read before any is written, so lanes that coincide add only once.
            y[i], y[i + second], y[i + third], y[i + fourth] = (
                y[i] + data[k] * a,
                y[i + second] + data[k] * b,
                y[i + third] + data[k] * c,
                y[i + fourth] + data[k] * d,
            )
