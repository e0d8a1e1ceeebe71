"""Make one time of the columns that a table has for it, or say which argument would."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from xdrifter.common import Array
from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import CLOCK, COMPACT, ZONE, Dates
from xdrifter.files.tables.time_columns import (
    BARE,
    CLOCK_UNITS,
    all_like,
    as_text,
    check_time_units,
    choice_if,
    floats_of,
    holds_dates,
    holds_numbers,
    set_aside,
    units_of,
)
from xdrifter.files.tables.time_counts import count_readings, implied_count, read_count
from xdrifter.files.tables.time_parts import (
    best_clocks,
    days_from_parts,
    in_24_hours,
    time_of_day,
    timedeltas,
    with_finer_parts,
)
from xdrifter.files.tables.time_zones import seconds_ahead
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import (
    ID,
    TIME,
    Choice,
    ambiguity,
    candidates,
    longitudes,
    matches,
    plain_name,
)
from xdrifter.tracks.time_names import (
    CLOCK_NAME,
    NOT_OF_A_FIX,
    implied_counts,
    time_parts,
    word,
)

_DAYS_ZERO = np.array(["1899-12-30", "1899-12-31", "1900-01-01"], "M8[D]")


def read_times(columns: Columns, dates: Dates, headings: Mapping[str, str] | None = None) -> None:
    """Make dates of the fixes' time, however many columns it takes, and of the drogue's loss."""
    check_time_units(dates.time_units)
    _read_drogue_dates(columns, dates)
    _read_spreadsheet_clocks(columns)
    written = dict(columns)
    sources = _read_fix_times(columns, dates)
    name = "time" if "time" in columns else next(iter(sources), "")
    if sources and name in columns and columns[name].dtype.kind == "M":
        times = with_finer_parts(columns[name].values, sources, written)
        if (ahead := seconds_ahead(sources, written, headings or {}, dates)).any():
            times = times - timedeltas(ahead)
        columns[name] = column(times, columns[name].attrs)


def _read_fix_times(columns: Columns, dates: Dates) -> list[str]:
    """Return the columns that gave the time, or at least its hour."""
    own = {name: v for name, v in columns.items() if not re.match(NOT_OF_A_FIX, word(name))}
    clocks = [name for name in own if _is_clock(name, own)]
    rest = {name: v for name, v in own.items() if name not in clocks}
    parts = time_parts(name for name in rest if holds_numbers(name, columns, or_months=True))

    found = matches(TIME, rest)
    if len(found) == 1 and _is_numeric_clock(found[0], rest, parts, dates):
        clocks = found
        del rest[found[0]]
        found = matches(TIME, rest)
    if not found and (clocks or "hour" in parts) and "year" not in parts:
        found = [name for name in rest if holds_dates(name, columns)]
    if len(found) > 1:
        if any(columns[name].dtype.kind == "O" for name in found):
            choices = [Choice({"time": name}, f"{name!r} dates the fixes") for name in found]
            raise Unsettled(str(ambiguity(TIME, found)), choices)
        return []  # The layout lists the candidates.

    days: Array | None
    if found:
        _read_dates(found[0], columns, dates)
        if columns[found[0]].dtype.kind in "iuf":
            read_count(found[0], columns, dates)
        days = columns[found[0]].values
        if days.dtype.kind != "M" or _has_clock(days):
            return found
    if counted := [name for name in rest if implied_count(name, columns)]:
        name = min(counted, key=len)
        read_count(name, columns, dates)
        _replace([name, *(n for n in clocks if word(n) == "time")], columns[name].values, columns)
        return [name]
    if not found:
        days = days_from_parts(parts, columns, dates)
    if days is None:
        _refuse_unread(rest, clocks, parts, columns)
        return []

    sources = found or parts["year"][:1]
    if not _has_clock(days):
        clocks = clocks or [n for n in rest if n not in found and _is_packed_clock(n, columns)]
        seconds = time_of_day(clocks, parts, columns, dates)
        if seconds is not None:
            days = days + timedeltas(in_24_hours(seconds, own))
            best = best_clocks(clocks, columns)
            sources = sources + (best if len(best) == 1 else parts.get("hour", [])[:1])
        elif found:
            return found
    _replace([*found, *(name for name in clocks if word(name) == "time")], days, columns)
    return sources


def _replace(names: list[str], times: Array, columns: Columns) -> None:
    attrs = columns[names[0]].attrs if times.dtype.kind != "M" else {}
    for name in names:
        del columns[name]
    columns["time"] = column(times, attrs)


def _read_drogue_dates(columns: Columns, dates: Dates) -> None:
    for name in (name for name in columns if plain_name(name) == "droguelostdate"):
        if pd.isna(columns[name].values).all():
            columns[name] = column(np.full(columns[name].size, "NaT", "datetime64[us]"))
        _read_dates(name, columns, dates)
        for end in (end for end in columns if word(end) == "enddate" and holds_dates(end, columns)):
            _read_dates(end, columns, dates)


def _read_spreadsheet_clocks(columns: Columns) -> None:
    """Spreadsheets and databases export a time of day as a moment of their day zero."""
    dated = [name for name in columns if holds_dates(name, columns)]
    for name in dated if len(dated) > 1 else ():
        values = columns[name].values
        if values.dtype.kind == "M" and re.fullmatch(CLOCK_NAME, word(name)):
            days = values.astype("M8[D]")
            if np.isin(days[~np.isnat(days)], _DAYS_ZERO).all() and _has_clock(values):
                columns[name] = column(values - days, columns[name].attrs)


def _has_clock(dates: Array) -> bool:
    return bool((dates > dates.astype("M8[D]")).any())


def _is_clock(name: str, columns: Columns) -> bool:
    values = columns[name].values
    if values.dtype.kind == "m":
        beside_dates = any(holds_dates(other, columns) for other in columns)
        named = bool(re.fullmatch(CLOCK_NAME, word(name)))
        return named and beside_dates and not (values >= np.timedelta64(1, "D")).any()
    return values.dtype.kind == "O" and all_like(values, rf"{CLOCK}\s*{ZONE}")


def _is_packed_clock(name: str, columns: Columns) -> bool:
    """Say whether a column may hold times of day as numbers, such as 630."""
    named = re.fullmatch(r"gmt|utc|hms|hhmm(ss)?|(fix|obs)?time(ofday)?|clock", word(name))
    return bool(named) and holds_numbers(name, columns)


def _is_numeric_clock(
    name: str, columns: Columns, parts: dict[str, list[str]], dates: Dates
) -> bool:
    """Say whether a column called time only adds to days that other columns give."""
    if not _is_packed_clock(name, columns) or "hour" in parts:
        return False
    others = {other: v for other, v in columns.items() if other != name}
    dated = [other for other in matches(TIME, others) if word(other) != "t"]
    if not (dated or ("year" in parts and parts.keys() & {"day", "doy"})):
        return False
    units = dates.time_units or units_of(name, columns)
    return units in ("", "UTC", *CLOCK_UNITS) and not (floats_of(name, columns) > 240000).any()


def _read_dates(name: str, columns: Columns, dates: Dates) -> None:
    values, attrs, unit = columns[name].values, dict(columns[name].attrs), units_of(name, columns)
    if values.dtype.kind not in "iufOM":
        return
    if values.dtype.kind == "O" and hasattr(next(filter(pd.notna, values), None), "calendar"):
        return
    if holds_numbers(name, columns):
        spelled = dates.date_format or (not dates.time_units and all_like(values, COMPACT))
        spelled = spelled or (word(name) == "date" and all_like(values, COMPACT))
        if not spelled or not re.fullmatch("(UTC|y.*d.*)?", unit, re.I):
            if values.dtype.kind == "O":
                columns[name] = column(numbers(name, values), attrs)
            return
        values = as_text(values)
        if re.fullmatch("(%[ymd]){3}", dates.date_format or ""):
            values = pd.Series(values).str.zfill(6).to_numpy(object)
    if values.dtype.kind == "O":
        values = dates.parse(name, values)
    attrs.pop("units", None)
    columns[name] = column(values, attrs)


def _refuse_unread(
    rest: Columns, clocks: list[str], parts: dict[str, list[str]], columns: Columns
) -> None:
    """Refuse a table in which no time was found, if a column looks like one all the same."""
    if any(variable.dtype.kind == "M" for variable in rest.values()):
        return  # The layout lists the candidates.
    ids = matches(ID, rest) + candidates(ID, rest)
    for name in (name for name in rest if name not in ids):
        choices, values = [], columns[name].values
        named = name in candidates(TIME, rest) or implied_counts(name)
        if holds_dates(name, columns) or all_like(values, COMPACT):
            choices = [choice_if(f"{name!r} dates the fixes", {name: "time"})]
        elif holds_numbers(name, columns) and not time_parts([name]):
            values = floats_of(name, columns)
            # Unnamed, only numbers too large for a measurement on the sphere are suspect.
            large = np.fmin.reduce(values) > 7e5 and len(pd.unique(values[:1000])) > 3
            if named or (large and longitudes(columns)):
                choices = count_readings(name, values, {name: "time"})
            if not choices and implied_counts(name):
                choices = [choice_if(f"{name!r} orders the fixes", {name: "time"}, BARE)]
        if choices:
            raise Unsettled(
                f"it has no time, but column {name!r} looks like one.",
                [*choices, set_aside(f"{name!r} is no time", name)],
            )
    names = [name for found in parts.values() for name in found] + clocks
    if not names or [word(name) for name in names] == ["min"]:
        return
    elapsed = []
    part = "doy" if "doy" in parts else next(iter(parts)) if len(names) == len(parts) == 1 else ""
    if part in ("doy", "day", "hour", "minute", "second"):
        name, units = parts[part][0], "days" if part == "doy" else f"{part}s"
        values = floats_of(name, columns)
        whole = "hour" in parts and part == "doy" and not (values % 1 > 0).any()
        new_year = part == "doy" and np.nanmin(values) < 30 and 335 < np.nanmax(values) < 367
        if not (whole or new_year):
            elapsed = [choice_if(f"durations from {name!r} will do", {name: "time"}, units)]
    raise Unsettled(
        f"the columns {names} give only a part of a time. For dates, add what is missing of year, "
        "month and day.",
        [*elapsed, set_aside("the tracks need no time", *names)],
    )
