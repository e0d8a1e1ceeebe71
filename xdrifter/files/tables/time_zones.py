"""Bring times to UTC from the zone that a heading, a column or the user gives."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from xdrifter.common import FloatArray
from xdrifter.files.tables.cells import ZONED, Columns
from xdrifter.files.tables.dates import COMPACT, MISSING, Dates
from xdrifter.files.tables.time_columns import (
    all_like,
    choice_if,
    floats_of,
    holds_numbers,
    set_aside,
    units_of,
)
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import Choice
from xdrifter.tracks.time_names import USUAL_ZONES, ZONE_NAME

_OFFSET = r"(?i)(?:(?:Etc/)?(?:UTC?|GMT)$|UTC?|GMT|Z)?\s*(?:([+-]?)(\d\d?(?:\.\d+)?)(?::(\d\d))?)?"
_OWN_OFFSET = r"(?i).*(:\d\d|[T ]\d{4})[\d.,]*\s*([AP]M)?\s*(Z|UTC|GMT|(UTC|GMT)?[+-]\d[\d:]*)\s*$"
_LOCAL = r"(UTC|GMT)\s*[+-].*|[A-Z]{1,3}[SDE]T|(?i:local.*)"
_UNIVERSAL = r"(?i)(?<![a-z])(utc|gmt|zulu)(?![a-z])|(?-i:UTC|GMT)"
_REMEDY = "Give the times' offset, as in time_units='UTC+02:00' (--time-units)."


def seconds_ahead(
    sources: list[str], columns: Columns, headings: Mapping[str, str], dates: Dates
) -> FloatArray:
    """Return how far the times that `sources` spell are ahead of UTC. `columns` are as written."""
    zones = [name for name in columns if re.fullmatch(ZONE_NAME, name, re.I)]
    headed = [name for name in sources if re.fullmatch(_LOCAL, units_of(name, columns))]
    ahead = np.zeros(columns[sources[0]].size)
    if not (zones or headed or dates.zone):
        return ahead
    naive = ~np.any([_is_absolute(name, columns) for name in sources], axis=0)
    if not naive.any():
        return ahead
    if dates.zone:
        if np.isnan(given := _offset(dates.zone)):
            raise ValueError(f"time_units={dates.zone!r} is no time zone. {_REMEDY}")
        return naive * given
    said = " ".join(f"{headings.get(name, name)} {units_of(name, columns)}" for name in sources)
    if not headed and re.search(_UNIVERSAL, said):
        return ahead
    if headed and np.isfinite(given := _offset(units_of(headed[0], columns))):
        return naive * given
    offsets = {name: _offsets(name, columns) for name in zones}
    offsets = {name: each for name, each in offsets.items() if each is not None}
    for each in offsets.values():
        if each is not None and np.isfinite(each[naive]).all():
            return np.where(naive, each, 0)
    if offsets:
        name, each = next(iter(offsets.items()))
        zone = str(columns[name].values[np.argmax(naive & np.isnan(np.asarray(each)))])
        # One offset cannot stand for a column of several.
        usual = _usual(zone) if pd.Series(columns[name].values).nunique() == 1 else []
        raise Unsettled(
            f"column {name!r} holds {zone!r}, which is no offset from UTC. Write offsets such as "
            f"+02:00 there, or give one for all times with time_units='UTC+02:00'.",
            [*usual, set_aside("the times are in UTC already", *offsets)],
        )
    if headed:
        zone = units_of(headed[0], columns)
        raise Unsettled(
            f"column {headed[0]!r} is headed {zone!r}, which is no offset from UTC. {_REMEDY}",
            _usual(zone),
        )
    return ahead


def _is_absolute(name: str, columns: Columns) -> FloatArray:
    """Say which times need no zone: those with an offset, and seconds since 1970."""
    values = columns[name].values
    if holds_numbers(name, columns):
        return (floats_of(name, columns) > 1e8) * float(not all_like(values, COMPACT))
    if values.dtype.kind != "O":
        return (pd.isna(values) | columns[name].encoding.get(ZONED, False)).astype(float)
    text = pd.Series(values).astype(str)
    return (pd.isna(values) | text.str.match(_OWN_OFFSET, na=False)).to_numpy(float)


def _offsets(name: str, columns: Columns) -> FloatArray | None:
    """Return the seconds in each cell, or None for an empty column."""
    codes, distinct = pd.factorize(columns[name].values)
    texts = [str(zone).strip() for zone in distinct]
    if set(texts) <= set(MISSING):
        return None
    seconds = np.array([*(np.nan if text in MISSING else _offset(text) for text in texts), np.nan])
    known = np.unique(seconds[:-1][~np.isin(texts, MISSING)])
    return np.zeros(len(codes)) if list(known) == [0] else seconds[codes]


def _offset(zone: str) -> float:
    """Return the seconds in ``UTC-3``, ``+05:30`` or ``5.5``, and NaN for anything else."""
    found = re.fullmatch(_OFFSET, re.sub(r"([+-]\d\d)(\d\d)$", r"\1:\2", zone.strip()))
    if not found:
        return np.nan
    hours = float(found[2] or 0) + float(found[3] or 0) / 60
    return (-3600 if found[1] == "-" else 3600) * hours if hours <= 14 else np.nan


def _usual(zone: str) -> list[Choice]:
    units = f"UTC{USUAL_ZONES[zone]:+d}" if zone in USUAL_ZONES else None
    return [choice_if(f"{zone} is {units}", units=units)] if units else []
