"""Hierarchical normalized cuts (Wichmann et al. 2020, Algorithm 2)."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.options import USUAL_CLUSTERS, Cut
from xdrifter.progress import progress
from xdrifter.spectral.bisection import Split, bisect, sweep
from xdrifter.spectral.fiedler import Fiedler
from xdrifter.spectral.graph import Graph, ranked_components
from xdrifter.spectral.partition import Partition, Problem, Tree
from xdrifter.spectral.patches import Patches
from xdrifter.spectral.preconditioner import Preconditioner
from xdrifter.threads import serial_blas, side_by_side

_WORTH_A_THREAD = 1000  # Nodes. Smaller problems spend their time in Python, under the GIL.
_SURE_AMONG, _MOST_AHEAD = 4, 4  # One leaf for every four splits that remain, and four at most.
_BARELY_CHANGED = 0.9  # The share of its nodes, and of its vector, that a graph must keep.


def hierarchical(
    graph: Any,
    n_clusters: int = USUAL_CLUSTERS,
    *,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    random_state: int = Cut.random_state,
    max_ncut: float | None = Cut.max_ncut,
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
    max_ncut : float, optional
        Stop earlier, before a split that would take NCut past this: the paper's own rule.

    Returns
    -------
    Partition
    """
    cut = Cut(
        n_clusters,
        min_cluster_size=min_cluster_size,
        components=components,
        random_state=random_state,
        max_ncut=max_ncut,
    )
    problem = Problem.of(graph, cut)
    graph, n_clusters, minimum, _, component, n_roots = problem
    branch = np.where(component < n_roots, component, -1)
    set_aside = np.full(len(graph), -1, np.int32)
    steps = [(-1, 0.0, 1.0)] * n_roots  # Each label's parent, NCut and eigenvalue.
    if n_roots < n_clusters:
        kept = graph.fastest_order(np.flatnonzero(branch >= 0))
        roots = [np.flatnonzero(branch[kept] == root) for root in range(n_roots)]
        with serial_blas(), progress("Splitting", n_clusters - n_roots) as advance:
            splits = _splits(kept, roots, problem)
            for parent, split, ncut in splits:
                if cut.max_ncut is not None and ncut > cut.max_ncut:
                    break
                label = len(steps)
                branch[kept[split.sides[1]]] = label
                set_aside[kept[split.outliers]] = label
                steps.append((parent, ncut, split.eigenvalue))
                advance()

    parents, cuts, eigenvalues = map(np.array, zip(*steps, strict=True))
    tree = Tree(parents.astype(np.int32), cuts, eigenvalues, branch, set_aside)
    return tree.partition(component, minimum)


@dataclass
class _Leaf:
    """A cluster, its term of NCut, its best split, and the leaves that this would make."""

    nodes: IntArray
    cost: float
    # These serve the next graph to be solved: its own, or a child's.
    guess: FloatArray | None = None
    inverse: Preconditioner | None = None
    split: Split | None = None
    children: list[_Leaf] = field(default_factory=list)

    @property
    def rise(self) -> float:
        # Rounded, so that equal rises tie and the lowest label wins.
        return round(sum(self.split.costs) - self.cost, 13) if self.split else np.inf


