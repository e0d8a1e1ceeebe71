"""What a column that may be part of a time holds, and the arguments that settle a doubt."""

import re

import numpy as np
import pandas as pd

from xdrifter.common import Array, FloatArray
from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import DATE, MISSING
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.roles import (
    Choice,
)
from xdrifter.tracks.time_names import (
    COUNTS,
    time_parts,
)

_NUMBER = r"-?\d+([.,]\d*)?"
CLOCK_UNITS = ("hhmm", "hhmmss", "hours", "minutes", "seconds", "days")
FROM_ZERO = "day_of_year_from_0"
BARE = "1"


def check_time_units(units: str | None) -> None:
    if units is None or units in (*COUNTS, *CLOCK_UNITS, FROM_ZERO, BARE):
        return
    if not Clock.of(column(np.zeros(1), {"units": units})).has_unit:
        raise ValueError(
            f"time_units={units!r} is unknown. Give units such as 'days since 1950-01-01' or "
            f"'hours', or one of {[*COUNTS, 'hhmm', 'hhmmss', FROM_ZERO, BARE]}."
        )


def choice_if(
    reason: str, rename: dict[str, str] | None = None, units: str | None = None
) -> Choice:
    rename = {old: new for old, new in (rename or {}).items() if old != new}
    arguments = {"rename": rename, "time_units": units}
    return Choice({key: value for key, value in arguments.items() if value}, reason)


def set_aside(reason: str, *names: str) -> Choice:
    return choice_if(reason, {name: f"other_{name}" for name in names})


def all_like(values: Array, pattern: str) -> bool:
    """Say whether the first values, as text, all match a pattern."""
    first = values[:200] if pd.notna(values[:200]).any() else values[pd.notna(values)][:200]
    texts = (str(value).strip().removesuffix(".0") for value in first[pd.notna(first)])
    fits = (re.fullmatch(pattern, text) for text in texts if text not in MISSING)
    return bool(next(fits, None)) and all(fits)


def as_text(values: Array) -> Array:
    codes, distinct = pd.factorize(values)
    text = pd.Series(distinct).astype(str).str.removesuffix(".0")
    return text.reindex(range(len(text) + 1)).to_numpy(object)[codes]


def holds_numbers(name: str, columns: Columns, or_months: bool = False) -> bool:
    values = columns[name].values
    if values.dtype.kind != "O":
        return values.dtype.kind in "iuf"
    is_month = or_months and "month" in time_parts([name])
    return all_like(values, _NUMBER + ("|[A-Za-z]{3,9}" if is_month else ""))


def holds_dates(name: str, columns: Columns) -> bool:
    values = columns[name].values
    return values.dtype.kind == "M" or (values.dtype.kind == "O" and all_like(values, DATE))


def floats_of(name: str, columns: Columns) -> FloatArray:
    values = columns[name].values
    if values.dtype.kind != "O":
        return values.astype(np.float64)
    if all_like(values, "[A-Za-z]+"):
        months = pd.to_datetime(pd.Series(values).str[:3], format="%b")
        return months.dt.month.to_numpy(np.float64)
    return numbers(name, values)


def units_of(name: str, columns: Columns) -> str:
    return str(columns[name].attrs.get("units", ""))
