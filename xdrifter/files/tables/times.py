"""Make one time of the columns that a table has for it."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import warn
from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import CLOCK, COMPACT, ZONE, Dates
from xdrifter.tracks.roles import TIME, matches, plain_name

_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def read_times(columns: Columns, dates: Dates) -> None:
    _join_date_and_clock(columns)
    times = matches(TIME, columns)
    lost = [name for name in columns if plain_name(name) == "droguelostdate"]
    for name in lost + (times if len(times) == 1 else []):
        columns[name] = _read_dates(name, columns[name], dates)


def _join_date_and_clock(columns: Columns) -> None:
    """Make one time of a date and a time of day, or of year, month, day and so on."""
    named = {plain_name(name): name for name in columns}
    date, clock = named.get("date"), named.get("time", named.get("timeofday"))
    if date and clock and _all_like(columns[clock], rf"{CLOCK}\s*{ZONE}"):
        text = _as_text(columns.pop(date)) + " " + _as_text(columns[clock])
        columns["time"] = column(text.to_numpy(object), columns.pop(clock).attrs)
    elif date and clock and columns[clock].dtype.kind == "m":
        days, hours = columns[date].values, columns[clock].values
        if days.dtype.kind == "M" and not (hours >= np.timedelta64(1, "D")).any():
            columns[clock] = column(days.astype("datetime64[D]") + hours)
            del columns[date]
    elif date and clock and columns[clock].attrs.get("units", "UTC") in ("UTC", "hhmm", "hhmmss"):
        if _all_like(columns[clock], r"\d{1,6}(\.\d+)?"):
            raise ValueError(
                f"column {clock!r} holds bare numbers beside the dates in {date!r}. Write times of "
                f"day as 06:30, or set one column aside with rename={{{clock!r}: 'other'}}."
            )
    elif not clock and (date or not matches(TIME, columns)):
        parts = {
            part: pd.to_numeric(columns[named[part]].values)
            for part in _DATE_PARTS[3 if date else 0 :]
            if part in named
        }
        if date and "hour" in parts and _all_like(columns[date], "[^:]+"):
            seconds = sum(parts.get(p, 0) * 60**n for n, p in enumerate(_DATE_PARTS[:2:-1]))
            if np.nanmax(seconds) >= 86400:
                raise ValueError(f"column {named['hour']!r} passes 23. Write times as 06:30.")
            clocks = pd.Series(pd.to_datetime(seconds, unit="s")).dt.strftime("%H:%M:%S")
            text = _as_text(columns.pop(date)) + " " + clocks
            columns["time"] = column(text.to_numpy(object))
        elif parts.keys() >= set(_DATE_PARTS[:3]):
            columns["time"] = column(pd.to_datetime(pd.DataFrame(parts)).to_numpy())


def _as_text(variable: xr.Variable) -> pd.Series:
    codes, distinct = pd.factorize(variable.values)
    text = pd.Series(distinct).astype(str).str.removesuffix(".0")
    return pd.Series(text.reindex(range(len(text) + 1)).to_numpy(object)[codes], dtype=object)


def _all_like(variable: xr.Variable, pattern: str) -> bool:
    """Say whether the first values, as text, all match a pattern."""
    text = _as_text(variable[:1000]).dropna()
    return len(text) > 0 and all(re.fullmatch(pattern, value) for value in text)


def _read_dates(name: str, variable: xr.Variable, dates: Dates) -> xr.Variable:
    values, attrs = variable.values, dict(variable.attrs)
    unit = str(attrs.get("units", ""))
    spelled = dates.date_format or _all_like(variable, COMPACT)
    if values.dtype.kind in "iuf":
        if plain_name(name) in ("date", "datetime") and not (spelled or unit):
            warn(
                f"Column {name!r} holds bare numbers, which are not read as dates. If they are a "
                f"spreadsheet's day numbers, head it '{name} (days since 1899-12-30)'."
            )
        if not spelled or not re.fullmatch("(UTC|y.*d.*)?", unit, re.I):
            return variable
        values = _as_text(variable).to_numpy()
    elif values.dtype.kind == "O":
        if hasattr(next((value for value in values if not pd.isna(value)), None), "calendar"):
            return variable
        if not spelled and _all_like(variable, r"-?\d+([.,]\d*)?"):
            return column(numbers(name, values), attrs)
    elif values.dtype.kind != "M":
        return variable
    if values.dtype.kind == "O":
        values = dates.parse(name, values)
    if re.fullmatch(r"(UTC|GMT)\s*[+-]0?[1-9].*|[A-Z]{1,3}[SDE]T|(?i:local.*)", unit):
        warn(
            f"Column {name!r} is headed {unit!r}, but times without an offset of their own are "
            "read as UTC. Add the offset to each time, as in 2020-01-31 12:00+02:00."
        )
    attrs.pop("units", None)
    return column(values, attrs)
