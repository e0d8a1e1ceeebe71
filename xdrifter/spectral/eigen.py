"""The leading eigenvectors of a graph, by a preconditioned block Davidson method."""

from collections.abc import Callable

import numpy as np

from xdrifter.common import FloatArray
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.graph import Graph

NEGLIGIBLE = 1e-10  # An eigenvalue below this is zero, as when all tracks are alike.

# Relative to 1 − λ. Global drifter data has λ = 0.99998, so an absolute tolerance says little.
TIGHT = 1e-7
FOR_VALUES = 1e-3  # An eigenvalue's error is the square of its vector's.
_ROUNDING = 1e-14
_WHOLE_SPACE = 64
_MAX_ITERATIONS = 2000

Operator = Callable[[FloatArray], FloatArray]


def leading_pairs(
    graph: Graph,
    count: int,
    seed: int,
    coarse: Coarse | None = None,
    tolerance: float = TIGHT,
    guess: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Return up to `count` leading eigenvalues of D⁻¹Q, and their right eigenvectors as rows.

    Unless the graph has an offset it must be connected, and its eigenvalue 1 is left out.
    The vectors satisfy vᵀDv = 1. `guess` may be those of a looser solve.
    """
    root = np.sqrt(graph.degrees)
    known = np.empty((0, len(graph))) if graph.offset else root[None] / np.linalg.norm(root)
    count = min(count, len(graph) - len(known))
    if count == 0:
        return np.empty(0), np.empty((0, len(graph)))

    def laplacian(vectors: FloatArray) -> FloatArray:
        return vectors - graph.multiply(vectors / root) / root

    start: FloatArray
    if len(graph) <= max(_WHOLE_SPACE, 8 * count):
        start, precondition = np.eye(len(graph)), lambda vectors: vectors
    else:
        precondition = (coarse or Coarse.of(graph)).preconditioner(graph)
        start = (
            _smoothed(graph.noise(count, seed), precondition, known)
            if guess is None
            else guess * root
        )
    gaps, vectors = _davidson(laplacian, precondition, start, known, count, tolerance)
    values, vectors = 1 - gaps, vectors / root
    # One more step of the walk gives equal nodes exactly equal entries.
    walked = np.abs(values) > 1e-6
    vectors[walked] = graph.multiply(vectors[walked]) / graph.degrees / values[walked, None]
    return values, fix_signs(vectors)


def fix_signs(vectors: FloatArray) -> FloatArray:
    """Flip each row so that its entry of largest magnitude is positive."""
    return vectors * np.where(vectors.max(axis=1) >= -vectors.min(axis=1), 1.0, -1.0)[:, None]


def _smoothed(noise: FloatArray, precondition: Operator, known: FloatArray) -> FloatArray:
    """Bring out the slow modes. Some noise stays, for those that the preconditioner misses."""
    smooth = noise = _orthonormal(noise, known)
    for _ in range(3 if len(noise) else 0):
        smooth = _orthonormal(precondition(smooth), known)
    return np.vstack([smooth + 0.01 * noise[: len(smooth)], noise[len(smooth) :]])


def _davidson(
    operator: Operator,
    precondition: Operator,
    fresh: FloatArray,
    known: FloatArray,
    count: int,
    tolerance: float,
) -> tuple[FloatArray, FloatArray]:
    """Return the `count` smallest eigenpairs that are orthogonal to `known`."""
    capacity, n_known = max(len(fresh), 20 + 5 * count), len(known)
    everything = np.empty((n_known + capacity, fresh.shape[1]))
    everything[:n_known], basis = known, everything[n_known:]
    images, projected, size = np.empty_like(basis), np.empty((capacity, capacity)), 0
    for _ in range(_MAX_ITERATIONS):
        if (lacking := count - size - len(fresh)) > 0:
            # Alike nodes can leave the start with too few directions; any others will do.
            spare = np.random.default_rng(size).standard_normal((lacking, basis.shape[1]))
            fresh = np.vstack([fresh, spare])
        fresh = _orthonormal(fresh, everything[: n_known + size])
        new = slice(size, size := size + len(fresh))
        basis[new], images[new] = fresh, operator(fresh)
        projected[new, :size] = images[new] @ basis[:size].T
        values, mixes = np.linalg.eigh(projected[:size, :size])
        wanted, mix = values[:count], mixes.T[:count]
        vectors = mix @ basis[:size]
        residuals = mix @ images[:size] - wanted[:, None] * vectors
        corrections = precondition(residuals)
        energy = np.einsum("ij,ij->i", corrections, residuals)
        unsettled = energy > tolerance**2 * wanted
        unsettled &= np.einsum("ij,ij->i", residuals, residuals) > _ROUNDING**2
        if size >= count and not (unsettled.any() and len(fresh)):
            return wanted, vectors
        fresh = corrections[unsettled]
        if size + len(fresh) > capacity:
            kept = mixes.T[: 2 * count + 8]
            basis[: len(kept)], images[: len(kept)] = kept @ basis[:size], kept @ images[:size]
            size = len(kept)
            projected[:size, :size] = np.diag(values[:size])
    raise RuntimeError(
        "The eigensolver did not converge: too many eigenvalues are nearly equal. "
        "Try other bins, or another number of clusters."
    )


def _orthonormal(vectors: FloatArray, basis: FloatArray) -> FloatArray:
    """Return orthonormal rows that span what `vectors` add to `basis`."""
    vectors = vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    for _ in range(3):
        vectors = vectors - (vectors @ basis.T) @ basis
        norms, mixes = np.linalg.eigh(vectors @ vectors.T)
        independent = norms > max(1e-26, 1e-13 * norms.max(initial=0))
        vectors = (mixes[:, independent] / np.sqrt(norms[independent])).T @ vectors
        if norms.min(initial=1) > 0.1:  # Little cancelled, so one round was exact enough.
            break
    return vectors
