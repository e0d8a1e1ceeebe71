"""How long the water that is now in a region stays there.

Every sample starts a clock, which stops when its drifter first leaves or is no longer watched.
The clocks of one stay follow from its length, so only the stays are kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xdrifter.analysis.intervals import share_interval
from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts.variables import Variables, described
from xdrifter.jit import kernel

FEWEST_WATCHED = 5  # Drifters. With fewer, the last one to leave would empty the region.

# The longest gap within a stay, in the track's median intervals between samples.
NO_GAP = 1.5
SHORT_GAP = 4.5  # If each missed fix stopped the clocks, hardly any would run to the median.

_GROUPS = 50  # Of drifters, for the jackknife.
_GROWTH = 1.02  # Of the curve's times, once that is more than a step.


class Stays(NamedTuple):
    """Trajectory ``row[i]`` was watched in ``region[i]`` for ``length[i]``, and perhaps `left`."""

    row: IntArray
    region: IntArray
    samples: IntArray
    length: FloatArray
    left: BoolArray

    @classmethod
    def of(
        cls,
        first_row: int,
        offsets: IntArray,
        t: FloatArray,
        places: IntArray,
        gap: float,
        lag: float,
    ) -> Stays:
        """Find the runs of samples in one place. A place of -1 is unknown, and censors a stay."""
        found = np.empty((len(t), 5))  # Pages that stay untouched cost nothing.
        found = found[: _stays(offsets, t, places.astype(np.int32), gap, lag, found)]
        row, region, samples = (found[:, i].astype(np.int32) for i in range(3))
        return cls(row + first_row, region, samples, found[:, 3].copy(), found[:, 4] > 0)

    @classmethod
    def joined(cls, parts: Sequence[Stays]) -> Stays:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def totals(self, n: int) -> FloatArray:
        """Return each region's time watched, exits and censored stays."""
        weights = self.length, self.left, ~self.left
        return np.array([np.bincount(self.region, each, n)[:n] for each in weights], float)

    def usual_interval(self) -> float:
        """Return the median time between samples, or NaN if no stay was watched at all."""
        intervals, watched = self.samples - 1 + self.left, self.length > 0
        return (
            float(np.median(self.length[watched] / intervals[watched])) if watched.any() else np.nan
        )


def residence_variables(
    stays: Stays, drifter_of_row: IntArray, n: int, step: float, day: float | None
) -> Variables:
    """Describe each region's survival curve and its median, in units of `day` if there is one."""
    times = _times(stays.length.max(initial=0), step)
    curves = np.empty((3, n, len(times)))
    for region in range(n):
        own = (stays.region == region) & (stays.length > 0)
        drifter = np.unique(drifter_of_row[stays.row[own]], return_inverse=True)[1]
        curves[:, region] = _survival(drifter, stays.length[own], stays.left[own], times)
    known = np.isfinite(curves[0]).any(axis=0)
    times, curves = times[known] / (day or 1), curves[:, :, known]
    halvings = np.array([[_halving(times, each) for each in kind] for kind in curves])
    # An exit is known only to lie between two samples, so the interval ends on whole steps.
    median, low, high = halvings[0, :, 1], halvings[1, :, 0], halvings[2, :, 2]
    horizon = np.where(np.isfinite(curves[0]), times, 0).max(axis=1, initial=0)

    # xarray would turn "days" into timedeltas when it reads a saved copy.
    unit, dim = {"units": "day"} if day else {}, "cluster_number"
    variables = {
        "elapsed": described("elapsed", times, "time since the water was in the region", **unit),
        "residence_time_is_lower_bound": described(
            dim, np.isinf(median), "the tracks ran out before half had left"
        ),
    }
    low = np.where(np.isinf(low), horizon, low)
    # The curve's end would be no bound: few drifters may hold it above a half by luck.
    median = np.where(np.isinf(median), low, median)
    for name, values, dims, meaning, attrs in (
        ("residence_time", (median, low, high), dim, "median time until water first leaves", unit),
        ("survival", curves, (dim, "elapsed"), "share that has not yet left", {"units": "1"}),
    ):
        variables |= {
            name: described(dims, values[0], meaning, **attrs),
            f"{name}_low": described(dims, values[1], "lower end of the 95% interval", **attrs),
            f"{name}_high": described(dims, values[2], "upper end of the 95% interval", **attrs),
        }
    return variables


