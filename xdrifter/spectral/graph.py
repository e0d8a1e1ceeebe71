"""The few operations through which the algorithms see a graph."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray


class Graph(ABC):
    """An undirected graph with non-negative weights Q, which need never be formed."""

    degrees: FloatArray
    offset = 0.0  # The part of each degree that no link accounts for.

    def __len__(self) -> int:
        return len(self.degrees)

    def fastest_order(self, nodes: IntArray) -> IntArray:
        """Order nodes so that products with their sub-graph run fastest."""
        return nodes

    def is_whole(self, nodes: IntArray) -> bool:
        """Say whether these are all the nodes, in order."""
        return len(nodes) == len(self) and bool(np.all(nodes[1:] > nodes[:-1]))

    def loners_first(self) -> IntArray:
        """Order the nodes by how much they keep to themselves: each may be a mode of its own."""
        return np.argsort(-self.diagonal / np.maximum(self.degrees, 1e-300), kind="stable")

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
    def aggregate(self) -> tuple[IntArray, csr_array]:
        """Gather close nodes into small groups. Return each node's group, and the groups' Q."""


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
