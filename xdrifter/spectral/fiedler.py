"""The Fiedler vector of a connected graph, by locally optimal preconditioned descent (LOBPCG).

A tree needs hundreds of short solves for one vector each. These keep three directions and no
orthonormal basis, so that a step is one product with Q and a few compiled sweeps.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dsygv

from xdrifter.common import FloatArray
from xdrifter.jit import kernel
from xdrifter.spectral.coarse import Coarse
from xdrifter.spectral.davidson import NOT_CONVERGED
from xdrifter.spectral.graph import Graph

_MAX_ITERATIONS = 5000
_ROUNDING = 1e-28  # Of a residual's energy.
_FEW_GROUPS, _GROUPS_PER_ROOT = 250, 2.6  # The solve on the groups then costs less than a product.
_LASTING_NOISE = 0.01  # For the modes that the preconditioner misses.


def fiedler(
    graph: Graph, coarse: Coarse, seed: int, tolerances: list[float]
) -> Iterator[tuple[float, FloatArray]]:
    """Yield the second eigenvalue of D⁻¹Q and its vector, at each of some falling tolerances.

    A tolerance bounds the error's energy relative to one less the eigenvalue. If all nodes are
    alike, nothing is yielded.
    """
    n_groups = max(_FEW_GROUPS, int(_GROUPS_PER_ROOT * len(graph) ** 0.5))
    degrees, precondition = graph.degrees, coarse.preconditioner(graph, n_groups)
    # As rows: the vector, the new direction and the last step, and then the Laplacian of each.
    state, residual = np.zeros((6, len(graph))), np.empty((1, len(graph)))
    direction, grams = state[1:2], np.empty((2, 3, 3))
    noise = graph.noise(1, seed) / np.sqrt(degrees)
    if _centre(noise[0], degrees) < 1e-12:
        return
    direction[:] = noise
    for _ in range(6):
        precondition(direction * degrees, direction)
        _centre(state[1], degrees)
    direction += _LASTING_NOISE * noise

    pending, used = list(tolerances), [slice(1, 2)]
    for _ in range(_MAX_ITERATIONS):
        _project(state, graph.multiply(direction)[0], degrees, grams)
        for own in used:  # Near the end, the three directions may be only two, or one.
            values, mixes, failed = dsygv(grams[0, own, own], grams[1, own, own], uplo="L")
            if not failed:
                break
        gap, mix = values[0], np.zeros(3)
        mix[own] = mixes[:, 0]
        used = [slice(0, n) for n in range(3 if mix[0] else 2, 0, -1)]
        _advance(state, mix, gap, degrees, residual[0])
        precondition(residual, direction)
        energy = np.vdot(residual, direction) if own != slice(0, 1) else 0
        while energy <= max(pending[0] ** 2 * abs(gap), _ROUNDING):
            # One more step of the walk gives equal nodes equal entries.
            yield 1 - gap, state[0] - state[3] / degrees
            del pending[0]
            if not pending:
                return
        _centre(state[1], degrees)
    raise RuntimeError(NOT_CONVERGED)


@kernel.summing
def _centre(vector: FloatArray, degrees: FloatArray) -> float:
    """Make a vector orthogonal to the constant and of length 1. Return the share that was left."""
    volume = total = squares = left = 0.0
    for i in range(len(vector)):
        volume += degrees[i]
        total += degrees[i] * vector[i]
        squares += degrees[i] * vector[i] ** 2
    for i in range(len(vector)):
        left += degrees[i] * (vector[i] - total / volume) ** 2
    mean, scale = total / volume, 1 / np.sqrt(left)
    for i in range(len(vector)):
        vector[i] = (vector[i] - mean) * scale
    return np.sqrt(left / squares)


@kernel.summing
def _project(
    state: FloatArray, product: FloatArray, degrees: FloatArray, grams: FloatArray
) -> None:
    """Take in Q times the new direction. Fill the lower triangles of L and D on all three."""
    for i in range(len(degrees)):
        state[4, i] = degrees[i] * state[1, i] - product[i]
    for a in range(3):
        for b in range(a + 1):
            energy = mass = 0.0
            for i in range(len(degrees)):
                energy += state[a, i] * state[3 + b, i]
                mass += state[a, i] * state[b, i] * degrees[i]
            grams[0, a, b], grams[1, a, b] = energy, mass


@kernel.summing
def _advance(
    state: FloatArray, mix: FloatArray, gap: float, degrees: FloatArray, residual: FloatArray
) -> None:
    keep, new, last = mix[0], mix[1], mix[2]
    for first in (0, 3):
        vector, direction, step = state[first], state[first + 1], state[first + 2]
        for i in range(len(degrees)):
            step[i] = new * direction[i] + last * step[i]
            vector[i] = keep * vector[i] + step[i]
    for i in range(len(degrees)):
        residual[i] = state[3, i] - gap * degrees[i] * state[0, i]