def _times(longest: float, step: float) -> FloatArray:
    """Return whole numbers of steps from 0, which thin out as they grow."""
    if not longest >= step:
        return np.zeros(1)
    most = np.floor(longest / step + 1e-6)
    steps = np.round(_GROWTH ** np.arange(np.log(most) / np.log(_GROWTH)))
    return step * np.unique([0, *steps, most])


def _survival(
    drifter: IntArray, length: FloatArray, left: BoolArray, times: FloatArray
) -> FloatArray:
    """Return one region's Kaplan-Meier curve and its interval; NaN once too few are watched."""
    curves, n_drifters = np.full((3, len(times)), np.nan), drifter.max(initial=-1) + 1
    if n_drifters < FEWEST_WATCHED or len(times) < 2:
        return curves
    longest = np.zeros(n_drifters)
    np.maximum.at(longest, drifter, length)
    longest.sort()
    times = times[times <= longest[-FEWEST_WATCHED] * (1 + 1e-6)]
    if len(times) < 2:
        return curves

    n_groups = min(_GROUPS, n_drifters)
    group = drifter % n_groups
    leavers, lost = (_running(group[own], length[own], times, n_groups) for own in (left, ~left))
    # A clock that is lost between two distant times was at risk for about half of the way.
    absent = -np.diff(lost) * (1 - times[1] / np.diff(times)) / 2
    by_group = np.array([-np.diff(leavers), (leavers + lost)[:, :-1] - absent])
    whole = by_group.sum(axis=1, keepdims=True)
    exits, at_risk = np.concatenate([whole, whole - by_group], axis=1)
    hazard = np.divide(exits, at_risk, out=np.zeros_like(exits), where=at_risk > 0)
    survival = np.cumprod(1 - hazard.clip(0, 1), axis=1)
    variance = (n_groups - 1) * survival[1:].var(axis=0)
    watched = n_drifters - np.searchsorted(longest, times[1:] * (1 - 1e-6))
    curves[:, 0] = 1
    curves[0, 1 : len(times)] = survival[0]
    curves[1:, 1 : len(times)] = share_interval(survival[0], variance, watched)
    return curves


def _running(group: IntArray, length: FloatArray, times: FloatArray, n_groups: int) -> FloatArray:
    """Sum max(length - time, 0) on (group, time): a measure of the clocks that still run."""
    cell = group * len(times) + np.searchsorted(times, length) - 1
    number, total = (
        np.bincount(cell, weights, n_groups * len(times)).reshape(n_groups, -1)[:, ::-1].cumsum(1)
        for weights in (None, length)
    )
    return total[:, ::-1] - number[:, ::-1] * times


def _halving(times: FloatArray, curve: FloatArray) -> list[float]:
    """Return when a curve first falls to a half, between its own times before and after.

    All three are inf if it never does, and NaN without a curve.
    """
    if not np.any(curve <= 0.5):
        return [np.inf if np.isfinite(curve).any() else np.nan] * 3
    around = np.argmax(curve <= 0.5) - np.array([0, 1])
    after, before = times[around]
    return [before, float(np.interp(0.5, curve[around], times[around])), after]


@kernel
def _stays(
    offsets: IntArray, t: FloatArray, places: IntArray, gap: float, lag: float, found: FloatArray
) -> int:
    """Fill the columns of `found` as `Stays`, and return their number."""
    n = 0
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        usual = np.median(np.diff(t[first:stop])) if stop - first > 1 else 0.0
        longest = min(gap * usual, NO_GAP * lag)
        for i in range(offsets[row], stop):
            is_seen = i + 1 < stop and places[i + 1] >= 0 and t[i + 1] - t[i] <= longest
            if is_seen and places[i + 1] == places[i]:
                continue
            if places[i] >= 0:
                found[n, 0], found[n, 1], found[n, 2] = row, places[i], i + 1 - first
                found[n, 3], found[n, 4] = t[i + 1 if is_seen else i] - t[first], is_seen
                n += 1
            first = i + 1
    return n
