"""Turn the columns of any table into a Dataset that the accessor can read."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import xarray as xr

from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.times import read_times
from xdrifter.tracks.roles import LAT, LON, X, Y, matches

Rename: TypeAlias = Mapping[str, str] | None

_UNIT_SUFFIX = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")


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
    read_times(columns, dates)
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
