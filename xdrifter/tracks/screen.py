"""The one sweep over all fixes: which are possible, and which few need a closer look."""

from typing import Any

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel

ORDINARY_LONGITUDE = 360.0

_FILL_32 = float(np.float32(999.999))


@kernel
def screen(
    offsets: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    valid: BoolArray,
    suspect: BoolArray,
    sphere: bool,
    time_fills: FloatArray,
    longest_gap: float,
    fastest: float,
) -> tuple[int, bool]:
    """Clear `valid` at NaN, fill values and impossible latitudes.

    Set `suspect` at (0, 0), and after a long gap or a fast hop. Return the number of longitudes
    beyond ±360°, and whether all valid fixes are in order of time. Few rows need the last loop, and
    the others have no branches, so that they are vectorised.
    """
    one = np.uint64(1)  # Unsigned places need no check for counting from the end.

    def calm(gap: float, x0: float, y0: float, x1: float, y1: float) -> bool:
        east, north, reach = abs(x1 - x0), y1 - y0, fastest * gap
        # No less than the cosine of any latitude on the way, so no distance is understated.
        poleward = max(abs(y1) - abs(north), 0.0) * (1 / 90)
        east = min(east, abs(360 - east)) * (1 - poleward * poleward)
        return not ((gap > longest_gap) | (east * east + north * north > reach * reach))

    def is_plain(start: Any, stop: Any, x_bound: float, y_bound: float) -> bool:
        """Say whether all fixes are valid, in bounds, off the equator and far from too fast."""
        n_plain = int((abs(x[start]) <= x_bound) & (0 < abs(y[start]) <= y_bound))
        for i in range(start + one, stop):
            gap, east = t[i] - t[i - one], abs(180 - abs(180 - abs(x[i] - x[i - one])))
            is_slow = (gap <= longest_gap) & (east + abs(y[i] - y[i - one]) < fastest * gap)
            n_plain += is_slow & (abs(x[i]) <= x_bound) & (abs(y[i]) <= y_bound) & (y[i] != 0)
        all_valid = True
        for i in range(start, stop):
            all_valid &= valid[i]
        return all_valid and np.uint64(n_plain) == stop - start

    x_limit, y_limit = (ORDINARY_LONGITUDE, 90.0) if sphere else (np.inf, 1e30)
    a, b, c, d = time_fills[0], time_fills[1], time_fills[2], time_fills[3]
    n_far, in_order = 0, True
    for row in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if start == stop:
            continue
        # Most rows are calm within bounds that leave no room for a fill.
        first, last = t[start], t[stop - one]
        has_no_fill = first > -1e30 and last < 1e30
        for fill in time_fills:
            has_no_fill &= not first <= fill <= last
        if has_no_fill and is_plain(start, stop, ORDINARY_LONGITUDE, 90.0):
            continue
        for i in range(start, stop):
            timed = (abs(t[i]) < 1e30) & (t[i] != a) & (t[i] != b) & (t[i] != c) & (t[i] != d)
            placed = (abs(x[i]) < 1e30) & (abs(y[i]) <= y_limit)
            filled = (x[i] == -999999.0) | (x[i] == 999.999) | (x[i] == _FILL_32)
            filled |= (y[i] == -999999.0) | (y[i] == 999.999) | (y[i] == _FILL_32)
            valid[i] &= timed & placed & (not filled)
        while start < stop and not valid[start]:
            start += one
        while start < stop and not valid[stop - one]:
            stop -= one
        if start == stop or is_plain(start, stop, x_limit, y_limit):
            continue
        t0, x0, y0 = np.nan, np.nan, np.nan
        for i in range(start, stop):
            if valid[i]:
                n_far += abs(x[i]) > x_limit
                in_order &= not t[i] <= t0
                at_origin = sphere and y[i] == 0 and x[i] == 360 * np.floor(x[i] / 360)
                if at_origin or not calm(t[i] - t0, x0, y0, x[i], y[i]):
                    suspect[i] = True
                t0, x0, y0 = t[i], x[i], y[i]
    return n_far, in_order
