"""The leading eigenvectors of the random walk on a graph, which may be disconnected."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray, whole_number
from xdrifter.memory import require_memory
from xdrifter.options import Cut
from xdrifter.spectral.davidson import Operator, davidson, orthonormal
from xdrifter.spectral.factored import FactoredGraph, as_graph
from xdrifter.spectral.graph import Graph, ranked_components
from xdrifter.spectral.patches import Patches
from xdrifter.spectral.preconditioner import Preconditioner, precondition
from xdrifter.threads import serial_blas, side_by_side

NEGLIGIBLE = 1e-10  # An eigenvalue below this is zero, as when all tracks are alike.

# Relative to 1 − λ. Global drifter data has λ = 0.99998, so an absolute tolerance says little.
TIGHT = 1e-7
FOR_VALUES = 1e-3  # An eigenvalue's error is the square of its vector's.
_WHOLE_SPACE = 64

MAX_MODES = 500

_COPIES = 6  # Of the vectors, at the least. The solver needs more unless the bins are few.


def leading_pairs(
    graph: Graph,
    count: int,
    seed: int,
    inverse: Preconditioner | None = None,
    tolerance: float = TIGHT,
    guess: FloatArray | None = None,
    walk: bool = True,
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
        start = np.eye(len(graph))
        improve: Operator = np.asarray  # The whole space needs no preconditioner.
    else:
        improve = partial(_normalized, inverse or Preconditioner.of(graph, Patches.of(graph)), root)
        if guess is None:
            start = _smoothed(graph.noise(count, seed), improve, known)
        else:
            start = guess * root
    gaps, found = davidson(laplacian, improve, start, known, count, tolerance)
    values, vectors = 1 - gaps, found / root
    # One more step of the walk gives equal nodes exactly equal entries.
    walked = walk & (np.abs(values) > 1e-6)
    vectors[walked] = graph.multiply(vectors[walked]) / graph.degrees / values[walked, None]
    return values, fix_signs(vectors)


def _normalized(inverse: Preconditioner, root: FloatArray, vectors: FloatArray) -> FloatArray:
    results = np.empty(vectors.shape)

    def improve(rows: slice) -> None:
        own = inverse._replace(sums=np.empty_like(inverse.sums))
        for vector, result in zip(vectors[rows], results[rows], strict=True):
            precondition(own, vector * root, result, 0)
            result *= root

    side_by_side(improve, [slice(0, None, 2), slice(1, None, 2)])
    return results


def fix_signs(vectors: FloatArray) -> FloatArray:
    """Flip each row so that its entry of largest magnitude is positive."""
    return vectors * np.where(vectors.max(axis=1) >= -vectors.min(axis=1), 1.0, -1.0)[:, None]


def _smoothed(noise: FloatArray, improve: Operator, known: FloatArray) -> FloatArray:
    """Bring out the slow modes. Some noise stays, for those that the preconditioner misses."""
    smooth = noise = orthonormal(noise, known)
    for _ in range(3):
        smooth = orthonormal(improve(smooth), known)
    return np.vstack([smooth + 0.01 * noise[: len(smooth)], noise[len(smooth) :]])


class Spectrum(NamedTuple):
    """Eigenvalues of D⁻¹Q in falling order, and right eigenvectors as rows, with vᵀDv = 1.

    Each vector lies in one connected component, `component`, and is zero elsewhere.
    """

    values: FloatArray
    vectors: FloatArray
    component: IntArray


def spectrum(graph: Any, count: int, *, random_state: int = Cut.random_state) -> Spectrum:
    """Return the leading eigenpairs of the random walk on a graph.

    For counts G, the eigenvalues are the squared singular values of R, and the vectors are the
    embedding of Wichmann et al. (2020, Algorithm 1). Components are solved one by one, so the
    eigenvalue 1 comes once for each, exactly.

    Parameters
    ----------
    graph : sparse array or Graph
        The counts G, or a graph without an offset.
    count : int
        How many pairs to find. Eigenvalues that are not positive mark no cluster, and are left out.
    random_state : int
        Seeds the eigensolver.
    """
    return solve_spectrum(as_graph(graph), whole_number("count", count), random_state, TIGHT)


def solve_spectrum(
    graph: Graph, count: int, seed: int, tolerance: float, guess: FloatArray | None = None
) -> Spectrum:
    """Return `spectrum` to a tolerance of `leading_pairs`, perhaps from guessed vectors."""
    count = min(count, len(graph))
    check_size(count, len(graph))
    component = ranked_components(graph)
    volumes = np.bincount(component, graph.degrees)
    n_parts = min(int(np.count_nonzero(volumes)), count)
    parts = [np.flatnonzero(component == part) for part in range(n_parts)]
    pairs = [_Pair(1.0, part, volumes[part] ** -0.5) for part in range(n_parts)]
    if count > n_parts:
        with serial_blas():
            for part, nodes in enumerate(parts):
                piece, own = graph.restrict(nodes), None if guess is None else guess[:, nodes]
                values, vectors = _solve(piece, count - n_parts, seed, tolerance, own)
                for value, vector in zip(values, vectors, strict=True):
                    if value > NEGLIGIBLE:
                        pairs.append(_Pair(value, part, vector))

    # Rounded, so that mirror-image components tie and the larger one goes first.
    pairs = sorted(pairs, key=lambda pair: -round(pair.value, 12))[:count]
    vectors = np.zeros((len(pairs), len(graph)))
    for vector, pair in zip(vectors, pairs, strict=True):
        vector[parts[pair.part]] = pair.entries
    values = np.array([pair.value for pair in pairs])
    return Spectrum(values, vectors, np.array([pair.part for pair in pairs]))


class _Pair(NamedTuple):
    """An eigenvalue, the component that it belongs to, and its vector's entries there."""

    value: float
    part: int
    entries: FloatArray


def check_size(count: int, n_nodes: int) -> None:
    """Refuse more eigenvectors than any use needs, or than the memory holds."""
    remedy = (
        "Ask for fewer. For many clusters, use method='hierarchical', which needs one at a time."
    )
    if count > MAX_MODES:
        raise ValueError(f"{count:,} eigenvectors are over the limit of {MAX_MODES:,}. {remedy}")
    what = f"{count:,} eigenvectors on {n_nodes:,} nodes"
    require_memory(8 * _COPIES * count * n_nodes, what, remedy)


def _solve(
    graph: Graph, count: int, seed: int, tolerance: float, guess: FloatArray | None
) -> tuple[FloatArray, FloatArray]:
    """Work on the smaller side of R."""
    if guess is not None:
        guess = guess[np.ptp(guess, axis=1) > 0]
        noise = graph.noise(max(1, count - len(guess)), seed) / np.sqrt(graph.degrees)
        guess = np.vstack([guess, noise])
    if not isinstance(graph, FactoredGraph) or graph.n_columns >= len(graph):
        return leading_pairs(graph, count, seed, None, tolerance, guess)
    if guess is not None:
        guess = graph.on_columns(guess)
    # The way back to the rows is a step of the walk already.
    values, on_columns = leading_pairs(graph.dual(), count, seed, None, tolerance, guess, False)
    on_rows = graph.on_rows(on_columns)
    return values, fix_signs(on_rows / np.sqrt(values.clip(NEGLIGIBLE))[:, None])
