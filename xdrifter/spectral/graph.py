"""The few operations through which the algorithms see a graph, and its plainest form."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.spectral.rows import Rows


class Graph(ABC):
    """An undirected graph with non-negative weights Q, which need never be formed."""

    degrees: FloatArray
    columns: IntArray  # Those of the matrix that holds it, as the first graph numbered them.
    columns_are_nodes: bool
    offset = 0.0  # The part of each degree that no link accounts for.
    is_huge = False  # Whether a copy should be spared, even at some cost in time.
    # Set to {} to let hierarchical cuts with one seed and rising minimum sizes share their work.
    known_splits: dict[bytes, Any] | None = None

    def __len__(self) -> int:
        return len(self.degrees)

    def fastest_order(self, nodes: IntArray) -> IntArray:
        """Order nodes so that products with their sub-graph run fastest."""
        return nodes

    def small_factors(self) -> tuple[Array, ...] | None:
        """If one thread multiplies by Q = diag(a) G diag(c) Gᵀ diag(a), return what a kernel needs.

        That is G's three arrays, a, c, and room for a vector on the columns.
        """
        return None

    def is_whole(self, nodes: IntArray) -> bool:
        """Say whether these are all the nodes, in order."""
        return len(nodes) == len(self) and bool(np.all(nodes[1:] > nodes[:-1]))

    @abstractmethod
    def restrict(self, nodes: IntArray) -> Self:
        """Return the sub-graph on these nodes, with degrees of its own."""

    @abstractmethod
    def components(self) -> IntArray:
        """Return a number for each node that is equal within a connected component."""

    @abstractmethod
    def sweep(self, order: IntArray) -> FloatArray:
        """Return assoc(S) = Q(S, S) for S = ``order[:1]``, ``order[:2]``, and so on."""

    @abstractmethod
    def associations(self, labels: IntArray) -> FloatArray:
        """Return assoc(S) for each cluster. Nodes labelled -1 belong to none."""

    @abstractmethod
    def multiply(self, vectors: FloatArray) -> FloatArray:
        """Return Q times each row of `vectors`."""

    @property
    @abstractmethod
    def diagonal(self) -> FloatArray:
        """Each node's link to itself."""

    @abstractmethod
    def noise(self, count: int, seed: int) -> FloatArray:
        """Return random vectors on the nodes, as rows."""

    @abstractmethod
    def terms(self) -> tuple[Rows, FloatArray, FloatArray]:
        """Return a matrix, and factors for its rows and columns with which each row sums to Q's."""


class ExplicitGraph(Graph):
    """Nodes linked by the entries of a symmetric matrix. `offset` is added to every degree."""

    columns_are_nodes = True

    def __init__(self, weights: csr_array, offset: float = 0.0) -> None:
        self.weights, self.offset, self.columns = weights, offset, np.arange(weights.shape[0])
        self._rows = Rows.of(weights)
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
        part = type(self)(self.weights[nodes][:, nodes], self.offset)
        part.columns = self.columns[nodes]
        return part

    def components(self) -> IntArray:
        # On a symmetric matrix strong components are the same, and need no transposed copy.
        return connected_components(self.weights, connection="strong")[1]

    def sweep(self, order: IntArray) -> FloatArray:
        place = np.full(len(self), len(order))
        place[order] = np.arange(len(order))
        links = self.weights.tocoo()
        completed = np.maximum(place[links.row], place[links.col])
        return np.cumsum(np.bincount(completed, links.data, len(order))[: len(order)])

    def associations(self, labels: IntArray) -> FloatArray:
        return cluster_sums(cluster_sums(self.weights, labels).T, labels).diagonal()

    def multiply(self, vectors: FloatArray) -> FloatArray:
        return self._rows.collect(vectors)

    @property
    def diagonal(self) -> FloatArray:
        return self.weights.diagonal().astype(np.float64)

    def noise(self, count: int, seed: int) -> FloatArray:
        return np.random.default_rng(seed).standard_normal((count, len(self)))

    def terms(self) -> tuple[Rows, FloatArray, FloatArray]:
        return self._rows, np.ones(len(self)), np.ones(len(self))


def ranked_components(graph: Graph) -> IntArray:
    """Number the components from the largest down, and nodes without any link last."""
    groups = graph.components()
    linked = graph.degrees > 0
    if linked.all() or not linked.any():
        return ranked(groups)
    component = np.empty(len(graph), np.int32)
    component[linked] = ranked(groups[linked])
    component[~linked] = component[linked].max() + 1 + np.arange(np.sum(~linked))
    return component


def ranked(groups: IntArray) -> IntArray:
    """Renumber groups from the largest down. Ties go to the one with the lowest member."""
    if groups.min() == groups.max():
        return np.zeros(len(groups), np.int32)
    _, first, inverse, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    rank = np.empty(len(sizes), np.int32)
    rank[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return rank[inverse]


def checked_weights(matrix: Any, name: str) -> csr_array:
    """Return CSR without duplicates or stored zeros, if all entries are possible."""
    if hasattr(matrix, "dims"):  # A DataArray, such as the accessor's G.
        matrix = matrix.data
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
    weights = csr_array(matrix)
    # Sums of narrower integers could overflow.
    weights = weights if weights.dtype in (np.int32, np.int64) else csr_array(weights, dtype=float)
    if weights.ndim != 2 or 0 in weights.shape:
        raise ValueError(f"{name} must be a matrix with rows and columns, not {weights.shape}.")
    least, most = weights.data.min(initial=1), weights.data.max(initial=1)
    if not 0 <= least <= most < np.inf:
        raise ValueError(f"{name} must be finite and not negative.")
    if least == 0 or not weights.has_canonical_format:
        weights = weights.copy()
        weights.sum_duplicates()
        weights.eliminate_zeros()
    return weights


def cluster_sums(matrix: csr_array, labels: IntArray, n_clusters: int | None = None) -> csr_array:
    """Sum a matrix's rows by cluster, leaving out those labelled -1."""
    return Rows.of(csr_array(matrix)).sums(labels, n_clusters or int(labels.max()) + 1)
