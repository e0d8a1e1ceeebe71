"""A graph given by its sparse, symmetric matrix of weights."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral import kernels
from xdrifter.spectral.factored import checked_weights, cluster_sums
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.products import Rows


class ExplicitGraph(Graph):
    """Nodes linked by the entries of a symmetric matrix. `offset` is added to every degree."""

    def __init__(self, weights: csr_array, offset: float = 0.0) -> None:
        self.weights, self.offset = weights, offset
        self._rows = Rows(weights)
        self.degrees = self.multiply(np.ones((1, weights.shape[0])))[0] + offset

    @classmethod
    def of(cls, weights: Any) -> Self:
        """Check a dense or sparse matrix of weights W, and return the graph of (W + Wᵀ)/2."""
        weights = checked_weights(weights, "weights")
        if weights.shape[0] != weights.shape[1]:
            raise ValueError(f"weights must be square, not {weights.shape}.")
        return cls(csr_array((weights + weights.T) / 2))

    def restrict(self, nodes: IntArray) -> Self:
        if self.is_whole(nodes):
            return self
        return type(self)(self.weights[nodes][:, nodes], self.offset)

    def components(self) -> IntArray:
        from scipy.sparse.csgraph import connected_components

        # On a symmetric matrix strong components are the same, and need no transposed copy.
        return connected_components(self.weights, connection="strong")[1]

    def sweep(self, order: IntArray) -> FloatArray:
        place = np.argsort(order)
        links = self.weights.tocoo()
        completed = np.maximum(place[links.row], place[links.col])
        return np.cumsum(np.bincount(completed, links.data, len(order)))

    def associations(self, labels: IntArray) -> FloatArray:
        return self._between(labels).diagonal()

    def multiply(self, vectors: FloatArray) -> FloatArray:
        return self._rows.collect(vectors)

    @cached_property
    def diagonal(self) -> FloatArray:
        return self.weights.diagonal()

    def noise(self, count: int, seed: int) -> FloatArray:
        return np.random.default_rng(seed).standard_normal((count, len(self)))

    def aggregate(self) -> tuple[IntArray, csr_array]:
        groups = kernels.gather_rows(*self._rows.arrays, self.loners_first(), len(self))
        return groups, self._between(groups)

    def _between(self, labels: IntArray) -> csr_array:
        return csr_array(cluster_sums(cluster_sums(self.weights, labels).T, labels))
