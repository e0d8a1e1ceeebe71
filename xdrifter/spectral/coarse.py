"""A small likeness of a graph, whose exact solution speeds up the eigensolver.

Basins exchange few drifters, so the leading eigenvalues crowd at 1 and Krylov methods need
hundreds of products. Those slow modes are nearly constant on groups of close nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral import kernels
from xdrifter.spectral.graph import Graph

_WHOLE = 0.7  # The share of its volume that a group must keep in a sub-graph.
_MAX_GROUPS = 1000  # A dense factorisation of this size costs a few products with a large graph.
_SHIFT = 1e-8  # Makes the Laplacian definite.


@dataclass(frozen=True)
class Coarse:
    """Each node's group and weight, and the groups' volumes and links in the graph first seen."""

    groups: IntArray
    weights: FloatArray
    volumes: FloatArray
    links: csr_array

    @classmethod
    def of(cls, graph: Graph) -> "Coarse":
        """Build the likeness of a graph."""
        groups, links = graph.aggregate()
        return cls(groups, graph.degrees, np.bincount(groups, graph.degrees), links)

    def restrict(self, nodes: IntArray) -> "Coarse":
        """Return the likeness of a sub-graph. It is approximate, which can only cost iterations."""
        return replace(self, groups=self.groups[nodes], weights=self.weights[nodes])

    def preconditioner(self, graph: Graph) -> Callable[[FloatArray], FloatArray]:
        """Return an approximate inverse of the normalized Laplacian, for rows of vectors."""
        groups, links = self._few_groups()
        laplacian = -links.toarray()
        leak = np.bincount(groups, _SHIFT * self.weights + graph.offset)
        np.fill_diagonal(laplacian, leak - laplacian.sum(axis=1))
        factor, _ = dpotrf(laplacian.T, overwrite_a=True, clean=False)
        root = np.sqrt(graph.degrees)
        jacobi = 1 / np.maximum(1 - graph.diagonal / graph.degrees, _SHIFT)

        def apply(vectors: FloatArray) -> FloatArray:
            sums = np.array([np.bincount(groups, root * vector) for vector in vectors])
            solution, _ = dpotrs(factor, sums.T)
            return jacobi * vectors + root * solution.T.take(groups, axis=1)

        return apply

    def _few_groups(self) -> tuple[IntArray, csr_array]:
        """Merge groups until a dense solve is cheap. Return the nodes' groups, and their links."""
        volumes = np.bincount(self.groups, self.weights, len(self.volumes))
        share, used = volumes / self.volumes, volumes > 0
        number = np.cumsum(used) - 1
        groups, links = number[self.groups], _regroup(self.links, number, share)
        volumes, whole = volumes[used], share[used] > _WHOLE
        # A cut leaves scraps of groups, whose links are poorly known. They join whole ones.
        leaving, welcome = np.flatnonzero(~whole), whole * volumes**-0.5
        while True:
            number = _join(links, leaving, welcome)
            groups, volumes = number[groups], np.bincount(number, volumes)
            links = _regroup(links, number, np.ones(len(number)))
            if (excess := len(volumes) - _MAX_GROUPS) <= 0:
                return groups, links
            # The groups that leak most are the least likely to hold a slow mode of their own.
            order = np.argsort(-links.sum(axis=1) / volumes, kind="stable")
            leaving, welcome = order[: min(excess, len(volumes) // 2 + 1)], volumes**-0.5


def _regroup(links: csr_array, number: IntArray, share: FloatArray) -> csr_array:
    """Sum links by the groups' new numbers, scaled by `share` at both ends, without self-links."""
    rows = np.repeat(np.arange(len(number)), np.diff(links.indptr))
    data = links.data * share[rows] * share[links.indices]
    rows, columns = number[rows], number[links.indices]
    kept = (data > 0) & (rows != columns)
    size = int(number.max()) + 1
    return coo_array((data[kept], (rows[kept], columns[kept])), (size, size)).tocsc().tocsr()


def _join(links: csr_array, leaving: IntArray, welcome: FloatArray) -> IntArray:
    """Join some groups to their closest welcoming neighbours. Return all groups' new numbers."""
    indptr, indices, data = kernels.arrays(links)
    closest = kernels.heaviest(indptr, indices, data * welcome[indices])[leaving]
    # Groups with nowhere to go gather in one.
    closest[closest < 0] = leaving[closest < 0][:1]
    pairs = coo_array((np.ones(len(leaving)), (leaving, closest)), links.shape)
    return connected_components(pairs, directed=False)[1]
