"""What the core returns, and the rules on sizes and components that every method follows."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray, whole_number
from xdrifter.options import Cut
from xdrifter.spectral.eigen import Spectrum
from xdrifter.spectral.factored import as_graph
from xdrifter.spectral.graph import Graph, ranked_components


class Status(IntEnum):
    """Why a node has a label, or has none."""

    CLUSTERED = 0
    OUTLIER = 1
    COMPONENT_LEFT_OUT = 2
    BACKGROUND = 3
    TOO_LITTLE_OVERLAP = 4
    NO_SHARED_BIN = 5


@dataclass(frozen=True)
class Tree:
    """The history of a hierarchical clustering. Step j makes label j.

    Attributes
    ----------
    parent : array of int
        The label that label j was split from, or -1 for a connected component.
    ncut : array of float
        The normalized cut after step j, with j + 1 clusters.
    eigenvalue : array of float
        The second eigenvalue of the graph that step j split; 1 if it was disconnected.
    branch : array of int
        The last label that each node held, or -1.
    set_aside : array of int
        The step at which each node became an outlier, or -1.
    """

    parent: IntArray
    ncut: FloatArray
    eigenvalue: FloatArray
    branch: IntArray
    set_aside: IntArray

    @property
    def labels(self) -> IntArray:
        """Each node's leaf, or -1."""
        return np.where(self.set_aside < 0, self.branch, -1)

    def ancestors(self, n_clusters: int) -> IntArray:
        """Return what each label was with `n_clusters` clusters. A last entry keeps -1."""
        ancestor = np.append(np.arange(len(self.parent), dtype=np.int32), np.int32(-1))
        for label in range(n_clusters, len(self.parent)):
            ancestor[label] = ancestor[self.parent[label]]
        return ancestor

    def cut(self, n_clusters: int) -> Tree:
        """Return the tree as it stood with `n_clusters` clusters."""
        kept = slice(n_clusters)
        steps = self.parent[kept], self.ncut[kept], self.eigenvalue[kept]
        set_aside = np.where(self.set_aside < n_clusters, self.set_aside, -1)
        return Tree(*steps, self.ancestors(n_clusters)[self.branch], set_aside)

    def partition(self, component: IntArray, min_cluster_size: int) -> Partition:
        """Return the leaves."""
        labels = self.labels
        status = np.zeros(len(labels), np.int8)
        status[self.set_aside >= 0] = Status.OUTLIER
        status[self.branch < 0] = Status.COMPONENT_LEFT_OUT
        return Partition(labels, status, component, float(self.ncut[-1]), min_cluster_size, self)


@dataclass(frozen=True)
class Partition:
    """A clustering of a graph's nodes.

    Attributes
    ----------
    labels : array of int
        Each node's cluster, or -1.
    status : array of int
        Each node's `Status`.
    component : array of int
        Each node's connected component, numbered from the largest down.
    ncut : float
        The normalized cut, with volumes from the whole graph.
    min_cluster_size : int
        The minimum that was used.
    tree : Tree or None
        The history of the splits, where the method has one.
    spectrum : Spectrum or None
        The eigenpairs that embedded the nodes, with NaN for nodes that were not embedded.
    """

    labels: IntArray
    status: IntArray
    component: IntArray
    ncut: float
    min_cluster_size: int
    tree: Tree | None = None
    spectrum: Spectrum | None = None

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1


class Problem(NamedTuple):
    """A checked request. The first `n_roots` components start as clusters."""

    graph: Graph
    n_clusters: int
    minimum: int
    seed: int
    component: IntArray
    n_roots: int

    @classmethod
    def of(cls, graph: Any, cut: Cut) -> Problem:
        graph, n_clusters = as_graph(graph), whole_number("n_clusters", cut.n_clusters)
        minimum = cut.min_cluster_size
        if isinstance(minimum, str):  # "auto" is 0.2% of the nodes, rounded up, and at least 2.
            minimum = max(2, math.ceil(len(graph) / 500))
        component = ranked_components(graph)
        sizes = np.bincount(component[graph.degrees > 0], minlength=1)
        if sizes[0] < minimum:
            raise NothingConnectedError(
                f"The largest connected group has {sizes[0]} of the {len(graph)} nodes, fewer "
                f"than min_cluster_size={minimum}. Lower it, or link more nodes."
            )
        n_large = int(np.sum(sizes >= minimum))
        n_roots = 1 if cut.components == "largest" else min(n_large, n_clusters)
        return cls(graph, n_clusters, minimum, cut.random_state, component, n_roots)


class NothingConnectedError(ValueError):
    """No connected component is large enough to be a cluster."""
