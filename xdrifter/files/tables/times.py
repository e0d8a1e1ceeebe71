"""Make one time of the columns that a table has for it, or say which argument would."""

import re

import numpy as np
import pandas as pd

from xdrifter.common import DAY, Array, FloatArray, warn
from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import CLOCK, COMPACT, DATE, MISSING, ZONE, Dates, clock_seconds
from xdrifter.tracks.clock import Clock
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
    COUNTS,
    NOT_OF_A_FIX,
    ZONE_NAME,
    implied_counts,
    time_parts,
    word,
)

_NUMBER = r"-?\d+([.,]\d*)?"
_SECONDS = {"hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3}
_CLOCK_UNITS = ("hhmm", "hhmmss", "hours", "minutes", "seconds", "days")
_FROM_ZERO = "day_of_year_from_0"
_BARE = "1"
_DAYS_ZERO = np.array(["1899-12-30", "1899-12-31", "1900-01-01"], "M8[D]")


def read_times(columns: Columns, dates: Dates) -> None:
    """Make dates of the fixes' time, however many columns it takes, and of the drogue's loss."""
    check_time_units(dates.time_units)
    _read_drogue_dates(columns, dates)
    _read_spreadsheet_clocks(columns)
    _warn_of_zone_columns(columns)
    own = {name: v for name, v in columns.items() if not re.match(NOT_OF_A_FIX, word(name))}
    clocks = [name for name in own if _is_clock(name, own)]
    rest = {name: v for name, v in own.items() if name not in clocks}
    parts = time_parts(name for name in rest if _holds_numbers(name, columns, or_months=True))

    found = matches(TIME, rest)
    if len(found) == 1 and _is_numeric_clock(found[0], rest, parts, dates):
        clocks = found
        del rest[found[0]]
        found = matches(TIME, rest)
    if not found and (clocks or "hour" in parts) and "year" not in parts:
        found = [name for name in rest if _holds_dates(name, columns)]
    if len(found) > 1:
        if any(columns[name].dtype.kind == "O" for name in found):
            choices = [Choice({"time": name}, f"{name!r} dates the fixes") for name in found]
            raise Unsettled(str(ambiguity(TIME, found)), choices)
        return  # The layout lists the candidates.

    days: Array | None
    if found:
        _read_dates(found[0], columns, dates)
        if columns[found[0]].dtype.kind in "iuf":
            _read_count(found[0], columns, dates)
        days = columns[found[0]].values
        if days.dtype.kind != "M" or _has_clock(days):
            return
    if counted := [name for name in rest if _implied_count(name, columns)]:
        name = min(counted, key=len)
        _read_count(name, columns, dates)
        _replace([name, *(n for n in clocks if word(n) == "time")], columns[name].values, columns)
        return
    if not found:
        days = _days_from_parts(parts, columns, dates)
    if days is None:
        _refuse_unread(rest, clocks, parts, columns)
        return

    if not _has_clock(days):
        clocks = clocks or [n for n in rest if n not in found and _is_packed_clock(n, columns)]
        seconds = _time_of_day(clocks, parts, columns, dates)
        if seconds is not None:
            days = days + _timedeltas(_in_24_hours(seconds, own))
        elif found:
            return
    _replace([*found, *(name for name in clocks if word(name) == "time")], days, columns)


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
        for end in (
            end for end in columns if word(end) == "enddate" and _holds_dates(end, columns)
        ):
            _read_dates(end, columns, dates)


def _read_spreadsheet_clocks(columns: Columns) -> None:
    """Spreadsheets and databases export a time of day as a moment of their day zero."""
    dated = [name for name in columns if _holds_dates(name, columns)]
    for name in dated if len(dated) > 1 else ():
        values = columns[name].values
        if values.dtype.kind == "M" and re.fullmatch(CLOCK_NAME, word(name)):
            days = values.astype("M8[D]")
            if np.isin(days[~np.isnat(days)], _DAYS_ZERO).all() and _has_clock(values):
                columns[name] = column(values - days, columns[name].attrs)


def _warn_of_zone_columns(columns: Columns) -> None:
    for name in columns:
        if re.fullmatch(ZONE_NAME, name, re.I):
            zones = map(str, pd.Series(columns[name].values).dropna().unique())
            if local := [z for z in zones if not re.fullmatch(r"(?i)(UTC?|GMT|Z)?[-+0:.]*", z)]:
                warn(
                    f"Column {name!r} holds {local[0]!r}, but times without an offset of their own "
                    "are read as UTC. Add the offset to each time, as in 2020-01-31 12:00+02:00."
                )


def _in_24_hours(seconds: FloatArray, columns: Columns) -> FloatArray:
    """Heed a column that says AM or PM."""
    for variable in columns.values():
        if variable.dtype.kind == "O" and _all_like(variable.values, r"(?i)[ap]\.?m\.?"):
            after_noon = pd.Series(variable.values).str.match("(?i)p", na=False).to_numpy(bool)
            return seconds % (DAY / 2) + after_noon * DAY / 2
    return seconds


def check_time_units(units: str | None) -> None:
    if units is None or units in (*COUNTS, *_CLOCK_UNITS, _FROM_ZERO, _BARE):
        return
    if not Clock.of(column(np.zeros(1), {"units": units})).has_unit:
        raise ValueError(
            f"time_units={units!r} is unknown. Give units such as 'days since 1950-01-01' or "
            f"'hours', or one of {[*COUNTS, 'hhmm', 'hhmmss', _FROM_ZERO, _BARE]}."
        )


def _if(reason: str, rename: dict[str, str] | None = None, units: str | None = None) -> Choice:
    rename = {old: new for old, new in (rename or {}).items() if old != new}
    arguments = {"rename": rename, "time_units": units}
    return Choice({key: value for key, value in arguments.items() if value}, reason)


def _aside(reason: str, *names: str) -> Choice:
    return _if(reason, {name: f"other_{name}" for name in names})


def _all_like(values: Array, pattern: str) -> bool:
    """Say whether the first values, as text, all match a pattern."""
    first = values[:200] if pd.notna(values[:200]).any() else values[pd.notna(values)][:200]
    texts = (str(value).strip().removesuffix(".0") for value in first[pd.notna(first)])
    fits = (re.fullmatch(pattern, text) for text in texts if text not in MISSING)
    return bool(next(fits, None)) and all(fits)


def _as_text(values: Array) -> Array:
    codes, distinct = pd.factorize(values)
    text = pd.Series(distinct).astype(str).str.removesuffix(".0")
    return text.reindex(range(len(text) + 1)).to_numpy(object)[codes]


def _holds_numbers(name: str, columns: Columns, or_months: bool = False) -> bool:
    values = columns[name].values
    if values.dtype.kind != "O":
        return values.dtype.kind in "iuf"
    is_month = or_months and "month" in time_parts([name])
    return _all_like(values, _NUMBER + ("|[A-Za-z]{3,9}" if is_month else ""))


def _holds_dates(name: str, columns: Columns) -> bool:
    values = columns[name].values
    return values.dtype.kind == "M" or (values.dtype.kind == "O" and _all_like(values, DATE))


def _floats(name: str, columns: Columns) -> FloatArray:
    values = columns[name].values
    if values.dtype.kind != "O":
        return values.astype(np.float64)
    if _all_like(values, "[A-Za-z]+"):
        months = pd.to_datetime(pd.Series(values).str[:3], format="%b")
        return months.dt.month.to_numpy(np.float64)
    return numbers(name, values)


def _timedeltas(seconds: FloatArray) -> Array:
    return np.rint(seconds * 1e6).astype("m8[us]")


def _has_clock(dates: Array) -> bool:
    return bool((dates > dates.astype("M8[D]")).any())


def _units(name: str, columns: Columns) -> str:
    return str(columns[name].attrs.get("units", ""))


def _is_clock(name: str, columns: Columns) -> bool:
    values = columns[name].values
    if values.dtype.kind == "m":
        beside_dates = any(_holds_dates(other, columns) for other in columns)
        named = bool(re.fullmatch(CLOCK_NAME, word(name)))
        return named and beside_dates and not (values >= np.timedelta64(1, "D")).any()
    return values.dtype.kind == "O" and _all_like(values, rf"{CLOCK}\s*{ZONE}")


def _is_packed_clock(name: str, columns: Columns) -> bool:
    """Say whether a column may hold times of day as numbers, such as 630."""
    named = re.fullmatch(r"gmt|utc|hms|hhmm(ss)?|(fix|obs)?time(ofday)?|clock", word(name))
    return bool(named) and _holds_numbers(name, columns)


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
    units = dates.time_units or _units(name, columns)
    return units in ("", "UTC", *_CLOCK_UNITS) and not (_floats(name, columns) > 240000).any()


def _read_dates(name: str, columns: Columns, dates: Dates) -> None:
    values, attrs, unit = columns[name].values, dict(columns[name].attrs), _units(name, columns)
    if values.dtype.kind not in "iufOM":
        return
    if values.dtype.kind == "O" and hasattr(next(filter(pd.notna, values), None), "calendar"):
        return
    if _holds_numbers(name, columns):
        spelled = dates.date_format or (not dates.time_units and _all_like(values, COMPACT))
        spelled = spelled or (word(name) == "date" and _all_like(values, COMPACT))
        if not spelled or not re.fullmatch("(UTC|y.*d.*)?", unit, re.I):
            if values.dtype.kind == "O":
                columns[name] = column(numbers(name, values), attrs)
            return
        values = _as_text(values)
        if re.fullmatch("(%[ymd]){3}", dates.date_format or ""):
            values = pd.Series(values).str.zfill(6).to_numpy(object)
    if values.dtype.kind == "O":
        values = dates.parse(name, values)
    _warn_of_zone(name, unit)
    attrs.pop("units", None)
    columns[name] = column(values, attrs)


def _warn_of_zone(name: str, unit: str) -> None:
    if re.fullmatch(r"(UTC|GMT)\s*[+-]0?[1-9].*|[A-Z]{1,3}[SDE]T|(?i:local.*)", unit):
        warn(
            f"Column {name!r} is headed {unit!r}, but times without an offset of their own are "
            "read as UTC. Add the offset to each time, as in 2020-01-31 12:00+02:00."
        )


def _implied_count(name: str, columns: Columns) -> str | None:
    """Return the way of counting on which a column's name and its values agree."""
    keys = implied_counts(name) + implied_counts(_units(name, columns))
    if not keys or not _holds_numbers(name, columns):
        return None
    return next((key for key in keys if COUNTS[key].fits(_floats(name, columns))), None)


def _read_count(name: str, columns: Columns, dates: Dates) -> None:
    """Make dates of a count such as Unix time. A model's own numbers stay as they are."""
    if dates.counted is None:
        # The first part of a file decides, since a model's later times may look like dates.
        dates.counted = dates.time_units or _settle_count(name, columns)
    if dates.counted in COUNTS:
        columns[name] = column(COUNTS[dates.counted].dates(_floats(name, columns)))
    elif dates.counted in ("hhmm", "hhmmss", _FROM_ZERO):
        raise ValueError(f"time_units={dates.counted!r} needs columns that give the date or year.")
    elif dates.counted:
        columns[name] = column(columns[name].values, {"units": dates.counted})


def _settle_count(name: str, columns: Columns) -> str:
    clock = Clock.of(columns[name])
    if clock.kind == "date":
        return ""
    if implied := _implied_count(name, columns):
        return implied
    values = _floats(name, columns)
    called_date = "date" in word(name)
    # A model's time starts near zero, or has units, or goes with x and y.
    is_model = clock.has_unit or not longitudes(columns) or np.mean(values <= 0) > 0.01
    if (is_model or word(name) == "t") and not (called_date and not clock.has_unit):
        return ""
    readings = _readings(name, values, {})
    if called_date and _all_like(columns[name].values, r"\d{5,6}"):
        readings += _packed_dates(values)
    if readings or called_date:
        raise Unsettled(
            f"column {name!r} holds bare numbers such as {np.nanmax(values):.15g}, and does not "
            "say what they count. For an origin of its own, give time_units such as 'days since "
            "1950-01-01'.",
            [*readings, _if("they are a model's own numbers", units=_BARE)],
        )
    return ""


def _readings(name: str, values: FloatArray, rename: dict[str, str]) -> list[Choice]:
    return [
        _if(f"{name!r} ends on {np.nanmax(count.dates(values)).astype('M8[m]')}", rename, key)
        for key, count in COUNTS.items()
        if count.fits(values)
    ]


def _packed_dates(values: FloatArray) -> list[Choice]:
    text = pd.Series(_as_text(pd.unique(values))).dropna().str.zfill(6)
    return [
        Choice({"date_format": order}, f"they are {order.replace('%', '')} dates")
        for order in ("%y%m%d", "%d%m%y", "%m%d%y")
        if pd.to_datetime(text, format=order, errors="coerce").notna().all()
    ]


def _part(name: str, columns: Columns, least: float, below: float | Array) -> FloatArray:
    """Return one part of a time. Negative numbers and runs of nines stand for a missing one."""
    values = _floats(name, columns)
    values[(values < 0) | (np.isin(values, (99, 999, 9999)) & (values >= below))] = np.nan
    if (wrong := (values < least) | (values >= below)).any():
        raise Unsettled(
            f"column {name!r} holds {values[wrong][0]:g}, which no date or clock has there. "
            "Correct it.",
            [_aside(f"{name!r} is no part of the time", name)],
        )
    return values


def _days_from_parts(parts: dict[str, list[str]], columns: Columns, dates: Dates) -> Array | None:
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
        start = 0 if dates.time_units == _FROM_ZERO else 1
        days = _floats(names[0], columns)
        if start and ((days >= 0) & (days < 1)).any():
            raise Unsettled(
                f"column {names[0]!r} holds days of the year below 1.",
                [_if("1 January is day 0", units=_FROM_ZERO)],
            )
        # A fix from the end of December may be sent in January.
        year -= days - _floats(names[-1], columns) > 300
        first = (year - 1970).astype("M8[Y]")
        days = _part(names[0], columns, start, _days_in(first) + start + 1) - start
    elif (year % 1 > 0).any() and np.nanmin(_floats(parts["year"][0], columns)) > 1800:
        first = (np.floor(year) - 1970).astype("M8[Y]")
        days = year % 1 * _days_in(first)
    else:
        return None
    return first.astype("M8[us]") + _timedeltas(np.round(days * DAY, 3))


def _days_in(periods: Array) -> FloatArray:
    ends = periods + np.array(1, periods.dtype.str.replace("M8", "m8"))
    return (ends.astype("M8[D]") - periods.astype("M8[D]")) / np.timedelta64(1, "D")


def _time_of_day(
    clocks: list[str], parts: dict[str, list[str]], columns: Columns, dates: Dates
) -> FloatArray | None:
    """Return the seconds after midnight, or None if no column gives them."""
    named = [name for name in clocks if re.fullmatch(CLOCK_NAME, word(name))]
    named = [name for name in named if not re.search("local|elapsed", word(name))]
    universal = [n for n in named if re.search("utc|gmt", n + _units(n, columns), re.I)]
    best = [name for name in named if name == "time"] or universal or named
    if len(best) == 1:
        return _clock(best[0], columns, dates)
    if "hour" in parts:
        hour = parts["hour"][0]
        _warn_of_zone(hour, _units(hour, columns))
        if "minute" not in parts and (_floats(hour, columns) > 99).any():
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
                _if(f"{chosen!r} is the time of day", others | {chosen: "time"}),
                _aside("the fixes have no time of day", *clocks),
            ],
        )
    if "doy" in parts and (fractions := _floats(parts["doy"][0], columns) % 1).any():
        return np.round(fractions * DAY, 3)
    return None


