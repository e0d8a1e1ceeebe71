"""The graph Q = GGᵀ, worked on through G alone."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.spectral import kernels
from xdrifter.spectral.graph import Graph, checked_weights
from xdrifter.spectral.rows import Rows

_NEAR, _BAND = 2**14, 2**10  # Rows, and columns.


class FactoredGraph(Graph):
    """Rows of G, linked by the columns that they share (Wichmann et al. 2020, Eq. 5).

    With weights, Q = diag(`by_row`) G diag(`by_column`) Gᵀ diag(`by_row`). They stay beside the
    counts, which can then remain small integers.
    """

    columns_are_nodes = False

    def __init__(
        self,
        counts: csr_array | Rows,
        by_row: FloatArray | None = None,
        by_column: FloatArray | None = None,
    ) -> None:
        self._rows = rows = counts if isinstance(counts, Rows) else Rows.of(counts)
        self._by_row = np.ones(rows.n_rows) if by_row is None else by_row
        self._by_column = np.ones(rows.n_columns) if by_column is None else by_column
        self.n_columns, self.is_huge = rows.n_columns, rows.is_huge
        self.columns = np.arange(rows.n_columns)
        self._totals = rows.spread(self._by_row[None])[0]
        self.degrees = self._by_row * rows.collect(self._by_column * self._totals[None])[0]

    @classmethod
    def of(cls, counts: Any) -> Self:
        """Check a dense or sparse matrix of counts, and return its graph."""
        return cls(checked_weights(counts, "counts"))

    @cached_property
    def counts(self) -> csr_array:
        """The matrix H with Q = HHᵀ."""
        return self._rows.scaled(self._by_row, np.sqrt(self._by_column))

    def fastest_order(self, nodes: IntArray) -> IntArray:
        indptr, indices, _ = self._rows.arrays
        starts, stops = indptr.take(nodes), indptr.take(nodes + 1)
        middles = indices.take((starts + stops).astype(np.uint64) // 2).astype(np.int64)
        # Close columns spare the cache, and equal lengths the branch predictor.
        # The rows of a huge graph stay near their places, or copying them would wait for memory.
        bands = nodes // _NEAR if self.is_huge else middles // _BAND
        keys = (bands << 46) + (np.minimum(stops - starts, 2**14 - 1).astype(np.int64) << 32)
        return nodes[np.argsort(keys + middles)]

    def small_factors(self) -> tuple[Array, ...] | None:
        if self._rows.is_shared:
            return None
        return *self._rows.arrays, self._by_row, self._by_column, np.empty(self.n_columns)

    def restrict(self, nodes: IntArray) -> Self:
        if self.is_whole(nodes) and self._totals.all():
            return self
        # Unused columns go too, or a small leaf would be as slow as the root.
        rows, used = self._rows.take(nodes)
        kept = np.flatnonzero(used)
        part = type(self)(rows, self._by_row.take(nodes), self._by_column.take(kept))
        part.columns = self.columns.take(kept)
        return part

    def components(self) -> IntArray:
        return kernels.row_components(*self._rows.arrays[:2], self.n_columns)

    def sweep(self, order: IntArray) -> FloatArray:
        order, sums, norms = (
            np.ascontiguousarray(order),
            np.zeros(self.n_columns),
            np.empty(len(order)),
        )
        kernels.growing_norms(*self._rows.arrays, self._by_row, self._by_column, order, sums, norms)
        return norms

    def associations(self, labels: IntArray) -> FloatArray:
        sums = self._rows.sums(labels, int(labels.max()) + 1, self._by_row)
        return sums.power(2) @ self._by_column

    def multiply(self, vectors: FloatArray) -> FloatArray:
        products = self._rows.gram(vectors * self._by_row, self._by_column)
        products *= self._by_row
        return products

    @property
    def diagonal(self) -> FloatArray:
        norms = np.empty(len(self))
        kernels.row_norms(*self._rows.arrays, self._by_column, norms)
        norms *= self._by_row**2
        return norms

    def noise(self, count: int, seed: int) -> FloatArray:
        # Drawn over the columns, so that the order of the rows cannot matter.
        columns = np.random.default_rng(seed).uniform(-1, 1, (count, self.n_columns))
        on_rows = self._rows.collect(columns * np.sqrt(self._by_column))
        return on_rows * (self._by_row / np.sqrt(self.degrees))

    def terms(self) -> tuple[Rows, FloatArray, FloatArray]:
        return self._rows, self._by_row, self._by_column * self._totals

    def dual(self) -> Self:
        """Return the graph on the columns whose normalized weights are RᵀR."""
        by_row = self._by_column * self._totals
        return type(self)(self._rows.transposed(), by_row, self._by_row**2 / self.degrees)

    def on_columns(self, vectors: FloatArray) -> FloatArray:
        """Take a step of the walk from the nodes to those of the `dual`."""
        return self._rows.spread(vectors * self._by_row) / self._totals

    def on_rows(self, vectors: FloatArray) -> FloatArray:
        """Take a step of the walk back from the nodes of the `dual`."""
        sums = self._rows.collect(vectors * (self._by_column * self._totals))
        return sums * (self._by_row / self.degrees)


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
