"""The Fiedler vector of a connected graph, by preconditioned conjugate gradients.

A tree needs hundreds of short solves for one vector each. They minimise the Rayleigh quotient of
L = D − Q and keep no basis, so that a step is one product with Q and a few compiled sweeps.
"""

import numpy as np

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.davidson import NOT_CONVERGED
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.kernels import collect, spread
from xdrifter.spectral.preconditioner import Preconditioner, precondition

_MAX_STEPS = 5000
_ROUNDING = 1e-28  # Of a residual's square.
_SMOOTHINGS = 6  # Solutions on the patches, to start with.
_LASTING_NOISE = 0.01  # For the modes that the preconditioner misses.
_DOUBT_OF_A_GUESS = 0.01  # The share of the usual start, in case another mode has taken the lead.

# The rows of the state. Vector and direction have length 1 and are orthogonal, in the metric of D.
# The last two rows take turns as this step's residual and the earlier one.
_VECTOR, _IMAGE, _DIRECTION, _PRODUCT, _RESIDUALS = range(5)
# Its figures: the quotient, the error's energy, the direction's length before it was scaled, and
# the steps taken.
_GAP, _ENERGY, _LENGTH, _STEPS = range(4)


class Fiedler:
    """A search for the second eigenvalue of D⁻¹Q and its vector, which can be taken further.

    It starts from `noise`, which is used up, or from a `guess` that has little to learn.
    """

    def __init__(
        self,
        graph: Graph,
        inverse: Preconditioner,
        noise: FloatArray,
        guess: FloatArray | None = None,
    ) -> None:
        # Any direction beats a quotient of 3, so the first step takes the start whole.
        self._state, self._figures = np.zeros((6, len(graph))), np.array([3, np.inf, 0, 0])
        self._graph, self.inverse = graph, inverse
        # If all nodes are alike, so is their noise.
        self.is_possible = _start(self._state, graph.degrees, self.inverse, noise, _SMOOTHINGS)
        if guess is not None:
            direction = self._state[_DIRECTION]
            direction *= _DOUBT_OF_A_GUESS
            direction += guess
            _orthonormal(direction, self._state[_VECTOR], graph.degrees)

    def solve(self, tolerance: float) -> tuple[float, FloatArray]:
        """Go on until the error's energy is `tolerance`² times one less the eigenvalue."""
        graph, state, figures = self._graph, self._state, self._figures
        problem = state, graph.degrees, self.inverse, figures
        if (factors := graph.small_factors()) is not None:
            _descend(*problem, tolerance, *factors)
        while figures[_ENERGY] > tolerance**2 * abs(figures[_GAP]):
            if figures[_STEPS] >= _MAX_STEPS:
                raise RuntimeError(NOT_CONVERGED)
            state[_PRODUCT] = graph.multiply(state[_DIRECTION][None])
            _step(*problem)
        # One more step of the walk gives equal nodes equal entries.
        return 1 - figures[_GAP], state[_VECTOR] - state[_IMAGE] / graph.degrees

    def end(self) -> None:
        """Free the state."""
        del self._state


@kernel
def _descend(
    state: FloatArray,
    degrees: FloatArray,
    inverse: Preconditioner,
    figures: FloatArray,
    tolerance: float,
    indptr: IntArray,
    indices: IntArray,
    data: Array,
    by_row: FloatArray,
    by_column: FloatArray,
    between: FloatArray,
) -> None:
    """Take steps without returning for the GIL, so that threads can solve small graphs at once."""
    direction, product = state[_DIRECTION], state[_PRODUCT]
    lanes = (len(product),)  # One lane. A literal would have the products compiled again.
    while figures[_ENERGY] > tolerance**2 * abs(figures[_GAP]) and figures[_STEPS] < _MAX_STEPS:
        for i in range(len(product)):
            product[i] = by_row[i] * direction[i]
        for j in range(len(between)):
            between[j] = 0.0
        spread(indptr, indices, data, product, between, lanes)
        for j in range(len(between)):
            between[j] *= by_column[j]
        collect(indptr, indices, data, between, product, lanes)
        for i in range(len(product)):
            product[i] *= by_row[i]
        _step(state, degrees, inverse, figures)


