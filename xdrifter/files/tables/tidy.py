"""Turn the columns of any table into a Dataset that the accessor can read."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray, warn
from xdrifter.files.tables.dates import CLOCK, COMPACT, MISSING, ZONE, Dates
from xdrifter.tracks.roles import LAT, LON, TIME, X, Y, matches, plain_name

Rename: TypeAlias = Mapping[str, str] | None
Columns: TypeAlias = dict[str, xr.Variable]

_UNIT_SUFFIX = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def column(values: Array, attrs: Mapping[str, Any] | None = None) -> xr.Variable:
    # The fast path spares object arrays a scan for dates.
    return xr.Variable("obs", values, attrs, fastpath=True)


def final_names(headings: Iterable[str], rename: Rename) -> dict[str, str]:
    """Map each heading to its name, without its unit and with `rename` applied to either form."""
    rename = rename or {}
    short = {text: m[1] if (m := _UNIT_SUFFIX.fullmatch(text)) else text for text in headings}
    stems = list(short.values())
    short = {text: stem if stems.count(stem) == 1 else text for text, stem in short.items()}
    names = {text: rename.get(text, rename.get(stem, stem)) for text, stem in short.items()}
    # A variable that has its dimension's name would become an index.
    return {text: "obs_index" if name == "obs" else name for text, name in names.items()}


def refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two columns are called {name!r}. Rename or remove one of them.")


def tidy(columns: Columns, rename: Rename, dates: Dates) -> xr.Dataset:
    """Name the columns, and make positions numbers and times dates."""
    columns = _named(columns, rename)
    _read_positions(columns)
    _join_date_and_clock(columns)
    times = matches(TIME, columns)
    lost = [name for name in columns if plain_name(name) == "droguelostdate"]
    for name in lost + (times if len(times) == 1 else []):
        columns[name] = _read_dates(name, columns[name], dates)
    return xr.Dataset(columns)


def _named(columns: Columns, rename: Rename) -> Columns:
    names = final_names(columns, rename)
    known = {*columns, *final_names(columns, None).values()}
    if unknown := [old for old in rename or {} if old not in known]:
        raise ValueError(
            f"there is no column {unknown[0]!r} to rename. The columns are {list(columns)}."
        )
    refuse_repeats(list(names.values()))
    for heading, variable in columns.items():
        if suffix := _UNIT_SUFFIX.fullmatch(heading):
            variable.attrs.setdefault("units", suffix[2].strip())
    return {names[heading]: variable for heading, variable in columns.items()}


def _read_positions(columns: Columns) -> None:
    on_sphere = matches(LON, columns) and matches(LAT, columns)
    for role, hemispheres in ((LON, "EW"), (LAT, "NS")) if on_sphere else ((X, ""), (Y, "")):
        found = matches(role, columns)
        if len(found) != 1:
            continue
        name = found[0]
        values, attrs = columns[name].values, columns[name].attrs
        if values.dtype.kind == "O":
            values = numbers(name, values, hemispheres)
        unit = str(attrs.get("units", ""))
        reverse = rf"(deg(rees?)?|\W)?[_ ]?{hemispheres[1:]}(est|outh)?"
        if hemispheres and re.fullmatch(reverse, unit, re.I):
            if (values < 0).any():
                raise ValueError(
                    f"column {name!r} is in {unit!r} and has negative values, so its sign is in "
                    "doubt. Give degrees east and north, and say so in the heading."
                )
            values, attrs = -values.astype(float), {}
        columns[name] = column(values, attrs)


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


def numbers(name: str, values: Array, hemispheres: str = "") -> FloatArray:
    """Convert text to numbers. Degrees may end in one of two `hemispheres`, the positive first."""
    codes, distinct = pd.factorize(values)
    written = pd.Series(distinct, dtype=object).astype(str).str.strip()
    written = written[~written.isin(MISSING)]
    text = written.str.replace("−", "-")
    if hemispheres:
        for sign, letter in zip("+-", hemispheres, strict=True):
            text = text.str.replace(rf"^([\d.,]+)[\s°]*{letter}$", rf"{sign}\1", regex=True)
        text = text.str.rstrip("° ")
    else:
        grouped = text[text.str.contains("[.,]")].str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")
        if len(grouped) and grouped.all():
            raise ValueError(
                f"column {name!r} holds {written[grouped.index[0]]!r}, where the mark may "
                "separate thousands or decimals. Save plain numbers, such as 1234.5."
            )
    parsed = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if parsed.isna().any():
        raise ValueError(
            f"column {name!r} holds {written[parsed.isna().idxmax()]!r}, which is not a number. "
            "Write it as a decimal, such as -12.5, or leave it empty."
        )
    return parsed.reindex(range(len(distinct) + 1)).to_numpy(np.float64)[codes]
