"""Put trajectories on common times."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts.sampling import Sampling, sample
from xdrifter.jit import kernel
from xdrifter.memory import require_memory
from xdrifter.methods.separation.measure import Measure
from xdrifter.tracks import Block, Fixes

_BRIDGED_STEPS = 3
_TOLERANCE = 1e-3  # Of a step. Model times are sums of rounded steps, often in float32.
_COPIES = 3  # Of the positions, at the peak.


class CommonTracks(NamedTuple):
    """Positions on (track, axis, time), with NaN where a track does not exist.

    They are unit vectors on the sphere. On the plane, a periodic axis runs from 0 to its period.
    """

    times: FloatArray
    positions: FloatArray


class _Usable(NamedTuple):
    """Track i owns the fixes ``picks[starts[i]:stops[i]]`` of a block."""

    picks: IntArray
    starts: IntArray
    stops: IntArray


class _Survey(NamedTuple):
    """Each track's first and last time, usual interval and size, and the times that occur."""

    first: FloatArray
    last: FloatArray
    interval: FloatArray
    size: IntArray
    times: FloatArray


def common_tracks(
    fixes: Fixes, sampling: Sampling, rows: IntArray, max_gap: float | None, measure: Measure
) -> CommonTracks:
    """Interpolate the trajectories `rows`, which are sorted, to times that span the selection.

    Fixes more than `max_gap` apart are not joined. None stands for three common steps, or three
    of the data's own intervals if those are longer.
    """
    surveys = fixes.map_blocks(partial(_survey, sampling, rows))
    survey = _Survey(*map(np.concatenate, zip(*surveys, strict=True)))
    if np.isnan(survey.interval).all():
        raise ValueError(
            "No trajectory has fixes at two times, so there are no tracks to compare. "
            "Widen the selection."
        )
    interval = float(np.nanmedian(survey.interval))
    times = _common_times(survey, interval, sampling, len(rows))
    step = float(np.median(np.diff(times)))
    gap = _BRIDGED_STEPS * max(step, interval) if max_gap is None else max_gap
    tolerance = _TOLERANCE * min(np.diff(times).min(), interval)
    place = partial(_positions, sampling, rows, times, gap, tolerance, measure)
    return CommonTracks(times, np.concatenate(fixes.map_blocks(place)))


def _common_times(survey: _Survey, interval: float, sampling: Sampling, n: int) -> FloatArray:
    first, last = survey.first.min(), survey.last.max()
    step = sampling.step or interval
    n_regular = int((last - first) / step + _TOLERANCE) + 1
    own = np.unique(survey.times[(first <= survey.times) & (survey.times <= last)])
    # Tracks that keep their own clocks have many more times between them than any one needs.
    shared = 0 < len(own) <= 1.5 * max(n_regular, survey.size.max())
    n_times = len(own) if shared else n_regular
    if n_times < 2:
        spell = sampling.clock.spell
        raise ValueError(
            f"step={spell(step)!r} is longer than the selected window of {spell(last - first)}. "
            "Shorten it, or pass step=None for the data's own times."
        )
    require_memory(
        _COPIES * 8.0 * (2 + sampling.sphere) * n * n_times,
        f"{n:,} trajectories on {n_times:,} common times",
        "Shorten the window with select(time=...), or pass a longer step.",
    )
    return own if shared else first + step * np.arange(n_times)


def _usable(sampling: Sampling, rows: IntArray, block: Block) -> _Usable:
    picks = np.flatnonzero(block.usable)
    if sampling.drop_aground and sampling.sphere:
        picks = picks[_afloat(block, sampling, picks)]
    offsets, own = np.searchsorted(picks, block.offsets), rows[block.holds(rows)] - block.first_row
    return _Usable(picks, offsets[own], offsets[own + 1])


def _afloat(block: Block, sampling: Sampling, picks: IntArray) -> BoolArray:
    """Say which fixes are not aground. Each shares the fate of the sample of its time slot."""
    moving = sample(block, sampling)
    if not moving.dropped.aground:
        return np.ones(len(picks), bool)
    every = sample(block, replace(sampling, drop_aground=False)).picks
    return np.isin(every, moving.picks)[np.searchsorted(every, picks, "right") - 1]


def _survey(sampling: Sampling, rows: IntArray, block: Block) -> _Survey:
    picks, starts, stops = _usable(sampling, rows, block)
    t, present = block.t[picks], stops > starts
    # Unselected times count too, or a season that is left out would pass for one long step.
    times = np.empty(0) if sampling.step else np.unique(block.t[block.valid])
    intervals = usual_intervals(starts, stops, t)
    return _Survey(t[starts[present]], t[stops[present] - 1], intervals, stops - starts, times)


def _positions(
    sampling: Sampling,
    rows: IntArray,
    times: FloatArray,
    max_gap: float,
    tolerance: float,
    measure: Measure,
    block: Block,
) -> FloatArray:
    picks, starts, stops = _usable(sampling, rows, block)
    t, x, y = block.t[picks], block.x[picks], block.y[picks]
    return interpolate(
        starts, stops, t, x, y, times, max_gap, tolerance, measure.sphere, measure.periods
    )


@kernel
def usual_intervals(starts: IntArray, stops: IntArray, t: FloatArray) -> FloatArray:
    """Return each track's median time between fixes, or NaN if it has only one time."""
    usual = np.full(len(starts), np.nan)
    for track in range(len(starts)):
        intervals = np.diff(t[starts[track] : stops[track]])
        intervals = intervals[intervals > 0]
        if len(intervals):
            usual[track] = np.median(intervals)
    return usual


@kernel
def interpolate(
    starts: IntArray,
    stops: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    times: FloatArray,
    max_gap: float,
    tolerance: float,
    sphere: bool,
    periods: tuple[float, float],
) -> FloatArray:
    """Return the positions of `CommonTracks`. A fix within `tolerance` of a time is at it."""
    positions = np.full((len(starts), 3 if sphere else 2, len(times)), np.nan)
    for track in range(len(starts)):
        start, stop = starts[track], stops[track]
        following = start
        for k, time in enumerate(times):
            while following < stop and t[following] < time - tolerance:
                following += 1
            if following == stop:
                break
            a, b, share = following, following, 0.0
            if t[b] > time + tolerance:
                a = b - 1
                if a < start or t[b] - t[a] > max_gap + tolerance:
                    continue
                share = (time - t[a]) / (t[b] - t[a])
            if sphere:
                for axis, value in enumerate(_on_arc(x[a], y[a], x[b], y[b], share)):
                    positions[track, axis, k] = value
            else:
                positions[track, 0, k] = _on_axis(x[a], x[b], share, periods[0])
                positions[track, 1, k] = _on_axis(y[a], y[b], share, periods[1])
    return positions


@kernel
def _on_axis(a: float, b: float, share: float, period: float) -> float:
    if period == np.inf:
        return a + share * (b - a)
    shortest = (b - a + period / 2) % period - period / 2
    return (a + share * shortest) % period


@kernel
def _on_arc(
    lon_a: float, lat_a: float, lon_b: float, lat_b: float, share: float
) -> tuple[float, float, float]:
    """Go along the chord and rise to the surface, which knows no date line and no pole."""
    ax, ay, az = _unit_vector(lon_a, lat_a)
    bx, by, bz = _unit_vector(lon_b, lat_b)
    x, y, z = ax + share * (bx - ax), ay + share * (by - ay), az + share * (bz - az)
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _unit_vector(lon: float, lat: float) -> tuple[float, float, float]:
    east, north = math.radians(lon % 360), math.radians(lat)
    return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)
