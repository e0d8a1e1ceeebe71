"""The month of any day, in any calendar, from tables over one cycle of that calendar."""

from functools import cache

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.layout.clock import REAL_CALENDAR

MIDNIGHT_MARGIN = 1e-4  # Seconds. Midnight stored in float days may fall just short of it.

_COMMON = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
_LEAP = [31, 29, *_COMMON[2:]]
_MONTH_LENGTHS = {
    "noleap": _COMMON,
    "all_leap": _LEAP,
    "360_day": [30] * 12,
    "julian": _COMMON * 2 + _LEAP + _COMMON,
}


@cache
def month_of_day(calendar: str) -> IntArray:
    """Return the month of each day from 1970-01-01 until the calendar repeats."""
    if calendar == REAL_CALENDAR:
        lengths = np.diff(np.arange(400 * 12 + 1).astype("M8[M]").astype("M8[D]")).astype(int)
    elif calendar in _MONTH_LENGTHS:
        lengths = np.array(_MONTH_LENGTHS[calendar])
    else:
        raise ValueError(f"Months are not defined for the {calendar!r} calendar.")
    return np.repeat(np.arange(len(lengths)) % 12 + 1, lengths).astype(np.int8)


@cache
def days_left_in_season(calendar: str, months: tuple[int, ...] | None) -> FloatArray:
    """Return, for each day of the cycle, the days until the next one outside `months`."""
    if months is None or len(months) == 12:
        return np.array([np.inf])
    outside = np.flatnonzero(~np.isin(np.tile(month_of_day(calendar), 2), months))
    days = np.arange(len(month_of_day(calendar)))
    return (outside[np.searchsorted(outside, days, "right")] - days).astype(float)
