"""Find the samples of drifters that sit still, which would pass for regions of their own."""

import math

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel

_SHORTEST = 14 * DAY - 1e-3  # The margin absorbs rounding in times stored as float days.
_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
_NEXT_DAY = 0.9 * DAY  # Daily fixes may come a little early.
_REACH_KM = 3.0  # A track that loops in an eddy goes nowhere too, but strays further than this.
_REACH_DEGREES = _REACH_KM / _KM_PER_DEGREE
_LAST_DAYS = np.uint64(3)
_RESOLUTION_KM = 0.02
_SHARE_OF_A_DAY = 0.02
_SCATTER = 1.3  # Variance over half the mean square move: 1 for scatter, 5 for a random walk.
_FIXES_FOR_SCATTER = 10


def room_for_days(offsets: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the arrays in which `drop_groundings` holds any one of these tracks."""
    room = np.diff(offsets).max(initial=0) + 1
    return np.empty(room, np.uint64), np.empty(room), np.empty((room, 3))


@kernel
def drop_groundings(
    begin: int,
    finish: int,
    valid: BoolArray,
    picks: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    room: tuple[IntArray, FloatArray, FloatArray],
) -> int:
    """Take all but the first sample of every grounding out of `picks`, and return how many went.

    A grounding is a run of overlapping fortnights in which a track goes nowhere. It is judged on
    one valid fix a day of that track alone, so no step, selection or other track can change it.
    The track has the fixes from `begin` to `finish`.
    """

    def least_degrees(i: int, j: int) -> float:
        """Return no more than the distance between two fixes, without the cost of a cosine."""
        east = abs(x[j] - x[i])
        return max(abs(y[j] - y[i]), east * (east < 180) * (0.5 - abs(y[i]) * (0.5 / 89)))

    days, times, points = room
    n_gone, place, one = 0, 0, np.uint64(1)  # Unsigned places need no check for wrapping round.
    n_days, due, i, stride = np.uint64(0), -np.inf, np.uint64(begin), one
    while i < np.uint64(finish):
        if t[i] >= due and valid[i]:
            stride = i - days[n_days - one] if n_days else one
            days[n_days], times[n_days], due = i, t[i], t[i] + _NEXT_DAY
            n_days += one
            # Most days hold as many fixes as the day before.
            ahead = i + stride - one
            if ahead < np.uint64(finish) and t[ahead] < due and valid[ahead]:
                i = ahead
        i += one
    times[n_days] = np.inf
    end, last_end, n_placed = np.uint64(0), np.uint64(0), np.uint64(0)
    top_speed, has_first, upcoming = -1.0, False, np.uint64(0)
    while upcoming < n_days:
        start = upcoming
        while times[end] - times[start] < _SHORTEST:
            end += one
        if end == n_days:
            break
        # Every fortnight that starts by `late` holds its last days too.
        late = end - _LAST_DAYS if end > start + _LAST_DAYS else start
        upcoming = late + one
        if least_degrees(days[late], days[end]) > 2.01 * _REACH_DEGREES:
            continue
        upcoming = start + one
        if least_degrees(days[start], days[end]) > _REACH_DEGREES:
            continue
        _place(points, start if start > n_placed else n_placed, end + one, days, x, y)
        n_placed = end + one if end >= n_placed else n_placed
        spread, is_scatter = _spread(points, np.int64(start), np.int64(end) + 1)
        if spread == np.inf:
            continue
        if not is_scatter and spread > _RESOLUTION_KM:
            if top_speed < 0:
                _place(points, np.uint64(0), n_days, days, x, y)
                top_speed, n_placed = _top_speed(points, times, n_days), n_days
            if spread > _SHARE_OF_A_DAY * top_speed:
                continue
        has_first, last_end = has_first and not (start > last_end), end
        stop = np.int64(days[end]) + 1 if end + one < n_days else finish
        while place < len(picks) and picks[place] < stop:
            picks[place - n_gone] = pick = picks[place]
            if pick >= np.int64(days[start]):
                n_gone, has_first = n_gone + has_first, True
            place += 1
    for later in range(place, len(picks) if n_gone else 0):
        picks[later - n_gone] = picks[later]
    return n_gone


@kernel
def _spread(points: FloatArray, first: int, stop: int) -> tuple[float, bool]:
    """Return the root mean square distance from the centre in km, and whether it is mere scatter.

    Scattered fixes lie no further apart after many days than after one. The distance is infinite
    if any fix is out of reach of the first.
    """
    n, squares, moves, sum_a, sum_b, sum_c = stop - first, 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(first + 1, stop):
        square = _squared(points, k, first)
        if square > _REACH_KM * _REACH_KM:
            return np.inf, False
        squares += square
        moves += _squared(points, k, k - 1)
        sum_a += points[k, 0] - points[first, 0]
        sum_b += points[k, 1] - points[first, 1]
        sum_c += points[k, 2] - points[first, 2]
    squares = max(squares - (sum_a * sum_a + sum_b * sum_b + sum_c * sum_c) / n, 0.0)
    return math.sqrt(squares / n), n >= _FIXES_FOR_SCATTER and squares <= _SCATTER * moves / 2


@kernel
def _top_speed(points: FloatArray, times: FloatArray, n_days: int) -> float:
    """Return the km a day that a track kept up for three moves, since one bad fix makes two."""
    top, earlier, previous = 0.0, 0.0, 0.0
    for k in range(1, np.int64(n_days)):
        speed = math.sqrt(_squared(points, k, k - 1)) * DAY / (times[k] - times[k - 1])
        top, earlier, previous = max(top, min(min(earlier, previous), speed)), previous, speed
    return top


@kernel
def _place(
    points: FloatArray, start: int, stop: int, days: IntArray, x: FloatArray, y: FloatArray
) -> None:
    """Fill these rows of `points` with the fixes' places in space, in km."""
    for k in range(start, stop):
        east, north = math.radians(x[days[k]]), math.radians(y[days[k]])
        across = EARTH_RADIUS_KM * math.cos(north)
        points[k, 0], points[k, 1] = across * math.cos(east), across * math.sin(east)
        points[k, 2] = EARTH_RADIUS_KM * math.sin(north)


@kernel
def _squared(points: FloatArray, i: int, j: int) -> float:
    a, b, c = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
    return a * a + b * b + c * c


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
