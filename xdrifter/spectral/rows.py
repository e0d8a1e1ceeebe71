"""A sparse matrix in few bytes, with its products and sums of rows."""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from xdrifter import memory
from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral import kernels
from xdrifter.threads import side_by_side

_WORTH_A_THREAD = 500_000  # Non-zeros.
_SHORT = 2**16


class Rows:
    """A matrix A as CSR arrays. Products wait for memory, so counts and columns take two bytes."""

    def __init__(self, indptr: IntArray, indices: IntArray, data: Array, n_columns: int) -> None:
        self.arrays = indptr, indices, data
        self.n_rows, self.n_columns = len(indptr) - 1, n_columns
        self._strips, self.is_huge = strips(indptr), len(data) > memory.HUGE
        self.is_shared = len(self._strips) > 1  # Between two threads.

    @classmethod
    def of(cls, matrix: csr_array) -> Rows:
        """Narrow a matrix. A huge one is read where it lies, and only what is taken is narrowed."""
        indptr, indices, data = kernels.arrays(matrix)
        if len(data) > memory.HUGE and data.dtype == matrix.indptr.dtype == np.int32:
            return cls(matrix.indptr.view(np.uint32), indices, data, matrix.shape[1])
        is_short = data.dtype.kind in "iu" and data.max(initial=0) < _SHORT
        data = data.astype(np.uint16 if is_short else np.float64, copy=False)
        indices = indices.astype(_index_type(matrix.shape[1]), copy=False)
        return cls(indptr, indices, data, matrix.shape[1])

    @cached_property
    def matrix(self) -> csr_array:
        return self.scaled(np.ones(self.n_rows))

    @cached_property
    def _narrowest(self) -> np.dtype:
        data = self.arrays[2]
        return np.min_scalar_type(data.max()) if data.dtype == np.int32 else data.dtype

    def scaled(self, by_row: FloatArray, by_column: FloatArray | None = None) -> csr_array:
        """Return a copy for SciPy, with each entry times a factor for its row and its column."""
        indptr, indices, data = self.arrays
        entries = np.repeat(by_row, np.diff(indptr).astype(np.int64))
        entries *= data
        if by_column is not None:
            entries *= by_column.take(indices)
        return _csr(indptr, indices, entries, self.n_columns)

    def transposed(self) -> Rows:
        indptr, indices, data = self.arrays
        return Rows.of(_csr(indptr, indices, data, self.n_columns).T.tocsr())

    def collect(self, vectors: FloatArray) -> FloatArray:
        """Return A times each row of `vectors`."""
        return _in_batches(self._collect, vectors, self.n_rows)

    def spread(self, vectors: FloatArray) -> FloatArray:
        """Return Aᵀ times each row of `vectors`."""
        return _in_batches(self._spread, vectors, self.n_columns)

    def gram(self, vectors: FloatArray, by_column: FloatArray) -> FloatArray:
        """Return A diag(`by_column`) Aᵀ times each row of `vectors`."""

        def product(x: FloatArray) -> FloatArray:
            between = self._spread(x)
            between *= by_column[:, None]
            return self._collect(between)

        return _in_batches(product, vectors, self.n_rows)

    def take(self, rows: IntArray) -> tuple[Rows, BoolArray]:
        """Return some rows with only the columns that they use, and which those are."""
        rows, (edges, old_indices, _) = np.ascontiguousarray(rows, np.int64), self.arrays
        indptr = np.zeros(len(rows) + 1, edges.dtype)
        np.cumsum(edges[1:].take(rows) - edges.take(rows), out=indptr[1:])
        memory.give_back(int(indptr[-1]))
        indices = np.empty(indptr[-1], _index_type(self.n_columns))
        data = np.empty(indptr[-1], self._narrowest)

        def mark(strip: slice) -> BoolArray:
            used = np.zeros(self.n_columns, bool)
            kernels.mark_columns(edges, old_indices, rows[strip], used)
            return used

        def copy(strip: slice) -> None:
            start = indptr[strip.start]
            kernels.copy_rows(*self.arrays, rows[strip], number, indices[start:], data[start:])

        used = reduce(np.logical_or, side_by_side(mark, halves := strips(indptr)))
        number = np.zeros(self.n_columns, indices.dtype)
        number[used] = np.arange(n_used := int(np.count_nonzero(used)))
        side_by_side(copy, halves)
        return Rows(indptr, indices, data, n_used), used

    def sums(
        self, labels: IntArray, n_clusters: int, by_row: FloatArray | None = None
    ) -> csr_array:
        """Sum the rows by cluster, each times its factor. Those labelled -1 are left out."""
        # NumPy sorts 16-bit numbers by radix. The labels' own type may have no room for one more.
        keys = (labels.astype(np.min_scalar_type(n_clusters)) + 1) * (labels >= 0)
        sizes = np.bincount(keys, minlength=n_clusters + 1)
        rows = np.argsort(keys, kind="stable")[sizes[0] :]
        factors = np.ones(len(rows)) if by_row is None else by_row[rows]
        edges = np.cumsum(sizes) - sizes[0]
        work = np.append(np.uint64(0), np.cumsum(np.diff(self.arrays[0]).take(rows)))[edges]

        def part(strip: slice) -> tuple[IntArray, IntArray, FloatArray]:
            own, members = edges[strip.start : strip.stop + 1], slice(edges[strip.start], None)
            most = min((len(own) - 1) * self.n_columns, int(work[strip.stop] - work[strip.start]))
            indices, data = np.empty(most + 1, np.uint32), np.empty(most)  # Unused pages are free.
            own, scratch = own - own[0], (np.zeros(self.n_columns, t) for t in (float, np.int32))
            kernels.sum_rows(
                *self.arrays, rows[members], factors[members], own, *scratch, indices, data
            )
            return np.diff(own), indices[: own[-1]], data[: own[-1]]

        sizes, indices, data = map(
            np.concatenate, zip(*side_by_side(part, strips(work)), strict=True)
        )
        return _csr(np.append(0, np.cumsum(sizes)), indices, data, self.n_columns)

    def _collect(self, x: FloatArray) -> FloatArray:
        y = np.empty((self.n_rows, x.shape[1]))
        side_by_side(lambda strip: self._run(kernels.collect, strip, x, y[strip]), self._strips)
        return y

    def _spread(self, x: FloatArray) -> FloatArray:
        def share(strip: slice) -> FloatArray:
            y = np.zeros((self.n_columns, x.shape[1]))
            self._run(kernels.spread, strip, x[strip], y)
            return y

        total, *others = side_by_side(share, self._strips)
        for other in others:
            total += other
        return total

    def _run(self, loop: kernel, strip: slice, x: FloatArray, y: FloatArray) -> None:
        indptr, indices, data = self.arrays
        lanes = (0,) * x.shape[1]
        loop(indptr[strip.start : strip.stop + 1], indices, data, x.ravel(), y.ravel(), lanes)


def _index_type(n_columns: int) -> type:
    return np.uint16 if n_columns <= _SHORT else np.uint32


def strips(indptr: IntArray) -> list[slice]:
    """Part rows into one strip, or two for two threads. Size alone decides, so sums round alike."""
    if indptr[-1] <= _WORTH_A_THREAD:
        return [slice(0, len(indptr) - 1)]
    middle = int(np.searchsorted(indptr, indptr[-1] // indptr.dtype.type(2)))
    return [slice(0, middle), slice(middle, len(indptr) - 1)]


def _csr(indptr: IntArray, indices: IntArray, data: FloatArray, n_columns: int) -> csr_array:
    kind = np.int32 if len(data) < 2**31 else np.int64
    parts = data, indices.astype(kind), indptr.astype(kind)
    return csr_array(parts, (len(indptr) - 1, n_columns))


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