def _splits(
    names: IntArray, roots: list[IntArray], problem: Problem
) -> Iterator[tuple[int, Split, float]]:
    """Yield the label of the leaf to split next, its split, and the NCut that follows.

    Each leaf keeps its best split, so a step costs two eigenproblems. `names` holds the nodes'
    numbers as the caller knows them, which decide between equally large sides.
    """
    graph = problem.graph.restrict(names)

    def solve(leaf: _Leaf) -> None:
        split = _best_split(graph, names, noise, patches, leaf, problem)
        leaf.split = split and split.larger_first(names)

    def children(leaf: _Leaf) -> list[_Leaf]:
        assert leaf.split is not None
        sides = zip(leaf.split.sides, leaf.split.costs, strict=True)
        leaf.children = [_Leaf(nodes, cost) for nodes, cost in sides]
        leaf.children[0].guess, leaf.guess = leaf.guess, None
        leaf.children[0].inverse, leaf.inverse = leaf.inverse, None
        return leaf.children

    patches, noise = Patches.of(graph), graph.noise(1, problem.seed)[0] / np.sqrt(graph.degrees)
    leaves = [_Leaf(root, 0.0) for root in roots]
    unsolved = list(leaves)
    if problem.graph.is_huge:
        graph = problem.graph  # Sub-graphs are slower to copy from this, but one copy is spared.
    for left in range(problem.n_clusters - len(roots), 0, -1):
        unsolved.sort(key=lambda leaf: -len(leaf.nodes))
        is_large = len(unsolved) > 1 and len(unsolved[1].nodes) > _WORTH_A_THREAD
        list((side_by_side if is_large else map)(solve, unsolved))
        order = sorted(range(len(leaves)), key=lambda label: leaves[label].rise)
        parent = leaves[order[0]]
        if parent.split is None:
            return
        unsolved = []
        # The children of the next in line keep both threads busy. The first few will surely be
        # split too, and others are tried while a larger leaf would leave a thread idle.
        for rank, label in enumerate([] if parent.children else order[: (left + 1) // 2]):
            leaf, sizes = leaves[label], [len(each.nodes) for each in unsolved]
            is_sure = rank <= min(left // _SURE_AMONG, _MOST_AHEAD - 1)
            is_free = sum(sizes) + len(leaf.nodes) <= 2 * max(sizes, default=0)
            if leaf.split and not leaf.children and (is_sure or is_free):
                unsolved += children(leaf)
        leaves[order[0]], smaller = parent.children
        leaves.append(smaller)
        yield order[0], parent.split, sum(leaf.cost for leaf in leaves)


def _best_split(
    whole: Graph,
    names: IntArray,
    noise: FloatArray,
    patches: Patches,
    leaf: _Leaf,
    problem: Problem,
) -> Split | None:
    """Split a leaf, setting aside groups under the minimum (H3 to H5). None: it is final."""
    minimum, known = problem.minimum, problem.graph.known_splits

    def attempt(rest: IntArray) -> tuple[Split | None, IntArray]:
        """Return a split, or the nodes in small components. The sub-graph is freed on return."""
        guess, inverse, leaf.guess, leaf.inverse = leaf.guess, leaf.inverse, None, None
        key = b"" if known is None else names[rest].tobytes()
        if known and key in known:
            return known[key], rest[:0]

        graph = whole.restrict(names[rest] if whole is problem.graph else rest)
        volumes = problem.graph.degrees.take(names[rest])

        def begin() -> Fiedler | None:
            if not graph.degrees.all():
                return None
            own = inverse or Preconditioner.of(graph, patches, for_one_vector=True)
            return Fiedler(graph, own, noise[rest], guess)

        # Nearly every graph is connected, so the search need not wait to hear it.
        both: Any = side_by_side if len(rest) > _WORTH_A_THREAD else map
        search, component = both(operator.call, (begin, partial(ranked_components, graph)))
        if len(stranded := np.flatnonzero(np.bincount(component)[component] < minimum)):
            return None, stranded
        if component.any():
            return sweep(graph, component.astype(np.float64), volumes).best(1.0), stranded
        found = bisect(graph, volumes, search, minimum)
        split, vector = found or (None, None)
        if split and vector is not None:
            leaf.guess = _guess(graph, vector, split)
        if split and len(split.sides[0]) > _BARELY_CHANGED * len(graph):
            leaf.inverse = search.inverse.restrict(split.sides[0])
        if known is not None:
            known[key] = split
        return split, stranded

    rest, outliers = leaf.nodes, [leaf.nodes[:0]]
    while len(rest) >= 2 * minimum:
        split, small = attempt(rest)
        if not len(small):
            if split is None:
                return None
            large, small = split.sides
            if len(small) >= minimum:
                return split._replace(
                    sides=(rest[large], rest[small]), outliers=np.hstack(outliers)
                )
        outliers.append(rest[small])
        rest = np.delete(rest, small)
    return None


def _guess(graph: Graph, vector: FloatArray, split: Split) -> FloatArray | None:
    """Return the vector on the larger side, if that side will have nearly the same one."""
    large, small = split.sides
    lost = len(small) / len(graph), graph.degrees[small] @ vector[small] ** 2
    return vector[large] if 1 - max(lost) > _BARELY_CHANGED else None
