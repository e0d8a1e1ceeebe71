"""The leading eigenvectors of the random walk on a graph."""

from collections.abc import Iterator

import numpy as np

from xdrifter.common import FloatArray
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.davidson import Operator, davidson, orthonormal
from xdrifter.spectral.graph import Graph

NEGLIGIBLE = 1e-10  # An eigenvalue below this is zero, as when all tracks are alike.

# Relative to 1 − λ. Global drifter data has λ = 0.99998, so an absolute tolerance says little.
TIGHT = 1e-7
FOR_VALUES = 1e-3  # An eigenvalue's error is the square of its vector's.
_WHOLE_SPACE = 64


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
    return next(converging_pairs(graph, count, seed, coarse, [tolerance], guess))


def converging_pairs(
    graph: Graph,
    count: int,
    seed: int,
    coarse: Coarse | None,
    tolerances: list[float],
    guess: FloatArray | None = None,
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield `leading_pairs` at each of some falling tolerances, from one solve."""
    root = np.sqrt(graph.degrees)
    known = np.empty((0, len(graph))) if graph.offset else root[None] / np.linalg.norm(root)
    count = min(count, len(graph) - len(known))
    if count == 0:
        yield np.empty(0), np.empty((0, len(graph)))
        return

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
    for gaps, found in davidson(laplacian, precondition, start, known, count, tolerances):
        values, vectors = 1 - gaps, found / root
        # One more step of the walk gives equal nodes exactly equal entries.
        walked = np.abs(values) > 1e-6
        vectors[walked] = graph.multiply(vectors[walked]) / graph.degrees / values[walked, None]
        yield values, fix_signs(vectors)


def fix_signs(vectors: FloatArray) -> FloatArray:
    """Flip each row so that its entry of largest magnitude is positive."""
    return vectors * np.where(vectors.max(axis=1) >= -vectors.min(axis=1), 1.0, -1.0)[:, None]


def _smoothed(noise: FloatArray, precondition: Operator, known: FloatArray) -> FloatArray:
    """Bring out the slow modes. Some noise stays, for those that the preconditioner misses."""
    smooth = noise = orthonormal(noise, known)
    for _ in range(3 if len(noise) else 0):
        smooth = orthonormal(precondition(smooth), known)
    return np.vstack([smooth + 0.01 * noise[: len(smooth)], noise[len(smooth) :]])
