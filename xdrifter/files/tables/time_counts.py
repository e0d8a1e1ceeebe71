"""Times that are one number, such as Unix seconds or a spreadsheet's days."""

import numpy as np
import pandas as pd

from xdrifter.common import FloatArray
from xdrifter.files.tables.cells import Columns, column
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.time_columns import (
    BARE,
    FROM_ZERO,
    all_like,
    as_text,
    choice_if,
    floats_of,
    holds_numbers,
    units_of,
)
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import (
    Choice,
    longitudes,
)
from xdrifter.tracks.time_names import (
    COUNTS,
    implied_counts,
    word,
)


def implied_count(name: str, columns: Columns) -> str | None:
    """Return the way of counting on which a column's name and its values agree."""
    keys = implied_counts(name) + implied_counts(units_of(name, columns))
    if not keys or not holds_numbers(name, columns):
        return None
    return next((key for key in keys if COUNTS[key].fits(floats_of(name, columns))), None)


def read_count(name: str, columns: Columns, dates: Dates) -> None:
    """Make dates of a count such as Unix time. A model's own numbers stay as they are."""
    if dates.counted is None:
        # The first part of a file decides, since a model's later times may look like dates.
        dates.counted = dates.time_units or _settle_count(name, columns)
    if dates.counted in COUNTS:
        columns[name] = column(COUNTS[dates.counted].dates(floats_of(name, columns)))
    elif dates.counted in ("hhmm", "hhmmss", FROM_ZERO):
        raise ValueError(f"time_units={dates.counted!r} needs columns that give the date or year.")
    elif dates.counted:
        columns[name] = column(columns[name].values, {"units": dates.counted})


def _settle_count(name: str, columns: Columns) -> str:
    clock = Clock.of(columns[name])
    if clock.kind == "date":
        return ""
    if implied := implied_count(name, columns):
        return implied
    values = floats_of(name, columns)
    called_date = "date" in word(name)
    # A model's time starts near zero, or has units, or goes with x and y.
    is_model = clock.has_unit or not longitudes(columns) or np.mean(values <= 0) > 0.01
    if (is_model or word(name) == "t") and not (called_date and not clock.has_unit):
        return ""
    readings = count_readings(name, values, {})
    if called_date and all_like(columns[name].values, r"\d{5,6}"):
        readings += _packed_dates(values)
    if readings or called_date:
        raise Unsettled(
            f"column {name!r} holds bare numbers such as {np.nanmax(values):.15g}, and does not "
            "say what they count. For an origin of its own, give time_units such as 'days since "
            "1950-01-01'.",
            [*readings, choice_if("they are a model's own numbers", units=BARE)],
        )
    return ""


def count_readings(name: str, values: FloatArray, rename: dict[str, str]) -> list[Choice]:
    return [
        choice_if(f"{name!r} ends on {np.nanmax(count.dates(values)).astype('M8[m]')}", rename, key)
        for key, count in COUNTS.items()
        if count.fits(values)
    ]


def _packed_dates(values: FloatArray) -> list[Choice]:
    text = pd.Series(as_text(pd.unique(values))).dropna().str.zfill(6)
    return [
        Choice({"date_format": order}, f"they are {order.replace('%', '')} dates")
        for order in ("%y%m%d", "%d%m%y", "%m%d%y")
        if pd.to_datetime(text, format=order, errors="coerce").notna().all()
    ]
