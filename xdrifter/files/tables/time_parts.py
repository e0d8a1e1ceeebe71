"""Times in parts: days from a year and what follows it, and times of day."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, Array, FloatArray
from xdrifter.files.tables.cells import ZONED, Columns
from xdrifter.files.tables.dates import Dates, clock_seconds
from xdrifter.files.tables.time_columns import (
    FROM_ZERO,
    all_like,
    choice_if,
    floats_of,
    holds_numbers,
    set_aside,
    units_of,
)
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.time_names import (
    CLOCK_NAME,
    time_parts,
    word,
)

_SECONDS = {"hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3}


def days_from_parts(parts: dict[str, list[str]], columns: Columns, dates: Dates) -> Array | None:
    """Return the dates that a year gives with a month and a day, a day of year, or a fraction."""
    if "year" not in parts:
        return None
    year = _part(parts["year"][0], columns, 0, 9999)
    year += np.select([year < 69, year < 100], [2000, 1900])
    if {"month", "day"} <= parts.keys():
        month = _part(parts["month"][0], columns, 1, 13)
        first = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = _part(parts["day"][0], columns, 1, _days_in(first) + 1) - 1
    elif "month" not in parts and (names := parts.get("doy", parts.get("day"))):
        start = 0 if dates.time_units == FROM_ZERO else 1
        days = floats_of(names[0], columns)
        if start and ((days >= 0) & (days < 1)).any():
            raise Unsettled(
                f"column {names[0]!r} holds days of the year below 1.",
                [choice_if("1 January is day 0", units=FROM_ZERO)],
            )
        # A fix from the end of December may be sent in January.
        year -= days - floats_of(names[-1], columns) > 300
        first = (year - 1970).astype("M8[Y]")
        days = _part(names[0], columns, start, _days_in(first) + start + 1) - start
    elif (year % 1 > 0).any() and np.nanmin(floats_of(parts["year"][0], columns)) > 1800:
        first = (np.floor(year) - 1970).astype("M8[Y]")
        days = year % 1 * _days_in(first)
    else:
        return None
    return first.astype("M8[us]") + timedeltas(np.round(days * DAY, 3))


def best_clocks(clocks: list[str], columns: Columns) -> list[str]:
    named = [name for name in clocks if re.fullmatch(CLOCK_NAME, word(name))]
    named = [name for name in named if not re.search("local|elapsed", word(name))]
    universal = [n for n in named if re.search("utc|gmt", n + units_of(n, columns), re.I)]
    return [name for name in named if name == "time"] or universal or named


def with_finer_parts(times: Array, sources: list[str], columns: Columns) -> Array:
    """Add a column of minutes to times on whole hours, and of seconds to whole minutes."""
    words = {word(name) for name in columns}
    parts = time_parts(name for name in columns if holds_numbers(name, columns))
    for part, whole in (("minute", "M8[h]"), ("second", "M8[m]")):
        for name in parts.get(part, [])[:1]:
            values = floats_of(name, columns)
            # Plurals are durations, and min beside max is a minimum.
            is_other = word(name).endswith(("es", "ds", "ns", "cs")) or {word(name), "max"} == (
                words & {"min", "max"}
            )
            on_a_clock = not ((values >= 60) & ~np.isin(values, (99, 999, 9999))).any()
            is_whole = on_a_clock and not is_other and not (times > times.astype(whole)).any()
            if is_whole and not any(_may_hold(values, columns[each]) for each in sources):
                amounts = np.nan_to_num(_part(name, columns, 0, 60))
                times = times + timedeltas(amounts * _SECONDS[part])
    return times


def _may_hold(minutes: FloatArray, source: xr.Variable) -> bool:
    """An offset of half an hour can turn a time that has its minutes into a whole hour."""
    if source.encoding.get(ZONED):  # Its offsets were applied as it was parsed.
        return bool(np.isin(np.nan_to_num(minutes), (0, 30, 45)).all())
    texts = pd.Series(source.values if source.dtype.kind in "OU" else [], dtype=str)
    return bool(texts.str.contains(r":\d\d.*[+-]\d\d:?(?:30|45)\s*$", na=False).any())


def time_of_day(
    clocks: list[str], parts: dict[str, list[str]], columns: Columns, dates: Dates
) -> FloatArray | None:
    """Return the seconds after midnight, or None if no column gives them."""
    best = best_clocks(clocks, columns)
    if len(best) == 1:
        return _clock(best[0], columns, dates)
    if "hour" in parts:
        hour = parts["hour"][0]
        if "minute" not in parts and (floats_of(hour, columns) > 99).any():
            return _clock(hour, columns, dates)
        limits = {"hour": 24.001, "minute": 60, "second": 61, "millisecond": 1000}
        seconds = [
            _part(parts[part][0], columns, 0, limits[part]) * length
            for part, length in _SECONDS.items()
            if part in parts
        ]
        return np.sum(seconds, axis=0)
    if clocks:
        chosen = (best or clocks)[0]
        others = {name: f"other_{name}" for name in best if name != chosen}
        raise Unsettled(
            f"its dates have no time of day, which may be in {clocks}.",
            [
                choice_if(f"{chosen!r} is the time of day", others | {chosen: "time"}),
                set_aside("the fixes have no time of day", *clocks),
            ],
        )
    if "doy" in parts and (fractions := floats_of(parts["doy"][0], columns) % 1).any():
        return np.round(fractions * DAY, 3)
    return None


def in_24_hours(seconds: FloatArray, columns: Columns) -> FloatArray:
    """Heed a column that says AM or PM."""
    for variable in columns.values():
        if variable.dtype.kind == "O" and all_like(variable.values, r"(?i)[ap]\.?m\.?"):
            after_noon = pd.Series(variable.values).str.match("(?i)p", na=False).to_numpy(bool)
            return seconds % (DAY / 2) + after_noon * DAY / 2
    return seconds


def timedeltas(seconds: FloatArray) -> Array:
    return np.rint(seconds * 1e6).astype("m8[us]")


def _part(name: str, columns: Columns, least: float, below: float | Array) -> FloatArray:
    """Return one part of a time. Negative numbers and runs of nines stand for a missing one."""
    values = floats_of(name, columns)
    values[(values < 0) | (np.isin(values, (99, 999, 9999)) & (values >= below))] = np.nan
    if (wrong := (values < least) | (values >= below)).any():
        raise Unsettled(
            f"column {name!r} holds {values[wrong][0]:g}, which no date or clock has there. "
            "Correct it.",
            [set_aside(f"{name!r} is no part of the time", name)],
        )
    return values


def _days_in(periods: Array) -> FloatArray:
    ends = periods + np.array(1, periods.dtype.str.replace("M8", "m8"))
    return (ends.astype("M8[D]") - periods.astype("M8[D]")) / np.timedelta64(1, "D")


def _clock(name: str, columns: Columns, dates: Dates) -> FloatArray:
    values = columns[name].values
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if not holds_numbers(name, columns):
        return clock_seconds(name, values)
    values = floats_of(name, columns)
    readings = {
        "hours": values * 3600,
        "hhmm": _unpacked(values * 100),
        "hhmmss": _unpacked(values),
        "minutes": values * 60,
        "seconds": values,
        "days": values * DAY,
    }
    fitting = [units for units, seconds in readings.items() if not (seconds > DAY).any()]
    fitting.sort(key=lambda units: units != "days" or not (values % 1 > 0).any())
    for units in (dates.time_units, units_of(name, columns).lower(), word(name)):
        if units in fitting:
            return readings[str(units)]
    choices = [choice_if(f"{name!r} holds {units}", units=units) for units in fitting]
    raise Unsettled(
        f"column {name!r} holds bare numbers up to {np.nanmax(values):g} beside the dates.",
        [*choices, set_aside(f"{name!r} is no time of day", name)],
    )


def _unpacked(hhmmss: FloatArray) -> FloatArray:
    """Return the seconds in numbers like 63000, and infinity for those that no clock shows."""
    hours, minutes, seconds = hhmmss // 10000, hhmmss // 100 % 100, hhmmss % 100
    wrong = (minutes >= 60) | (seconds >= 61)
    return np.where(wrong, np.inf, hours * 3600 + minutes * 60 + seconds)
