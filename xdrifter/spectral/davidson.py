"""The smallest eigenpairs of a symmetric operator, by a preconditioned block Davidson method."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.lapack import dsyevd

from xdrifter.common import FloatArray

Operator = Callable[[FloatArray], FloatArray]

_ROUNDING = 1e-14
_MAX_ITERATIONS = 2000


def davidson(
    operator: Operator,
    precondition: Operator,
    fresh: FloatArray,
    known: FloatArray,
    count: int,
    tolerances: list[float],
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield the `count` smallest pairs orthogonal to `known`, once for each falling tolerance.

    Vectors are rows, and `fresh` holds the first ones to try. A tolerance bounds the error's
    energy relative to the eigenvalue.
    """
    capacity, n_known = max(len(fresh), 4 + 5 * count), len(known)
    everything = np.empty((n_known + capacity, fresh.shape[1]))
    everything[:n_known], basis = known, everything[n_known:]
    images, projected = np.empty_like(basis), np.empty((capacity, capacity))
    size, previous, tolerances = 0, np.empty((0, 0)), tolerances[::-1]
    for _ in range(_MAX_ITERATIONS):
        if (lacking := count - size - len(fresh)) > 0:
            # Alike nodes can leave the start with too few directions; any others will do.
            spare = np.random.default_rng(size).standard_normal((lacking, basis.shape[1]))
            fresh = np.vstack([fresh, spare])
        fresh = orthonormal(fresh, everything[: n_known + size])
        new = slice(size, size := size + len(fresh))
        basis[new], images[new] = fresh, operator(fresh)
        projected[new, :size] = images[new] @ basis[:size].T
        values, mixes = _eigh(projected[:size, :size])

        wanted, mix = values[:count], mixes[:count]
        vectors, residuals = mix @ basis[:size], mix @ images[:size]
        residuals -= wanted[:, None] * vectors
        corrections = precondition(residuals)
        energy = np.vecdot(corrections, residuals)
        energy *= (np.vecdot(residuals, residuals) > _ROUNDING**2) & bool(len(fresh))
        while (
            not (unsettled := energy > tolerances[-1] ** 2 * np.abs(wanted)).any() and size >= count
        ):
            yield wanted, vectors
            tolerances.pop()
            if not tolerances:
                return

        fresh = corrections[unsettled]
        if size + len(fresh) > capacity:
            # Keeping the last step's vectors too makes a restart cost almost no iterations.
            before = np.zeros((len(previous), size))
            before[:, : previous.shape[1]] = previous
            best = mixes[: 2 * count + 1]
            kept = np.vstack([best, orthonormal(before, best)])
            basis[: len(kept)], images[: len(kept)] = kept @ basis[:size], kept @ images[:size]
            turned, size, mix = kept @ mixes.T, len(kept), np.eye(count)
            projected[:size, :size] = turned * values @ turned.T
        previous = mix
    raise RuntimeError(
        "The eigensolver did not converge: too many eigenvalues are nearly equal. "
        "Try other bins, or another number of clusters."
    )


def orthonormal(vectors: FloatArray, basis: FloatArray) -> FloatArray:
    """Return orthonormal rows that span what `vectors` add to `basis`."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    for _ in range(3 if len(vectors) else 0):
        vectors = vectors - np.dot(vectors @ basis.T, basis)
        squares, mixes = _eigh(vectors @ vectors.T / np.outer(lengths, lengths))
        independent = squares > max(1e-26, 1e-13 * squares[-1])
        vectors = np.dot(
            mixes[independent] / lengths / np.sqrt(squares[independent, None]), vectors
        )
        lengths = np.ones(len(vectors))
        if squares[0] > 0.1 or not len(vectors):  # If little cancelled, one round was exact enough.
            break
    return vectors


def _eigh(lower: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return rising eigenvalues, and vectors as rows. NumPy's wrapper costs more than the solve."""
    values, vectors, _ = dsyevd(lower, lower=True)
    return values, vectors.T
