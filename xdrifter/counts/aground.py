"""Find the samples of drifters that sit still, which would pass for regions of their own."""

import math

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel

_SHORTEST = 14 * DAY - 1e-3  # The margin absorbs rounding in times stored as float days.
_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
_NEXT_DAY = 0.9 * DAY  # Daily fixes may come a little early.
_REACH_KM = 3.0  # A track that loops in an eddy goes nowhere too, but strays further than this.
_RESOLUTION_KM = 0.02
_SHARE_OF_A_DAY = 0.02
_SCATTER = 1.3  # Variance over half the mean square move: 1 for scatter, 5 for a random walk.
_FIXES_FOR_SCATTER = 10


@kernel
def going_nowhere(
    offsets: IntArray,
    valid: BoolArray,
    picks: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
) -> IntArray:
    """Return the places in `picks` of all but the first sample of every grounding.

    A grounding is a run of overlapping fortnights in which a track goes nowhere. It is judged on
    one valid fix a day of that track alone, so no step, selection or other track can change it.
    Trajectory i owns the fixes from ``offsets[i]`` to ``offsets[i + 1]``.
    """
    found, n, place = np.empty(len(picks), np.int64), 0, 0
    room = np.empty(len(t), np.int64)  # Pages that stay untouched cost nothing.
    for row in range(len(offsets) - 1):
        n_days, due = 0, -np.inf
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            if t[i] >= due and valid[i]:
                room[n_days], due = i, t[i] + _NEXT_DAY
                n_days += 1
        days, top_speed = room[:n_days], -1.0
        end, last_end, has_first = 0, -1, False
        for start in range(n_days):
            while end < n_days and t[days[end]] - t[days[start]] < _SHORTEST:
                end += 1
            if end == n_days:
                break
            if abs(y[days[end]] - y[days[start]]) * _KM_PER_DEGREE > _REACH_KM:
                continue
            spread, is_scatter = _spread(days[start : end + 1], x, y)
            if spread == np.inf:
                continue
            if top_speed < 0:
                top_speed = _top_speed(days, t, x, y)
            if not is_scatter and spread > max(_RESOLUTION_KM, _SHARE_OF_A_DAY * top_speed):
                continue
            has_first, last_end = has_first and start <= last_end, end
            stop = days[end] + 1 if end + 1 < n_days else offsets[row + 1]
            while place < len(picks) and picks[place] < stop:
                if picks[place] >= days[start]:
                    if has_first:
                        found[n] = place
                        n += 1
                    has_first = True
                place += 1
    return found[:n]


@kernel
def _spread(fixes: IntArray, x: FloatArray, y: FloatArray) -> tuple[float, bool]:
    """Return the root mean square distance from the centre in km, and whether it is mere scatter.

    Scattered fixes lie no further apart after many days than after one. The distance is infinite
    if any fix is out of reach of the first.
    """
    n, squares, moves = len(fixes), 0.0, 0.0
    first = _point(x[fixes[0]], y[fixes[0]])
    before, sum_a, sum_b, sum_c = first, 0.0, 0.0, 0.0
    for k in range(1, n):
        here = _point(x[fixes[k]], y[fixes[k]])
        if _squared(here, first) > _REACH_KM**2:
            return np.inf, False
        squares += _squared(here, first)
        moves += _squared(here, before)
        sum_a += here[0] - first[0]
        sum_b += here[1] - first[1]
        sum_c += here[2] - first[2]
        before = here
    squares = max(squares - (sum_a**2 + sum_b**2 + sum_c**2) / n, 0.0)
    return math.sqrt(squares / n), n >= _FIXES_FOR_SCATTER and squares <= _SCATTER * moves / 2


@kernel
def _top_speed(fixes: IntArray, t: FloatArray, x: FloatArray, y: FloatArray) -> float:
    """Return the km a day that a track kept up for three moves, since one bad fix makes two."""
    top, earlier, previous = 0.0, 0.0, 0.0
    for k in range(1, len(fixes)):
        i, j = fixes[k - 1], fixes[k]
        speed = math.sqrt(_squared(_point(x[i], y[i]), _point(x[j], y[j]))) * DAY / (t[j] - t[i])
        top, earlier, previous = max(top, min(earlier, previous, speed)), previous, speed
    return top


@kernel
def _point(lon: float, lat: float) -> tuple[float, float, float]:
    east, north = math.radians(lon), math.radians(lat)
    across = EARTH_RADIUS_KM * math.cos(north)
    return across * math.cos(east), across * math.sin(east), EARTH_RADIUS_KM * math.sin(north)


@kernel
def _squared(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@kernel
def slower_than(
    speed: float, offsets: IntArray, picks: IntArray, t: FloatArray, x: FloatArray, y: FloatArray
) -> IntArray:
    """Return the places in `picks` of all but the first sample of every stationary run.

    A run is stationary if it lasts 14 days or more and each of its steps is slower than `speed`,
    in km a day. Trajectory i owns ``picks[offsets[i]:offsets[i + 1]]``.
    """
    degrees_per_second = math.degrees(speed / EARTH_RADIUS_KM) / DAY

    def still(i: int, j: int) -> bool:
        limit = (t[j] - t[i]) * degrees_per_second
        if abs(y[j] - y[i]) >= limit:
            return False
        north, east = math.radians(y[j] - y[i]), math.radians(x[j] - x[i])
        shrink = math.cos(math.radians(y[i])) * math.cos(math.radians(y[j]))
        haversine = math.sin(north / 2) ** 2 + shrink * math.sin(east / 2) ** 2
        return math.degrees(2 * math.asin(math.sqrt(min(haversine, 1.0)))) < limit

    found, n = np.empty(len(picks), np.int64), 0
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        while start < stop:
            end = start
            while end + 1 < stop and still(picks[end], picks[end + 1]):
                end += 1
            if end > start and t[picks[end]] - t[picks[start]] >= _SHORTEST:
                for place in range(start + 1, end + 1):
                    found[n] = place
                    n += 1
            start = end + 1
    return found[:n]
