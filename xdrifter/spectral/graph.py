"""The few operations through which the algorithms see a graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from xdrifter.common import FloatArray, IntArray


class Eigenproblem(NamedTuple):
    """A symmetric operator with the non-zero spectrum of D^(-1/2) Q D^(-1/2).

    `trivial` is its unit eigenvector of eigenvalue 1. `lift` turns any of its eigenvectors into
    the matching eigenvector of the random walk D⁻¹Q, up to scale.
    """

    apply: Callable[[FloatArray], FloatArray]
    trivial: FloatArray
    start: FloatArray
    lift: Callable[[FloatArray], FloatArray]


class Graph(ABC):
    """An undirected graph with non-negative weights Q, which need never be formed."""

    degrees: FloatArray

    def __len__(self) -> int:
        return len(self.degrees)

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
    def eigenproblem(self, seed: int) -> Eigenproblem:
        """Return the spectral problem of this graph, which must be connected."""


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
    _, first, inverse, sizes = np.unique(groups, True, True, True)
    rank = np.empty(len(sizes), np.int32)
    rank[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return rank[inverse]
