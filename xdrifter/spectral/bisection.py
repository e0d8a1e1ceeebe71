"""Split one connected graph in two, at the best threshold on its Fiedler vector."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.eigen import NEGLIGIBLE, fix_signs
from xdrifter.spectral.fiedler import Fiedler
from xdrifter.spectral.graph import Graph
from xdrifter.threads import side_by_side

# Tolerances. One node that changes sides can alter later splits, and NCut by a percent. At the last
# of these, NCut was within 0.05% of a far tighter solve's on each of 48 large graphs.
_FOR_STRAYS, _FOR_POCKETS, _FOR_SPLITS = 1e-4, 5e-4, 2e-6
_FEW_NODES, _MOST_EASING = 50, 50  # Strays stand out more clearly among more nodes.
_WORTH_A_TRIAL = 2500  # Nodes. On fewer, the last steps cost less than a second sweep.
_POCKET = 0.05  # Of the nodes.
_CLEAR_LEAD = 1e-3  # Of the cost.
_MOST_OF_IT = 0.5
_WORTH_TWO_SWEEPS = 5000
_TIED = 1e-10  # Of the vector's range. No threshold parts values that only rounding tells apart.


class Sweep(NamedTuple):
    """Every threshold on a vector. Threshold i parts ``order[:i + 1]`` from the rest.

    `low` and `high` are the two sides' terms of NCut, infinite where values are tied.
    """

    order: IntArray
    low: FloatArray
    high: FloatArray

    def best(self, eigenvalue: float) -> Split:
        """Return the split at the threshold with the least NCut."""
        order, best = self.order, int(np.argmin(self.low + self.high))
        below = np.zeros(len(order), bool)
        below[order[: best + 1]] = True
        sides, costs = (
            (np.flatnonzero(below), np.flatnonzero(~below)),
            (self.low[best], self.high[best]),
        )
        return Split(sides, costs, order[:0].copy(), eigenvalue).larger_first(np.arange(len(order)))

    @property
    def is_clear(self) -> bool:
        """Whether no other threshold is so near the best that a slight error could decide."""
        costs = self.low + self.high
        return np.count_nonzero(costs <= (1 + _CLEAR_LEAD) * costs.min()) == 1


class Split(NamedTuple):
    """Two sides, the larger first, with their terms of NCut, and the outliers met on the way."""

    sides: tuple[IntArray, IntArray]
    costs: tuple[float, float]
    outliers: IntArray
    eigenvalue: float

    def larger_first(self, names: IntArray) -> Split:
        """Order the sides. Of two equally large ones, that with the lowest name goes first."""
        first, second = self.sides
        if len(first) == len(second):
            in_order = names[first].min() < names[second].min()
        else:
            in_order = len(first) > len(second)
        return self if in_order else self._replace(sides=(second, first), costs=self.costs[::-1])


def bisect(
    graph: Graph, volumes: FloatArray, search: Fiedler, minimum: int
) -> tuple[Split, FloatArray | None] | None:
    """Return the split and, if it has converged, its vector. None: all nodes are alike.

    The search goes only as far as the split needs. A few strays stand so far from the rest that a
    rough vector already shows them, and a small pocket often has one clear threshold.
    """
    if not search.is_possible:
        return None
    easing = min(max(len(graph) / _FEW_NODES, 1), _MOST_EASING)
    value, vector = search.solve(easing * _FOR_STRAYS)
    masses = vector**2 * graph.degrees
    if _rests_on_few(masses, minimum - 1):
        split = sweep(graph, fix_signs(vector[None])[0], volumes).best(value)
        if len(split.sides[1]) < minimum:
            return split, None
    if len(graph) >= _WORTH_A_TRIAL and _rests_on_few(masses, int(_POCKET * len(graph))):
        value, vector = search.solve(_FOR_POCKETS)
        trial = sweep(graph, fix_signs(vector[None])[0], volumes)
        if trial.is_clear and value >= NEGLIGIBLE:
            return trial.best(value), vector
    value, vector = search.solve(_FOR_SPLITS)
    search.end()
    if value < NEGLIGIBLE:
        return None
    return sweep(graph, fix_signs(vector[None])[0], volumes).best(value), vector


def _rests_on_few(masses: FloatArray, few: int) -> bool:
    return few > 0 and np.partition(masses, -few)[-few:].sum() > _MOST_OF_IT * masses.sum()


def sweep(graph: Graph, vector: FloatArray, volumes: FloatArray) -> Sweep:
    """Score all thresholds exactly, with `volumes` from the whole graph."""
    order = np.argsort(vector)
    # Each end is swept to the middle.
    halves = order[: len(order) // 2], order[: len(order) // 2 : -1]
    both = side_by_side if len(order) > _WORTH_TWO_SWEEPS else map
    from_low, from_high = both(graph.sweep, halves)
    low, high = np.empty(len(order) - 1), np.empty(len(order) - 1)
    tied = _TIED * (vector[order[-1]] - vector[order[0]])
    _score(order, from_low, from_high, graph.degrees, volumes, vector, tied, low, high)
    return Sweep(order, low, high)


@kernel
def _score(
    order: IntArray,
    from_low: FloatArray,
    from_high: FloatArray,
    degrees: FloatArray,
    volumes: FloatArray,
    vector: FloatArray,
    tied: float,
    low: FloatArray,
    high: FloatArray,
) -> None:
    """Fill in both sides' terms, given the weight within the smaller side at each threshold."""
    total = degree = volume = 0.0
    for i in range(len(degrees)):
        total += degrees[i]
    for i in range(len(low)):
        degree, volume = degree + degrees[order[i]], volume + volumes[order[i]]
        # Q(rest, rest) = Q(all, all) − 2 Q(S, all) + Q(S, S).
        excess = total - 2 * degree
        within = from_low[i] if i < len(from_low) else from_high[len(low) - 1 - i] - excess
        is_tied = vector[order[i + 1]] - vector[order[i]] <= tied
        low[i] = np.inf if is_tied else 1 - within / volume
        high[i] = within + excess if i < len(from_low) else from_high[len(low) - 1 - i]
    volume = 0.0
    for i in range(len(low), 0, -1):
        volume += volumes[order[i]]
        high[i - 1] = 1 - high[i - 1] / volume
