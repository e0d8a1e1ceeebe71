"""Positions between fixes. Track i owns the time-sorted fixes ``starts[i]:stops[i]``."""

import math

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel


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
