"""Find the best split of one cluster (Wichmann et al. 2020, steps H3 to H5)."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.eigen import NEGLIGIBLE, leading_pairs
from xdrifter.spectral.graph import Graph, ranked_components

_TIED = 1e-10  # Of the vector's range. No threshold parts values that only rounding tells apart.


class Sweep(NamedTuple):
    """Every threshold on a vector. Threshold i parts ``order[:i + 1]`` from the rest.

    `low` and `high` are the two sides' terms of NCut, infinite where values are tied.
    """

    order: IntArray
    low: FloatArray
    high: FloatArray


class Split(NamedTuple):
    """Two sides, the larger first, with their terms of NCut, and the outliers met on the way."""

    sides: tuple[IntArray, IntArray]
    costs: tuple[float, float]
    outliers: IntArray
    eigenvalue: float


def sweep(graph: Graph, vector: FloatArray, volumes: FloatArray) -> Sweep:
    """Score all thresholds exactly, with `volumes` from the whole graph."""
    order = np.argsort(vector)
    low, high = (1 - graph.sweep(way) / np.cumsum(volumes[way]) for way in (order, order[::-1]))
    tied = np.diff(vector[order]) <= _TIED * np.ptp(vector)
    return Sweep(order, np.where(tied, np.inf, low[:-1]), high[-2::-1])


def best_split(
    whole: Graph, nodes: IntArray, coarse: Coarse, minimum: int, seed: int
) -> Split | None:
    """Split `nodes`, setting aside groups under `minimum`. None means that they are final."""
    rest, graph = nodes, whole.restrict(nodes)
    while len(rest) >= 2 * minimum:
        component = ranked_components(graph)
        if component.any():
            keep = np.bincount(component)[component] >= minimum
            eigenvalue, vector = 1.0, component.astype(np.float64)
        else:
            values, vectors = leading_pairs(graph, 1, seed, coarse.restrict(rest))
            if not len(values) or values[0] < NEGLIGIBLE:
                return None
            keep = np.ones(len(rest), bool)
            eigenvalue, vector = float(values[0]), vectors[0]

        if keep.all():
            order, low, high = sweep(graph, vector, whole.degrees[rest])
            best = int(np.argmin(low + high))
            halves = [
                (np.sort(order[: best + 1]), low[best]),
                (np.sort(order[best + 1 :]), high[best]),
            ]
            halves.sort(key=lambda half: (-len(half[0]), half[0][0]))
            (large, large_cost), (small, small_cost) = halves
            if len(small) >= minimum:
                outliers = np.setdiff1d(nodes, rest, assume_unique=True)
                return Split(
                    (rest[large], rest[small]), (large_cost, small_cost), outliers, eigenvalue
                )
            keep[small] = False
        rest, graph = rest[keep], graph.restrict(np.flatnonzero(keep))
    return None
