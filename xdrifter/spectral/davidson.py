"""The smallest eigenpairs of a symmetric operator, by a preconditioned block Davidson method."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.linalg.lapack import dsyevd

from xdrifter.common import FloatArray
from xdrifter.threads import side_by_side

Operator = Callable[[FloatArray], FloatArray]

NOT_CONVERGED = (
    "The eigensolver did not converge: too many eigenvalues are nearly equal. "
    "Try other bins, or another number of clusters."
)

_ROUNDING = 1e-14
_MAX_ITERATIONS = 2000
_WORTH_A_THREAD = 200_000  # Entries.


def davidson(
    operator: Operator,
    precondition: Operator,
    fresh: FloatArray,
    known: FloatArray,
    count: int,
    tolerance: float,
) -> tuple[FloatArray, FloatArray]:
    """Return the `count` smallest pairs orthogonal to `known`.

    Vectors are rows, and `fresh` holds the first ones to try. The tolerance bounds the error's
    energy relative to the eigenvalue.
    """
    space = _SearchSpace(operator, known, capacity=max(len(fresh), 4 + 5 * count))
    previous = np.empty((0, 0))
    for _ in range(_MAX_ITERATIONS):
        lacking = count - space.size - len(fresh)
        if lacking > 0:
            # Alike nodes can leave the start with too few directions; any others will do.
            spare = np.random.default_rng(space.size).standard_normal((lacking, fresh.shape[1]))
            fresh = np.vstack([fresh, spare])
        n_added = space.extend(fresh)
        values, mixes = space.eigenpairs()

        wanted, mix = values[:count], mixes[:count]
        vectors = _mixed(mix, space.basis)
        residuals = _mixed(mix, space.images)
        residuals -= wanted[:, None] * vectors
        corrections = precondition(residuals)
        energy = np.vecdot(corrections, residuals)
        # Nothing more can be gained once only rounding is left, or the space has stopped growing.
        improvable = (np.vecdot(residuals, residuals) > _ROUNDING**2) & (n_added > 0)
        unsettled = improvable & (energy > tolerance**2 * np.abs(wanted))
        if not unsettled.any() and space.size >= count:
            return wanted, vectors

        fresh = corrections[unsettled]
        if space.size + len(fresh) > len(space.basis):
            space.restart(values, mixes, 2 * count + 1, previous)
            mix = np.eye(count)
        previous = mix
    raise RuntimeError(NOT_CONVERGED)


class _SearchSpace:
    """An orthonormal basis, the operator's images of it, and the operator projected on it.

    The first `size` rows are in use. A mix is a row of weights on them.
    """

    def __init__(self, operator: Operator, known: FloatArray, capacity: int) -> None:
        self._operator = operator
        self._n_known = len(known)
        self._known_and_basis = np.empty((len(known) + capacity, known.shape[1]))
        self._known_and_basis[: len(known)] = known
        self._projected = np.empty((capacity, capacity))
        self.basis = self._known_and_basis[len(known) :]
        self.images = np.empty_like(self.basis)
        self.size = 0

    def extend(self, vectors: FloatArray) -> int:
        """Add the directions that are new, and return how many there were."""
        fresh = orthonormal(vectors, self._known_and_basis[: self._n_known + self.size])
        new = slice(self.size, self.size + len(fresh))
        self.size = new.stop
        self.basis[new] = fresh
        self.images[new] = self._operator(fresh)
        self._projected[new, : self.size] = _overlaps(self.images[new], self.basis[: self.size])
        return len(fresh)

    def eigenpairs(self) -> tuple[FloatArray, FloatArray]:
        """Return the projected operator's rising eigenvalues, and their mixes."""
        return _eigh(self._projected[: self.size, : self.size])

    def restart(
        self, values: FloatArray, mixes: FloatArray, n_best: int, previous: FloatArray
    ) -> None:
        """Shrink to the best mixes. With the `previous` step's too, little progress is lost."""
        before = np.zeros((len(previous), self.size))
        before[:, : previous.shape[1]] = previous
        best = mixes[:n_best]
        kept = np.vstack([best, orthonormal(before, best)])
        self.basis[: len(kept)] = _mixed(kept, self.basis)
        self.images[: len(kept)] = _mixed(kept, self.images)
        self.size = len(kept)
        turned = kept @ mixes.T
        self._projected[: self.size, : self.size] = turned * values @ turned.T


def orthonormal(vectors: FloatArray, basis: FloatArray) -> FloatArray:
    """Return orthonormal rows that span what `vectors` add to `basis`."""
    if not len(vectors):
        return vectors
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    for _ in range(3):
        vectors = vectors - _mixed(_overlaps(vectors, basis), basis)
        squares, mixes = _eigh(_overlaps(vectors, vectors) / np.outer(lengths, lengths))
        independent = squares > max(1e-26, 1e-13 * squares[-1])
        vectors = _mixed(
            mixes[independent] / lengths / np.sqrt(squares[independent, None]), vectors
        )
        lengths = np.ones(len(vectors))
        if squares[0] > 0.1 or not len(vectors):  # If little cancelled, one round was exact enough.
            break
    return vectors


def _mixed(mixes: FloatArray, rows: FloatArray) -> FloatArray:
    """Return mixes of the first `rows`."""
    rows, found = rows[: mixes.shape[1]], np.empty((len(mixes), rows.shape[1]))
    side_by_side(lambda half: np.matmul(mixes, rows[:, half], out=found[:, half]), _halves(rows))
    return found


def _overlaps(some: FloatArray, others: FloatArray) -> FloatArray:
    parts = side_by_side(lambda half: some[:, half] @ others[:, half].T, _halves(others))
    return reduce(np.add, parts)


def _halves(rows: FloatArray) -> list[slice]:
    """Part long rows for two threads. Size alone decides, so sums round alike on any machine."""
    middle = rows.shape[1] // 2
    return [slice(middle), slice(middle, None)] if rows.size > _WORTH_A_THREAD else [slice(None)]


def _eigh(lower: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return rising eigenvalues, and vectors as rows. NumPy's wrapper costs more than the solve."""
    values, vectors, _ = dsyevd(lower, lower=True)
    return values, vectors.T
