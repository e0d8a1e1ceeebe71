"""A small likeness of a graph, whose exact solution speeds up the eigensolver.

Basins exchange few drifters, so the leading eigenvalues crowd at 1 and Krylov methods need
hundreds of products. Those slow modes are nearly constant on groups of close nodes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.graph import Graph

_WHOLE = 0.7  # The share of its volume that a group must keep in a sub-graph.
_MAX_GROUPS = 800  # A dense factorisation of this size costs a few products with a large graph.
_WORTH_SHRINKING = 0.8
_FEW_GROUPS, _GROUPS_PER_ROOT = 250, 2.6
_STILL_FITS = 0.97
_SHIFT = 1e-8  # Makes the Laplacian definite.

# Each node's group, its inverse diagonal, the groups' Cholesky factor, and room for their sums.
Levels = tuple[IntArray, FloatArray, FloatArray, FloatArray]


class Links(NamedTuple):
    """Weights between groups. A pair may be listed several times, in either order."""

    first: IntArray
    second: IntArray
    weight: FloatArray

    def regrouped(self, number: IntArray, share: FloatArray) -> "Links":
        """Renumber the groups and scale both ends. Links within a group, or to none, go."""
        found = Links(*map(np.empty_like, self))
        n = _regroup(*self, number.astype(np.uint32), share, *found)
        return Links(*(part[:n] for part in found))

    def totals(self, n_groups: int) -> FloatArray:
        """Return the weight of each group's links."""
        totals = np.zeros(n_groups)
        _add_to_ends(*self, totals)
        return totals


class Solution(NamedTuple):
    """The Laplacian of merged groups, as its Cholesky factor."""

    factor: FloatArray
    merged: IntArray  # Which of them each group of the first graph joined.
    volume: float  # Of the nodes that it was made for.


