"""Test the Markov assumption: that one step's surprise says nothing about the next one's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts.variables import Variables, described
from xdrifter.transport.moves import Paths

_TOLERATED = 0.1  # A correlation of 0.1 changes the distance that water spreads by a tenth.
_FEWEST_PAIRS, _MOST_PATCHES = 200, 128


class Surprises(NamedTuple):
    """The product of the surprises of two successive steps, and the mean of their squares.

    A surprise is where the drifter went, less where the model expected it. `bin` joins the steps.
    """

    drifter: IntArray
    bin: IntArray
    product: FloatArray
    square: FloatArray

    @classmethod
    def of(
        cls,
        matrices: list[csr_array],
        season: IntArray,
        paths: Paths,
        is_tested: BoolArray,
        points: FloatArray,
    ) -> Surprises:
        moments = np.array(
            [each @ np.column_stack([points, np.ones(len(points))]) for each in matrices]
        )
        starts = np.flatnonzero(is_tested & paths.lasting(2))
        both = np.array([starts, starts + 1])
        both = both[:, (moments[season[both], paths.bin[both], -1] > 0).all(axis=0)]
        expected = moments[season[both], paths.bin[both]]
        first, second = points[paths.bin[both + 1]] - expected[..., :-1] / expected[..., -1:]
        square = (np.vecdot(first, first) + np.vecdot(second, second)) / 2
        return cls(paths.drifter[both[1]], paths.bin[both[1]], np.vecdot(first, second), square)

    @classmethod
    def joined(cls, parts: Sequence[Surprises]) -> Surprises:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def correlation(self, among: BoolArray | slice = slice(None)) -> FloatArray:
        return ratio_by_drifter(self.product[among], self.square[among], self.drifter[among])


def memory_variables(surprises: Surprises, points: FloatArray) -> Variables:
    """Describe the correlation as a whole, and in patches of bins with enough drifters."""
    weights = np.bincount(surprises.bin, minlength=len(points))
    fewest = max(_FEWEST_PAIRS, int(weights.sum()) // _MOST_PATCHES)
    by_bin = np.full((3, len(points)), np.nan)
    for patch in _patches(np.flatnonzero(weights), points, weights, fewest):
        by_bin[:, patch] = surprises.correlation(np.isin(surprises.bin, patch))[:, None]
    meaning = "correlation of successive steps' surprises"
    whole, low, high = surprises.correlation()
    return {
        "memory": described((), whole, f"{meaning}; 0 for a Markov chain", units="1"),
        "memory_low": described((), low, "lower end of the 95% interval by drifter", units="1"),
        "memory_high": described((), high, "upper end of the 95% interval by drifter", units="1"),
        "bin_memory": described("bin", by_bin[0], f"{meaning} in the bin's patch", units="1"),
        "bin_markov_fails": described(
            "bin",
            (by_bin[1] > _TOLERATED) | (by_bin[2] < -_TOLERATED),
            f"whether the 95% interval of bin_memory lies beyond ±{_TOLERATED}",
        ),
    }


def _patches(bins: IntArray, points: FloatArray, weights: IntArray, fewest: int) -> list[IntArray]:
    """Halve the bins across their longest extent, while both halves keep the `fewest` pairs."""
    if len(bins) < 2 or weights[bins].sum() < 2 * fewest:
        return [bins]
    bins = bins[np.argsort(points[bins, np.ptp(points[bins], axis=0).argmax()], kind="stable")]
    sums = np.cumsum(weights[bins])
    halves = np.split(bins, [np.clip(np.searchsorted(sums, sums[-1] / 2), 1, len(bins) - 1)])
    return [patch for half in halves for patch in _patches(half, points, weights, fewest)]


def ratio_by_drifter(above: FloatArray, below: FloatArray, drifter: IntArray) -> FloatArray:
    """Return the ratio of two sums, and the ends of its 95% interval among whole drifters."""
    _, numbers = np.unique(drifter, return_inverse=True)
    above, below = np.bincount(numbers, above), np.bincount(numbers, below)
    if (n := len(below)) < 2 or not below.sum() > 0:
        return np.full(3, np.nan)
    ratio = above.sum() / below.sum()
    error = np.sqrt(np.sum((above - ratio * below) ** 2) * n / (n - 1)) / below.sum()
    return ratio + stdtrit(n - 1, 0.975) * error * np.array([0, -1, 1])
