"""The graph Q = GGᵀ, worked on through G alone."""

from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral import kernels
from xdrifter.spectral.graph import Graph, checked_weights, cluster_sums
from xdrifter.spectral.kernels import Rows, strips
from xdrifter.threads import side_by_side

# A G this full links all its rows in a few steps, and groups would cost more than they save.
_WELL_MIXED = 0.05


class FactoredGraph(Graph):
    """Rows of G, linked by the columns that they share (Wichmann et al. 2020, Eq. 5)."""

    def __init__(self, counts: csr_array) -> None:
        self.counts = counts
        self._rows = Rows(counts)
        self._arrays = self._rows.arrays
        self.column_sums = self._rows.spread(np.ones((1, counts.shape[0])))[0]
        self.degrees = self._rows.collect(self.column_sums[None])[0]

    @classmethod
    def of(cls, counts: Any) -> Self:
        """Check a dense or sparse matrix of counts, and return its graph."""
        return cls(checked_weights(counts, "counts"))

    def fastest_order(self, nodes: IntArray) -> IntArray:
        # Equal lengths spare the branch predictor, and close columns the cache.
        starts = self.counts.indptr[nodes]
        lengths = (self.counts.indptr[nodes + 1] - starts).astype(np.int64)
        return nodes[np.argsort((lengths << 32) + self.counts.indices[starts], kind="stable")]

    def restrict(self, nodes: IntArray) -> Self:
        if self.is_whole(nodes) and self.column_sums.all():
            return self
        # Unused columns go too, or a small leaf would be as slow as the root.
        rows, edges = np.ascontiguousarray(nodes, np.int64), self.counts.indptr
        indptr = np.zeros(len(rows) + 1, edges.dtype)
        np.cumsum(edges[rows + 1] - edges[rows], out=indptr[1:])
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])

        def mark(strip: slice) -> IntArray:
            used = np.zeros(self.counts.shape[1], np.uint8)
            kernels.mark_columns(*self._arrays[:2], rows[strip], used)
            return used

        def copy(strip: slice) -> None:
            room = indices.view(np.uint32)[indptr[strip.start] :], data[indptr[strip.start] :]
            kernels.copy_rows(*self._arrays, rows[strip], number, *room)

        used = reduce(np.bitwise_or, side_by_side(mark, strips(indptr)))
        number = np.cumsum(used, dtype=np.uint32) - used
        side_by_side(copy, strips(indptr))
        return type(self)(csr_array((data, indices, indptr), (len(rows), np.count_nonzero(used))))

    def components(self) -> IntArray:
        indptr, indices, _ = self._arrays
        return kernels.row_components(indptr, indices, self.counts.shape[1])

    def sweep(self, order: IntArray) -> FloatArray:
        return kernels.growing_norms(
            *self._arrays, np.ascontiguousarray(order), self.counts.shape[1]
        )

    def associations(self, labels: IntArray) -> FloatArray:
        sums = cluster_sums(self.counts, labels)
        return (sums * sums).sum(axis=1)

    def multiply(self, vectors: FloatArray) -> FloatArray:
        return self._rows.gram(vectors)

    @cached_property
    def diagonal(self) -> FloatArray:
        indptr, _, data = self._arrays
        return kernels.row_norms(indptr, data)

    def noise(self, count: int, seed: int) -> FloatArray:
        # Drawn over the columns, so that the order of the rows cannot matter.
        columns = np.random.default_rng(seed).uniform(-1, 1, (count, self.counts.shape[1]))
        return self._rows.collect(columns) / np.sqrt(self.degrees)

    def aggregate(self) -> tuple[IntArray, csr_array]:
        if self.counts.nnz > _WELL_MIXED * np.prod(self.counts.shape, dtype=float):
            return np.zeros(len(self), np.int32), csr_array((1, 1))
        groups = kernels.gather_rows(*self._arrays, self.loners_first(), self.counts.shape[1])
        sums = cluster_sums(self.counts, groups)
        by_column = sums.T.tocsr()
        parts = side_by_side(lambda strip: sums[strip] @ by_column, strips(sums.indptr))
        return groups, vstack(parts, "csr")

    def dual(self) -> Self:
        """Return the graph on the columns whose normalized weights are RᵀR."""
        columns = self.counts.tocsc()
        kernels.scale(*kernels.arrays(columns), self.column_sums, self.degrees**-0.5)
        return type(self)(columns.T)


def as_graph(graph: Any) -> Graph:
    """Take a `Graph` as it is, and anything else as a matrix of counts."""
    return graph if isinstance(graph, Graph) else FactoredGraph.of(graph)


def normalize(counts: Any) -> csr_array:
    """Return R = diag(G d[Gᵀ])^(-1/2) G (Wichmann et al. 2020, Eq. 10).

    Parameters
    ----------
    counts : array or sparse array
        The matrix G. Its empty rows stay empty.
    """
    graph = FactoredGraph.of(counts)
    scale = np.where(graph.degrees > 0, graph.degrees, 1) ** -0.5
    return csr_array(diags_array(scale) @ graph.counts)
