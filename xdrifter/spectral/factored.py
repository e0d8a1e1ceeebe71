"""The graph Q = GGᵀ, worked on through G alone."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral import kernels
from xdrifter.spectral.graph import Eigenproblem, Graph


class FactoredGraph(Graph):
    """Rows of G, linked by the columns that they share (Wichmann et al. 2020, Eq. 5)."""

    def __init__(self, counts: csr_array) -> None:
        self.counts = counts
        self._arrays = kernels.arrays(counts)
        self.column_sums = counts.T @ np.ones(counts.shape[0])
        self.degrees = counts @ self.column_sums

    @classmethod
    def of(cls, counts: Any) -> Self:
        """Check a dense or sparse matrix of counts, and return its graph."""
        return cls(checked_weights(counts, "counts"))

    def restrict(self, nodes: IntArray) -> Self:
        rows = self.counts[nodes]
        # Unused columns would make a small leaf as slow as the root.
        used = np.zeros(rows.shape[1], bool)
        used[rows.indices] = True
        number = np.cumsum(used, dtype=rows.indices.dtype) - 1
        shape = len(nodes), int(used.sum())
        return type(self)(csr_array((rows.data, number[rows.indices], rows.indptr), shape))

    def components(self) -> IntArray:
        return kernels.row_components(*self._arrays[:2], self.counts.shape[1])

    def sweep(self, order: IntArray) -> FloatArray:
        return kernels.growing_norms(
            *self._arrays, np.ascontiguousarray(order), self.counts.shape[1]
        )

    def associations(self, labels: IntArray) -> FloatArray:
        sums = cluster_sums(self.counts, labels)
        return (sums * sums).sum(axis=1)

    def eigenproblem(self, seed: int) -> Eigenproblem:
        """Use RᵀR or RRᵀ, whichever is smaller (Eq. 10)."""
        counts, degrees = self.counts, self.degrees
        # Drawn over columns, so that the order of the rows cannot matter.
        start = np.random.default_rng(seed).standard_normal(counts.shape[1])
        if counts.shape[1] <= counts.shape[0]:
            apply = partial(kernels.gram_product, *self._arrays, 1 / degrees)
            return Eigenproblem(apply, self.column_sums, start, lambda v: counts @ v / degrees)
        scale = degrees**-0.5
        return Eigenproblem(
            lambda u: scale * (counts @ (counts.T @ (scale * u))),
            1 / scale,
            scale * (counts @ start),
            lambda u: counts @ (counts.T @ (scale * u)) / degrees,
        )


def as_graph(graph: Any) -> Graph:
    """Take a `Graph` as it is, and anything else as a matrix of counts."""
    return graph if isinstance(graph, Graph) else FactoredGraph.of(graph)


def checked_weights(matrix: Any, name: str) -> csr_array:
    """Return a float64 CSR copy without stored zeros, if no entry is negative or not finite."""
    if hasattr(matrix, "dims"):  # A DataArray, such as the accessor's G.
        matrix = matrix.data
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
    weights = csr_array(matrix, dtype=np.float64, copy=True)
    if weights.ndim != 2 or 0 in weights.shape:
        raise ValueError(f"{name} must be a matrix with rows and columns, not {weights.shape}.")
    if weights.nnz and not 0 <= weights.data.min() <= weights.data.max() < np.inf:
        raise ValueError(f"{name} must be finite and not negative.")
    weights.sum_duplicates()
    weights.eliminate_zeros()
    return weights


def cluster_sums(matrix: csr_array, labels: IntArray, n_clusters: int | None = None) -> csr_array:
    """Sum a matrix's rows by cluster, leaving out those labelled -1."""
    rows = np.flatnonzero(labels >= 0)
    shape = n_clusters or int(labels.max()) + 1, len(labels)
    return csr_array((np.ones(len(rows)), (labels[rows], rows)), shape) @ matrix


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