def _clock(name: str, columns: Columns, dates: Dates) -> FloatArray:
    values = columns[name].values
    _warn_of_zone(name, _units(name, columns))
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if not _holds_numbers(name, columns):
        return clock_seconds(name, values)
    values = _floats(name, columns)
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
    for units in (dates.time_units, _units(name, columns).lower(), word(name)):
        if units in fitting:
            return readings[str(units)]
    choices = [_if(f"{name!r} holds {units}", units=units) for units in fitting]
    raise Unsettled(
        f"column {name!r} holds bare numbers up to {np.nanmax(values):g} beside the dates.",
        [*choices, _aside(f"{name!r} is no time of day", name)],
    )


def _unpacked(hhmmss: FloatArray) -> FloatArray:
    """Return the seconds in numbers like 63000, and infinity for those that no clock shows."""
    hours, minutes, seconds = hhmmss // 10000, hhmmss // 100 % 100, hhmmss % 100
    wrong = (minutes >= 60) | (seconds >= 61)
    return np.where(wrong, np.inf, hours * 3600 + minutes * 60 + seconds)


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
        if _holds_dates(name, columns) or _all_like(values, COMPACT):
            choices = [_if(f"{name!r} dates the fixes", {name: "time"})]
        elif _holds_numbers(name, columns) and not time_parts([name]):
            values = _floats(name, columns)
            # Unnamed, only numbers too large for a measurement on the sphere are suspect.
            large = np.fmin.reduce(values) > 7e5 and len(pd.unique(values[:1000])) > 3
            if named or (large and longitudes(columns)):
                choices = _readings(name, values, {name: "time"})
            if not choices and implied_counts(name):
                choices = [_if(f"{name!r} orders the fixes", {name: "time"}, _BARE)]
        if choices:
            raise Unsettled(
                f"it has no time, but column {name!r} looks like one.",
                [*choices, _aside(f"{name!r} is no time", name)],
            )
    names = [name for found in parts.values() for name in found] + clocks
    if not names or [word(name) for name in names] == ["min"]:
        return
    elapsed = []
    part = "doy" if "doy" in parts else next(iter(parts)) if len(names) == len(parts) == 1 else ""
    if part in ("doy", "day", "hour", "minute", "second"):
        name, units = parts[part][0], "days" if part == "doy" else f"{part}s"
        values = _floats(name, columns)
        whole = "hour" in parts and part == "doy" and not (values % 1 > 0).any()
        new_year = part == "doy" and np.nanmin(values) < 30 and 335 < np.nanmax(values) < 367
        if not (whole or new_year):
            elapsed = [_if(f"durations from {name!r} will do", {name: "time"}, units)]
    raise Unsettled(
        f"the columns {names} give only a part of a time. For dates, add what is missing of year, "
        "month and day.",
        [*elapsed, _aside("the tracks need no time", *names)],
    )