@kernel.summing
def _start(
    state: FloatArray,
    degrees: FloatArray,
    inverse: Preconditioner,
    noise: FloatArray,
    repeats: int,
) -> bool:
    """Bring out the slow modes of some noise as the first direction, unless it is constant."""
    vector, direction, weighted = state[_VECTOR], state[_DIRECTION], state[_RESIDUALS]
    squares = 0.0
    for i in range(len(noise)):
        squares += degrees[i] * noise[i] ** 2
    if not _orthonormal(noise, vector, degrees) > 1e-12 * np.sqrt(squares):
        return False
    for i in range(len(noise)):
        weighted[i] = degrees[i] * noise[i]
    precondition(inverse, weighted, direction, repeats)
    _orthonormal(direction, vector, degrees)
    for i in range(len(noise)):
        direction[i] += _LASTING_NOISE * noise[i]
    _orthonormal(direction, vector, degrees)
    return True


@kernel.summing
def _step(
    state: FloatArray,
    degrees: FloatArray,
    inverse: Preconditioner,
    figures: FloatArray,
) -> None:
    """Given Q times the direction, turn the vector to the least quotient, and aim anew."""
    vector, image, direction = state[_VECTOR], state[_IMAGE], state[_DIRECTION]
    product, correction, parity = state[_PRODUCT], state[_PRODUCT], int(figures[_STEPS]) % 2
    residual, earlier = state[_RESIDUALS + parity], state[_RESIDUALS + 1 - parity]
    across = along = 0.0
    for i in range(len(vector)):
        across += direction[i] * image[i]
        along += direction[i] * (degrees[i] * direction[i] - product[i])
    angle = np.arctan2(-2 * across, along - figures[_GAP]) / 2
    keep, turn, length, gap, mass = np.cos(angle), np.sin(angle), figures[_LENGTH], 0.0, 0.0
    for i in range(len(vector)):
        image[i] = keep * image[i] + turn * (degrees[i] * direction[i] - product[i])
        old, aim = vector[i], direction[i]
        vector[i], direction[i] = keep * old + turn * aim, length * (keep * aim - turn * old)
        gap += vector[i] * image[i]
        mass += degrees[i] * vector[i] ** 2
    gap, left = gap / mass, 0.0
    for i in range(len(vector)):
        residual[i] = image[i] - gap * degrees[i] * vector[i]
        left += residual[i] ** 2 / degrees[i]

    precondition(inverse, residual, correction, np.int64(0))
    mean, share = _parts(correction, vector, degrees)
    energy = overlap = 0.0
    for i in range(len(vector)):
        correction[i] -= mean + share * vector[i]
        energy += correction[i] * residual[i]
        overlap += correction[i] * earlier[i]
    carried = max((energy - overlap) / figures[_ENERGY], 0.0)  # Polak and Ribière's.
    for i in range(len(vector)):
        direction[i] = correction[i] + carried * direction[i]
    figures[_LENGTH] = _orthonormal(direction, vector, degrees)
    figures[_GAP], figures[_ENERGY] = gap, energy if left > _ROUNDING and energy > 0 else 0.0
    figures[_STEPS] += 1


@kernel.summing
def _orthonormal(values: FloatArray, vector: FloatArray, degrees: FloatArray) -> float:
    """Take the constant and `vector` out of `values`, scale them to 1, and return their length."""
    (mean, share), squares = _parts(values, vector, degrees), 0.0
    for i in range(len(values)):
        values[i] -= mean + share * vector[i]
        squares += degrees[i] * values[i] ** 2
    scale = 1 / np.sqrt(squares)
    for i in range(len(values)):
        values[i] *= scale
    return np.sqrt(squares)


@kernel.summing
def _parts(values: FloatArray, vector: FloatArray, degrees: FloatArray) -> tuple[float, float]:
    """Return how much of the constant, and of `vector`, is in `values`."""
    volume = mean = share = 0.0
    for i in range(len(values)):
        volume += degrees[i]
        mean += degrees[i] * values[i]
        share += degrees[i] * values[i] * vector[i]
    return mean / volume, share
