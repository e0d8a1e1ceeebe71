"""Hierarchical normalized cuts (Wichmann et al. 2020, Algorithm 2)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xdrifter.common import IntArray, whole_number
from xdrifter.spectral.factored import as_graph
from xdrifter.spectral.graph import ranked_components
from xdrifter.spectral.partition import Partition, Tree, count_roots, resolve_minimum
from xdrifter.spectral.split import Split, best_split


@dataclass
class _Leaf:
    nodes: IntArray
    cost: float
    solved: bool = False
    split: Split | None = None

    @property
    def rise(self) -> float:
        """How much NCut grows if this leaf is split, rounded so that equal rises tie."""
        return np.inf if self.split is None else round(sum(self.split.costs) - self.cost, 13)


def hierarchical(
    graph: Any,
    n_clusters: int = 10,
    *,
    min_cluster_size: int | str = "auto",
    components: str = "all",
    random_state: int = 0,
) -> Partition:
    """Split one cluster at a time, always where the normalized cut grows least.

    Parameters
    ----------
    graph : sparse array or Graph
        The counts G, with one row for each node, or a graph.
    n_clusters : int
        How many clusters to make. Fewer come back if no cluster can be split any more.
    min_cluster_size : int or "auto"
        A smaller group that a split would cut off is set aside as outliers. ``"auto"`` is 0.2% of
        the nodes and at least 2; 1 sets nothing aside.
    components : {"all", "largest"}
        Whether every connected component of that size starts as a cluster, or only the largest.
    random_state : int
        Seeds the eigensolver.

    Returns
    -------
    Partition
    """
    graph = as_graph(graph)
    n_clusters = whole_number("n_clusters", n_clusters)
    seed = whole_number("random_state", random_state, 0)
    minimum = resolve_minimum(min_cluster_size, len(graph))
    component = ranked_components(graph)
    n_roots = count_roots(component, graph.degrees, n_clusters, minimum, components)

    leaves = [_Leaf(np.flatnonzero(component == root), 0.0) for root in range(n_roots)]
    steps = [(-1, 0.0, 1.0)] * n_roots
    branch = np.where(component < n_roots, component, -1)
    set_aside = np.full(len(graph), -1, np.int32)
    while len(leaves) < n_clusters:
        for leaf in leaves:
            if not leaf.solved:
                leaf.split, leaf.solved = best_split(graph, leaf.nodes, minimum, seed), True
        parent = int(np.argmin([leaf.rise for leaf in leaves]))
        if (split := leaves[parent].split) is None:
            break
        branch[split.sides[1]] = set_aside[split.outliers] = len(leaves)
        leaves[parent], child = map(_Leaf, split.sides, split.costs)
        leaves.append(child)
        steps.append((parent, sum(leaf.cost for leaf in leaves), split.eigenvalue))

    parents, cuts, eigenvalues = map(np.array, zip(*steps, strict=True))
    tree = Tree(parents.astype(np.int32), cuts, eigenvalues, branch, set_aside)
    return tree.partition(component, minimum)
