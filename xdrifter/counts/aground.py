"""Find the samples of drifters that sit still, which would pass for regions of their own."""

import math

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM, FloatArray, IntArray
from xdrifter.jit import kernel

_SHORTEST = 14 * DAY - 1e-3  # The margin absorbs rounding in times stored as float days.
_DEGREES_PER_SECOND = math.degrees(0.5 / EARTH_RADIUS_KM) / DAY


@kernel
def aground(
    offsets: IntArray, picks: IntArray, t: FloatArray, x: FloatArray, y: FloatArray
) -> IntArray:
    """Return the places in `picks` of all but the first sample of every stationary run.

    A run is stationary if it lasts 14 days or more and each of its steps is slower than 0.5 km a
    day. Trajectory i owns ``picks[offsets[i]:offsets[i + 1]]``.
    """

    def still(i: int, j: int) -> bool:
        limit = (t[j] - t[i]) * _DEGREES_PER_SECOND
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
