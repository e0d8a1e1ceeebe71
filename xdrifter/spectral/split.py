"""Find the best split of one cluster (Wichmann et al. 2020, steps H3 to H5)."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.eigen import NEGLIGIBLE, converging_pairs
from xdrifter.spectral.graph import Graph, ranked_components

_FOR_STRAYS, _FOR_SPLITS = 1e-4, 1e-6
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

    def larger_first(self, names: IntArray) -> "Split":
        """Order the sides. Of two equally large ones, that with the lowest name goes first."""
        first, second = self.sides
        if len(first) == len(second):
            in_order = names[first].min() < names[second].min()
        else:
            in_order = len(first) > len(second)
        return self if in_order else self._replace(sides=(second, first), costs=self.costs[::-1])


def sweep(graph: Graph, vector: FloatArray, volumes: FloatArray) -> Sweep:
    """Score all thresholds exactly, with `volumes` from the whole graph."""
    order = np.argsort(vector)
    within = graph.sweep(order)
    ordered = volumes[order]
    # Q(rest, rest) = Q(all, all) − 2 Q(S, all) + Q(S, S), which spares a second pass.
    links = np.cumsum(graph.degrees[order])
    low = 1 - within / np.cumsum(ordered)
    within_rest = (links[-1] - 2 * links + within)[:-1]
    volume_of_rest = np.cumsum(ordered[::-1])[-2::-1]
    high = 1 - within_rest / volume_of_rest
    tied = np.diff(vector[order]) <= _TIED * np.ptp(vector)
    return Sweep(order, np.where(tied, np.inf, low[:-1]), high)


def best_split(
    whole: Graph, nodes: IntArray, coarse: Coarse, minimum: int, seed: int
) -> Split | None:
    """Split `nodes`, setting aside groups under `minimum`. None means that they are final."""
    rest = nodes
    graph = whole.restrict(nodes)
    while len(rest) >= 2 * minimum:
        volumes = whole.degrees[rest]
        component = ranked_components(graph)
        keep = np.bincount(component)[component] >= minimum
        if keep.all():
            split: Split | None
            if component.any():
                split = _best_threshold(graph, component.astype(np.float64), volumes, 1.0)
            else:
                split = _spectral_split(graph, volumes, coarse.restrict(rest), minimum, seed)
            if split is None:
                return None
            large, small = split.sides
            if len(small) >= minimum:
                outliers = np.setdiff1d(nodes, rest, assume_unique=True)
                return split._replace(sides=(rest[large], rest[small]), outliers=outliers)
            keep[small] = False
        rest = rest[keep]
        graph = graph.restrict(np.flatnonzero(keep))
    return None


def _spectral_split(
    graph: Graph, volumes: FloatArray, coarse: Coarse, minimum: int, seed: int
) -> Split | None:
    """Split a connected graph by its Fiedler vector.

    A few strays stand so far from the rest that a half-converged vector already shows them.
    """
    tolerances = [_FOR_STRAYS, _FOR_SPLITS] if minimum > 1 else [_FOR_SPLITS]
    for values, vectors in converging_pairs(graph, 1, seed, coarse, tolerances):
        if not len(values) or values[0] < NEGLIGIBLE:
            return None
        split = _best_threshold(graph, vectors[0], volumes, float(values[0]))
        if len(split.sides[1]) < minimum:
            break
    return split


def _best_threshold(
    graph: Graph, vector: FloatArray, volumes: FloatArray, eigenvalue: float
) -> Split:
    order, low, high = sweep(graph, vector, volumes)
    best = int(np.argmin(low + high))
    below = np.zeros(len(order), bool)
    below[order[: best + 1]] = True
    sides = np.flatnonzero(below), np.flatnonzero(~below)
    split = Split(sides, (low[best], high[best]), outliers=order[:0], eigenvalue=eigenvalue)
    return split.larger_first(np.arange(len(order)))
