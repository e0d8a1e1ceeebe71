"""Periods of time and seasons, in any calendar."""

import re
from datetime import timedelta
from functools import cache
from numbers import Real
from typing import Any

import cftime
import numpy as np
import pandas as pd

from xdrifter.common import FloatArray, IntArray
from xdrifter.tracks import Clock
from xdrifter.tracks.clock import REAL_CALENDAR, parse_duration

_MARGIN = 1e-6  # Seconds. Dates stored as floats are not exact.
_PARTIAL = re.compile(
    r"(\d{4})(?:[-/]?(\d\d?)(?:[-/]?(\d\d?)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d))?)?)?)?)?Z?"
)

MIDNIGHT_MARGIN = 1e-4  # Seconds. Midnight stored in float days may fall just short of it.

_COMMON = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
_LEAP = [31, 29, *_COMMON[2:]]
_MONTH_LENGTHS = {
    "noleap": _COMMON,
    "all_leap": _LEAP,
    "360_day": [30] * 12,
    "julian": _COMMON * 2 + _LEAP + _COMMON,
}


def read_period(period: Any, clock: Clock) -> tuple[list[Any], tuple[float, float]]:
    """Return a record of a slice, and its ends on the clock's scale. Both ends are included."""
    if isinstance(period, list) and len(period) == 2:  # As recorded.
        period = slice(*period)
    if not isinstance(period, slice) or period.step is not None:
        raise ValueError(f"time must be a slice such as slice('1995', '2004-06'), not {period!r}.")
    if clock.kind == "absent":
        raise ValueError("time= needs a time variable, and there is none.")
    ends = [_spelled(end) for end in (period.start, period.stop)]
    start = -np.inf if ends[0] is None else _span(ends[0], clock)[0]
    stop = np.inf if ends[1] is None else _span(ends[1], clock)[1]
    if start > stop:
        raise ValueError(f"The selection is empty: time={ends} ends before it starts.")
    return ends, (start, stop)


def _spelled(end: Any) -> str | float | None:
    if getattr(end, "ndim", None) == 0:
        end = np.asarray(end)[()]
    if isinstance(end, timedelta | np.timedelta64):
        return f"{pd.Timedelta(end).total_seconds():f}s"
    if end is None or isinstance(end, Real):
        return None if end is None else float(end)
    if isinstance(end, np.datetime64) and np.datetime_data(end.dtype)[0] in "YMD":
        end = pd.Timestamp(end)  # An instant, as in xarray, not a whole day.
    return str(end.isoformat() if hasattr(end, "isoformat") else end).strip()


def _span(end: str | float, clock: Clock) -> tuple[float, float]:
    """Return the first and the last instant that an end stands for: '1995' is a whole year."""
    if clock.kind == "date" and isinstance(end, str):
        first, following = _dates(end, clock)
        return first - _MARGIN, following - 2 * _MARGIN if following > first else first + _MARGIN
    if isinstance(end, str) and not re.fullmatch(r"[-+\d.eE]+", end):
        instant = parse_duration("time", end)
    elif clock.decoded:
        raise ValueError(f"Times are decoded, so write the end {end} of time= as a date in quotes.")
    else:
        instant = float(end) * clock.unit + clock.epoch
    margin = _MARGIN if clock.has_unit else 1e-7 * abs(instant)
    return instant - margin, instant + margin


def _dates(text: str, clock: Clock) -> tuple[float, float]:
    def seconds(*fields: int) -> float:
        year, month, day, hour, minute, second = fields + (0, 1, 1, 0, 0, 0)[len(fields) :]
        date = cftime.datetime(year, month, day, hour, minute, second, calendar=clock.calendar)
        return float(clock.seconds(np.array([date]))[0])

    try:
        if not (parts := _PARTIAL.fullmatch(text)):
            stamp = pd.to_datetime(text, format="ISO8601", utc=True)
            instant = seconds(*stamp.timetuple()[:6]) + stamp.microsecond / 1e6
            return instant, instant
        year, *rest = fields = [int(part) for part in parts.groups() if part]
        first = seconds(*fields)
    except ValueError:
        raise ValueError(
            f"Cannot read {text!r} as a date in the {clock.calendar} calendar. Write it year "
            "first, like '2004', '2004-06' or '2004-06-30T12:00'."
        ) from None
    if len(rest) > 1:
        return first, first + (86400, 3600, 60, 1)[len(rest) - 2]
    month = rest[0] if rest else 12
    return first, seconds(year + month // 12, month % 12 + 1)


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
