"""Times of every kind as float64: seconds since 1970, plain seconds, or bare numbers."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
lazy import cftime

from xdrifter import memory
from xdrifter.common import DAY, Array, FloatArray

EPOCH_UNITS = "seconds since 1970-01-01"
REAL_CALENDAR = "proleptic_gregorian"

_SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "weeks week": 7 * DAY,
        "days day d": DAY,
        "hours hour hrs hr h": 3600.0,
        "minutes minute mins min": 60.0,
        "seconds second secs sec s": 1.0,
        "milliseconds millisecond ms": 1e-3,
        "microseconds microsecond us": 1e-6,
        "nanoseconds nanosecond ns": 1e-9,
    }.items()
    for spelling in spellings.split()
}
_CALENDARS = {
    "standard": REAL_CALENDAR,
    "gregorian": REAL_CALENDAR,
    "365_day": "noleap",
    "366_day": "all_leap",
}
_UNDECLARED_FILLS = (-999999.0, 999.999, -(2.0**31) + 1, -(2.0**63))


def holds_dates(variable: xr.Variable) -> bool:
    """Say whether a variable holds dates, decoded or not."""
    units = variable.attrs.get("units", variable.encoding.get("units", ""))
    return variable.dtype.kind == "M" or " since " in str(units).lower()


@dataclass(frozen=True)
class Clock:
    """What a time variable's values mean.

    A stored number n stands for ``n * unit + epoch`` seconds.
    """

    kind: Literal["date", "duration", "number", "absent"]
    calendar: str = REAL_CALENDAR
    unit: float = 1.0
    epoch: float = 0.0
    decoded: bool = False

    @classmethod
    def of(cls, time: xr.Variable) -> Clock:
        """Read a time variable's type and attributes."""
        decoded = time.dtype.kind not in "iuf"
        described = time.encoding if decoded else time.attrs
        units = str(described.get("units", "")).strip()
        word, *reference = re.split(r"\s+since\s+", units, maxsplit=1, flags=re.I)
        unit = _SECONDS.get(word.lower())
        if time.dtype.kind == "m":
            return cls("duration", unit=unit or 1.0, decoded=unit is None)
        if not decoded and not reference:
            return cls("duration", unit=unit) if unit else cls("number")

        calendar = str(described.get("calendar", "standard")).lower()
        if decoded:
            calendar = "standard" if time.dtype.kind == "M" else _calendar_of_objects(time)
        epoch = _epoch(reference[0], calendar) if reference and unit else None
        if epoch is None and not decoded:
            raise ValueError(
                f"Cannot read the time units {units!r} in the {calendar!r} calendar. Set the "
                f"time variable's 'units' attribute to something like {EPOCH_UNITS!r}."
            )
        return cls("date", _CALENDARS.get(calendar, calendar), unit or 1.0, epoch or 0.0, decoded)

    @property
    def has_unit(self) -> bool:
        return self.kind in ("date", "duration")

    @property
    def fills(self) -> FloatArray:
        """The instants that undeclared fill values turn into."""
        return np.array(_UNDECLARED_FILLS) * self.unit + self.epoch

    def seconds(self, values: Array) -> FloatArray:
        """Convert stored or decoded times to the common scale, with NaN where they are missing."""
        if values.dtype.kind in "MmO":
            return _decoded_seconds(values, self.calendar)
        if (self.unit, self.epoch) == (1.0, 0.0):
            return values.astype(np.float64, copy=False)
        seconds = memory.empty(values.shape, np.float64)
        if self.unit == 1:
            return np.add(values, self.epoch, out=seconds, dtype=np.float64)
        np.multiply(values, self.unit, out=seconds, dtype=np.float64)
        seconds += self.epoch
        return seconds

    def duration(self, name: str, value: Any) -> float:
        """Convert the user's `step`, `segment` or `lag` to the common scale."""
        if self.kind == "absent":
            raise ValueError(f"{name}={value!r} needs a time variable, and there is none.")
        if isinstance(value, Real) and not isinstance(value, np.timedelta64):
            if self.decoded:
                raise ValueError(
                    f"{name}={value!r} has no unit, and times are decoded. Give one, as in '6h'."
                )
            length = float(value) * self.unit
        elif not self.has_unit:
            raise ValueError(
                f"{name}={value!r} has a unit, but time is a bare number. Give {name} as a number, "
                "or set the time variable's 'units' attribute."
            )
        else:
            length = parse_duration(name, value)
        if not 0 < length < np.inf:
            raise ValueError(f"{name} must be positive and finite, not {value!r}.")
        return length

    def spell(self, length: float | None) -> str | float | None:
        """Write a duration as a value that `duration` reads back."""
        if length is None or not self.has_unit:
            return length
        for suffix, seconds in (("D", DAY), ("h", 3600), ("min", 60)):
            if length % seconds == 0:
                return f"{length / seconds:.0f}{suffix}"
        return f"{np.format_float_positional(length, 9, trim='-')}s"

    def variable(self, dim: str, seconds: FloatArray) -> xr.Variable:
        """Turn times on the common scale into datetimes, or CF numbers where those cannot hold."""
        if self.kind != "date":
            return xr.Variable(dim, seconds, {"units": "seconds"} if self.has_unit else {})
        if self.calendar == REAL_CALENDAR and np.all(np.abs(seconds) < 9e9):
            dates = np.rint(seconds * 1e6).astype("datetime64[us]")
            return xr.Variable(dim, dates.astype("datetime64[ns]"))
        return xr.Variable(dim, seconds, {"units": EPOCH_UNITS, "calendar": self.calendar})


