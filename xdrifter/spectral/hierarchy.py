"""Hierarchical normalized cuts (Wichmann et al. 2020, Algorithm 2)."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from xdrifter.common import IntArray
from xdrifter.options import Cut
from xdrifter.progress import progress
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.partition import Partition, Problem, Tree
from xdrifter.spectral.split import Split, best_split
from xdrifter.threads import serial_blas, side_by_side

_WORTH_A_THREAD = 1000  # Nodes. Smaller problems spend their time in Python, under the GIL.


def hierarchical(
    graph: Any,
    n_clusters: int = Cut.n_clusters,
    *,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    random_state: int = Cut.random_state,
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
    cut = Cut(
        n_clusters,
        min_cluster_size=min_cluster_size,
        components=components,
        random_state=random_state,
    )
    problem = Problem.of(graph, cut)
    graph, n_clusters, minimum, seed, component, n_roots = problem
    branch = np.where(component < n_roots, component, -1)
    set_aside = np.full(len(graph), -1, np.int32)
    steps = [(-1, 0.0, 1.0)] * n_roots  # Each label's parent, NCut and eigenvalue.
    if n_roots < n_clusters:
        kept = graph.fastest_order(np.flatnonzero(branch >= 0))
        graph = graph.restrict(kept)
        roots = [np.flatnonzero(branch[kept] == root) for root in range(n_roots)]
        with serial_blas(), progress("Splitting", n_clusters - n_roots) as advance:
            splits = _splits(graph, kept, roots, minimum, seed)
            for parent, split, ncut in islice(splits, n_clusters - n_roots):
                label = len(steps)
                branch[kept[split.sides[1]]] = label
                set_aside[kept[split.outliers]] = label
                steps.append((parent, ncut, split.eigenvalue))
                advance()

    parents, cuts, eigenvalues = map(np.array, zip(*steps, strict=True))
    tree = Tree(parents.astype(np.int32), cuts, eigenvalues, branch, set_aside)
    return tree.partition(component, minimum)


def _splits(
    graph: Graph, names: IntArray, roots: list[IntArray], minimum: int, seed: int
) -> Iterator[tuple[int, Split, float]]:
    """Yield the label of the leaf to split next, its split, and the NCut that follows.

    Each leaf keeps its best split, so a step costs two eigenproblems. `names` holds the nodes'
    numbers as the caller knows them, which decide between equally large sides.
    """
    solve = partial(best_split, graph, coarse=Coarse.of(graph), minimum=minimum, seed=seed)
    costs = [0.0] * len(roots)
    splits = [solve(root) for root in roots]
    while True:
        # Rounded, so that equal rises tie and the lowest label wins.
        rises = [
            round(sum(split.costs) - cost, 13) if split else np.inf
            for split, cost in zip(splits, costs, strict=True)
        ]
        parent = int(np.argmin(rises))
        split = splits[parent]
        if split is None:
            return
        split = split.larger_first(names)
        costs[parent] = split.costs[0]
        costs.append(split.costs[1])
        yield parent, split, sum(costs)
        both = side_by_side if len(split.sides[1]) > _WORTH_A_THREAD else map
        splits[parent], child = both(solve, split.sides)
        splits.append(child)
