"""An approximate inverse of L = D − Q, which speeds up the eigensolvers.

Basins exchange few drifters, so the leading eigenvalues crowd at 1 and Krylov methods need hundreds
of products. Those slow modes hardly change if each patch of bins is taken for one bin. With P the
share of each node's degree that each patch accounts for, Woodbury's identity then gives
L⁻¹ ≈ D⁻¹ + P K⁻¹ Pᵀ, where K is the small Laplacian of the links PᵀDP.
"""

from typing import NamedTuple

import numpy as np

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.patches import FEW_PATCHES, Patches
from xdrifter.spectral.rows import strips
from xdrifter.threads import side_by_side

_MOST_PATCHES = 800  # A dense factorisation of this size costs a few products with a large graph.
_PATCHES_PER_ROOT = 2.0
_SHIFT = 1e-8  # Makes the Laplacian definite.
_KEPT = 4  # A node's largest shares. The loops below spell out this many.


class Preconditioner(NamedTuple):
    """Each node's main patches, their shares and its inverse diagonal, and K's Cholesky factor."""

    patches: IntArray
    shares: FloatArray
    jacobi: FloatArray
    factor: FloatArray
    volumes: FloatArray  # Of the patches.
    sums: FloatArray  # Room for a vector on the patches.

    @classmethod
    def of(cls, graph: Graph, patches: Patches, for_one_vector: bool = False) -> Preconditioner:
        """Build it. For one vector, a step on the patches must cost less than a product."""
        most = int(_PATCHES_PER_ROOT * len(graph) ** 0.5) if for_one_vector else _MOST_PATCHES
        patch = patches.of_columns(graph, min(max(most, FEW_PATCHES), _MOST_PATCHES))
        n, (matrix, by_row, by_column) = int(patch.max()) + 1, graph.terms()
        indptr, indices, data = matrix.arrays
        # Places without a share name all manner of patches, so that no one sum holds up the rest.
        main = np.resize(np.arange(n, dtype=np.uint16), (len(graph), _KEPT))
        shares = np.zeros(main.shape, np.float32)
        if graph.columns_are_nodes:
            main[:, 0], shares[:, 0] = patch, 1

        def link(strip: slice) -> FloatArray:
            links, room = np.zeros((n, n)), (np.zeros((n, 4)), *np.full((2, n + 1), -1, np.int32))
            rows = indptr[strip.start :], indices, data, by_row[strip]
            _share(*rows, by_column, patch, *room, main[strip], shares[strip], links)
            return links

        jacobi, volumes = graph.diagonal, np.zeros(n)
        laplacian, *others = side_by_side(link, strips(indptr))
        for other in others:
            laplacian += other
        _finish(laplacian, main, shares, graph.degrees, graph.offset, volumes, jacobi)
        # NumPy's factorisation releases the GIL, and SciPy's does not.
        return cls(main, shares, jacobi, np.linalg.cholesky(laplacian), volumes, np.empty(n))

    def restrict(self, nodes: IntArray) -> Preconditioner:
        """Keep it for nearly all of its nodes. That is approximate, and can only cost steps."""
        patches, shares = self.patches.take(nodes, axis=0), self.shares.take(nodes, axis=0)
        return self._replace(patches=patches, shares=shares, jacobi=self.jacobi.take(nodes))