@dataclass(frozen=True)
class Coarse:
    """Of the graph first seen: each node's group, degree and own link, and the groups' Q."""

    groups: IntArray
    weights: FloatArray
    diagonal: FloatArray
    volumes: FloatArray
    links: Links
    nodes: IntArray | slice  # Those of the graph first seen that are left.
    numbers: IntArray  # What each of its groups is called now.
    solution: Solution | None = None

    @classmethod
    def of(cls, graph: Graph) -> "Coarse":
        """Build the likeness of a graph."""
        # Nodes that keep to themselves go first, since each may be a mode of its own.
        diagonal = graph.diagonal
        groups, matrix = graph.aggregate(np.argsort(-diagonal / np.maximum(graph.degrees, 1e-300)))
        between = matrix.tocoo()
        once = between.row < between.col
        first, second = (end.compress(once).astype(np.uint32) for end in between.coords)
        links = Links(first, second, between.data.compress(once))
        volumes = np.bincount(groups, graph.degrees)
        nodes = groups, graph.degrees, diagonal
        return cls(*nodes, volumes, links, slice(None), np.arange(len(volumes)))

    def restrict(self, nodes: IntArray) -> "Coarse":
        """Return the likeness of fewer of the first graph's nodes.

        It is approximate, which can only cost iterations.
        """
        # Few nodes go at a time as strays are set aside, and the solution then serves again.
        if self.solution and self.weights[nodes].sum() > _STILL_FITS * self.solution.volume:
            return replace(self, nodes=nodes)
        used = np.bincount(self.numbers[self.groups[nodes]], minlength=len(self.volumes)) > 0
        if used.sum() > _WORTH_SHRINKING * len(used):
            return replace(self, nodes=nodes, solution=None)
        number = np.cumsum(used) - 1
        links, volumes = self.links.regrouped(number, used.astype(float)), self.volumes[used]
        numbers = number[self.numbers]
        return replace(
            self, volumes=volumes, links=links, nodes=nodes, numbers=numbers, solution=None
        )

    def preconditioner(self, graph: Graph) -> Levels:
        """Return what `two_levels` needs to apply an approximate inverse of D − Q."""
        factor, merged, _ = self.solution or self._solve(_MAX_GROUPS, graph.offset)
        jacobi = 1 / np.maximum(graph.degrees - self.diagonal[self.nodes], _SHIFT * graph.degrees)
        return merged.take(self.groups[self.nodes]), jacobi, factor, np.empty(len(factor))

    def for_one_vector(self) -> "Coarse":
        """Solve on so few groups that a step on them costs less than a product."""
        if self.solution:
            return self
        most = _GROUPS_PER_ROOT * len(self.groups[self.nodes]) ** 0.5
        return replace(self, solution=self._solve(int(min(max(most, _FEW_GROUPS), _MAX_GROUPS)), 0))

    def _solve(self, most_groups: int, offset: float) -> Solution:
        merged, links = self._few_groups(most_groups)
        weights = self.weights[self.nodes]
        leak = np.bincount(merged[self.groups[self.nodes]], _SHIFT * weights + offset)
        laplacian = np.diag(leak + links.totals(len(leak)))
        _subtract_below(*links, laplacian)
        # NumPy's factorisation releases the GIL, and SciPy's does not.
        return Solution(np.linalg.cholesky(laplacian), merged.astype(np.uint32), weights.sum())

    def _few_groups(self, most: int) -> tuple[IntArray, Links]:
        """Merge groups until a dense solve is cheap. Return what each joined, and the links."""
        groups = self.numbers[self.groups[self.nodes]]
        volumes = np.bincount(groups, self.weights[self.nodes], len(self.volumes))
        used = volumes > 0
        share = volumes / np.where(used, self.volumes, 1)
        number = np.cumsum(used) - 1
        merged = number
        links = self.links.regrouped(number, share)
        volumes = volumes[used]
        # A cut leaves scraps of groups, whose links are poorly known. They join whole ones.
        whole = share[used] > _WHOLE
        leaving = np.flatnonzero(~whole)
        welcome = np.where(whole, volumes**-0.5, 0.0)
        while True:
            number = _join(links, leaving, welcome)
            merged = number[merged]
            volumes = np.bincount(number, volumes)
            links = links.regrouped(number, np.ones(len(number)))
            excess = len(volumes) - most
            if excess <= 0:
                return merged[self.numbers], links
            # The groups that leak most are the least likely to hold a slow mode of their own.
            # At least two leave, so that even groups without links find a partner.
            leaks = links.totals(len(volumes)) / volumes
            order = np.argsort(-leaks, kind="stable")
            leaving = order[: min(excess, len(volumes) // 2) + 1]
            welcome = volumes**-0.5


def _join(links: Links, leaving: IntArray, welcome: FloatArray) -> IntArray:
    """Join some groups to their closest welcoming neighbours. Return all groups' new numbers."""
    closest = np.full(len(welcome), -1)
    most = np.zeros(len(welcome))
    _closest(*links, welcome, most, closest)
    # Groups with nowhere to go gather in one.
    stranded = leaving[closest[leaving] < 0]
    closest[stranded] = stranded[:1]
    hosts = np.arange(len(welcome))
    _move(leaving, closest, hosts, np.zeros(len(hosts), bool))
    return (np.cumsum(hosts == np.arange(len(hosts))) - 1)[hosts]


@kernel
def _move(leaving: IntArray, closest: IntArray, hosts: IntArray, hosting: BoolArray) -> None:
    """No guest becomes a host, or an even chain would collapse into one long group."""
    for group in leaving:
        host = closest[group]
        if hosts[host] == host and not hosting[group]:
            hosts[group] = host
            hosting[host] = True


@kernel
def _regroup(
    first: IntArray,
    second: IntArray,
    weight: FloatArray,
    number: IntArray,
    share: FloatArray,
    new_first: IntArray,
    new_second: IntArray,
    new_weight: FloatArray,
) -> int:
    n = np.uint64(0)
    for k in range(len(weight)):
        one, other = number[first[k]], number[second[k]]
        scaled = weight[k] * share[first[k]] * share[second[k]]
        new_first[n], new_second[n], new_weight[n] = one, other, scaled
        # Every link is written, but only those kept advance: a branch would be mispredicted.
        n += np.uint64((scaled > 0) & (one != other))
    return int(n)


@kernel
def _add_to_ends(first: IntArray, second: IntArray, weight: FloatArray, totals: FloatArray) -> None:
    for k in range(len(weight)):
        totals[first[k]] += weight[k]
        totals[second[k]] += weight[k]


@kernel
def _subtract_below(
    first: IntArray, second: IntArray, weight: FloatArray, matrix: FloatArray
) -> None:
    for k in range(len(weight)):
        matrix[max(first[k], second[k]), min(first[k], second[k])] -= weight[k]


@kernel
def _closest(
    first: IntArray,
    second: IntArray,
    weight: FloatArray,
    welcome: FloatArray,
    most: FloatArray,
    closest: IntArray,
) -> None:
    for k in range(len(weight)):
        for guest, host in ((first[k], second[k]), (second[k], first[k])):
            pull = weight[k] * welcome[host]
            if pull > most[guest]:
                most[guest], closest[guest] = pull, host


@kernel.summing
def two_levels(levels: Levels, vector: FloatArray, result: FloatArray) -> None:
    """Add Jacobi's step to the exact solution on the groups, whose Laplacian is factor·factorᵀ."""
    groups, jacobi, factor, sums = levels
    n = len(factor)
    for a in range(n):
        sums[a] = 0.0
    for i in range(len(groups)):
        sums[groups[i]] += vector[i]
    for a in range(n):
        known = 0.0
        for b in range(a):
            known += factor[a, b] * sums[b]
        sums[a] = (sums[a] - known) / factor[a, a]
    for a in range(n - 1, -1, -1):
        sums[a] = solved = sums[a] / factor[a, a]
        for b in range(a):
            sums[b] -= factor[a, b] * solved
    for i in range(len(groups)):
        result[i] = jacobi[i] * vector[i] + sums[groups[i]]