def parse_duration(name: str, value: Any) -> float:
    """Return the seconds in a timedelta, or in text like ``"6h"``."""
    if isinstance(value, timedelta | np.timedelta64):
        return float(pd.Timedelta(value) / pd.Timedelta(1, "s"))
    parts = re.fullmatch(r"\s*(-?[\d.]*\d|)\s*([a-zA-Z]+)\s*", str(value))
    # A capital M is a month or a million to most readers, so 'MS' is not milliseconds.
    if parts and parts[2] != "MS" and parts[2].lower() in _SECONDS:
        return float(parts[1] or 1) * _SECONDS[parts[2].lower()]
    raise ValueError(
        f"Cannot read {name}={value!r} as a duration. Write it like '30min', '6h' or '365D'; "
        "months and years have no fixed length."
    )


def spelled_length(spelled: Any) -> float | None:
    """Read what `Clock.spell` wrote."""
    return parse_duration("length", spelled) if isinstance(spelled, str) else spelled


def _calendar_of_objects(time: xr.Variable) -> str:
    if calendar := time.encoding.get("calendar"):
        return str(calendar).lower()
    sample = time[(slice(1000),) * time.ndim].values.ravel()
    first = next((value for value in sample if not pd.isna(value)), None)
    if not hasattr(first, "timetuple"):
        raise ValueError(
            f"Time holds values like {first!r}, which are neither numbers nor dates. "
            "Convert them first, for example with pandas.to_datetime."
        )
    return str(getattr(first, "calendar", "standard"))


@lru_cache
def _epoch(reference: str, calendar: str) -> float | None:
    zero = xr.Variable("time", [0], {"units": f"seconds since {reference}", "calendar": calendar})
    try:
        date = xr.coders.CFDatetimeCoder(time_unit="us").decode(zero).values
    except ValueError, OverflowError:
        return None
    return float(_decoded_seconds(date, calendar)[0])


def _decoded_seconds(values: Array, calendar: str) -> FloatArray:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if values.dtype.kind == "M":
        ticks = np.timedelta64(1, "s") / np.array(1, values.dtype.str.replace("M", "m", 1))
        seconds = values.view(np.int64) / ticks
        seconds[np.isnat(values)] = np.nan
        return seconds
    seconds, present = np.full(values.shape, np.nan), ~pd.isna(values)
    if present.any():
        own = getattr(values[present][0], "calendar", calendar)
        seconds[present] = cftime.date2num(values[present], EPOCH_UNITS, own)
    return seconds