@kernel.fusing
def _share(
    indptr: IntArray,
    indices: IntArray,
    data: Array,
    by_row: FloatArray,
    by_column: FloatArray,
    patch: IntArray,
    sums: FloatArray,
    seen_by: IntArray,
    found: IntArray,
    main: IntArray,
    shares: FloatArray,
    links: FloatArray,
) -> None:
    """Find each row's `main` patches unless it has one, and link those with all of its patches."""
    for row in range(len(by_row)):
        n = np.uint64(0)
        for k in range(indptr[row], indptr[row + 1]):
            # Every patch is written, but only a new one advances.
            found[n] = own = patch[indices[k]]
            n += np.uint64(seen_by[own] != row)
            seen_by[own] = row
            # Neighbouring entries share a patch, and would each wait for the last sum.
            sums[own, k & np.uint64(3)] += data[k] * by_column[indices[k]]
        # A key is a weight whose last bits name its patch, so that ranking needs no branch.
        a = b = c = d = np.int64(0)
        for place in range(n):
            own = np.uint16(found[place])
            sums[own, 0] += sums[own, 1] + sums[own, 2] + sums[own, 3]
            key = np.float64(sums[own, 0]).view(np.int64) & ~0xFFFF | own
            a, key = max(a, key), min(a, key)
            b, key = max(b, key), min(b, key)
            c, d = max(c, key), max(d, min(c, key))
        if shares[row, 0] == 0:
            ranked = (a, b, c, d)
            total = 0.0
            for rank in range(_KEPT):
                total += np.int64(ranked[rank]).view(np.float64)
            for rank in range(_KEPT):
                main[row, rank] = ranked[rank] & 0xFFFF if ranked[rank] else main[row, rank]
                shares[row, rank] = np.int64(ranked[rank]).view(np.float64) / total
        for place in range(n):
            own = np.uint16(found[place])
            weight = by_row[row] * sums[own, 0]
            sums[own, 0] = sums[own, 1] = sums[own, 2] = sums[own, 3] = 0.0
            for rank in range(_KEPT):
                links[own, main[row, rank]] += weight * shares[row, rank]


@kernel.summing
def _finish(
    links: FloatArray,
    main: IntArray,
    shares: FloatArray,
    degrees: FloatArray,
    offset: float,
    volumes: FloatArray,
    diagonal: FloatArray,
) -> None:
    """Turn `links` into the lower half of K, and the `diagonal` of Q into Jacobi's factors."""
    for a in range(len(links)):
        for b in range(len(links)):
            volumes[a] += links[a, b]
        links[a, a] = _SHIFT * volumes[a] + 1e-300
        for b in range(a):
            weight = (links[a, b] + links[b, a]) / 2
            links[a, b] = -weight
            links[a, a] += weight
            links[b, b] += weight
    for i in range(len(degrees)):
        links[main[i, 0], main[i, 0]] += offset
        # The patches account for a part of each node's link to itself.
        known = (degrees[i] * shares[i, 0]) ** 2 / volumes[main[i, 0]]
        diagonal[i] = 1 / max(degrees[i] - max(diagonal[i] - known, 0.0), _SHIFT * degrees[i])


@kernel.summing
def precondition(
    inverse: Preconditioner, vector: FloatArray, result: FloatArray, repeats: int
) -> None:
    """Add Jacobi's step to the solution on the patches. `repeats` of that bring out slow modes."""
    patches, shares, jacobi, factor, volumes, sums = inverse
    n = len(factor)
    for a in range(n):
        sums[a] = 0.0
    for i in range(len(vector)):
        value = vector[i]
        for rank in range(_KEPT):
            sums[patches[i, rank]] += shares[i, rank] * value
    for repeat in range(repeats + 1):
        if repeat:
            total = volume = 0.0
            for a in range(n):
                total, volume = total + volumes[a] * sums[a], volume + volumes[a]
            for a in range(n):
                sums[a] = volumes[a] * (sums[a] - total / volume)
        for a in range(n):
            known = 0.0
            for b in range(a):
                known += factor[a, b] * sums[b]
            sums[a] = (sums[a] - known) / factor[a, a]
        for a in range(n - 1, -1, -1):
            sums[a] = solved = sums[a] / factor[a, a]
            for b in range(a):
                sums[b] -= factor[a, b] * solved
    for i in range(len(vector)):
        value = jacobi[i] * vector[i]
        for rank in range(_KEPT):
            value += shares[i, rank] * sums[patches[i, rank]]
        result[i] = value
