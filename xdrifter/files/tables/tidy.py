"""Turn the columns of any table into a Dataset that the accessor can read."""

import re
from collections.abc import Iterable, Mapping

import xarray as xr

from xdrifter.files.tables.cells import ZONED, Columns
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.positions import read_positions
from xdrifter.files.tables.times import read_times
from xdrifter.tracks.naming import displacing

type Rename = Mapping[str, str] | None

_UNIT_SUFFIX = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")


def final_names(headings: Iterable[str], rename: Rename) -> dict[str, str]:
    """Map each heading to its name, without its unit and with `rename` applied to either form."""
    short = {text: m[1] if (m := _UNIT_SUFFIX.fullmatch(text)) else text for text in headings}
    stems = list(short.values())
    short = {text: stem if stems.count(stem) == 1 else text for text, stem in short.items()}
    rename = displacing(rename, short.values())
    names = {text: rename.get(text, rename.get(stem, stem)) for text, stem in short.items()}
    # A variable that has its dimension's name would become an index.
    return {text: "obs_index" if name == "obs" else name for text, name in names.items()}


def refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two columns are called {name!r}. Rename or remove one of them.")


def tidy(columns: Columns, rename: Rename, dates: Dates) -> xr.Dataset:
    """Name the columns, and make positions numbers and times dates."""
    headings = {name: heading for heading, name in final_names(columns, rename).items()}
    columns = _named(columns, rename)
    read_positions(columns, headings)
    read_times(columns, dates, headings)
    for variable in columns.values():
        variable.encoding.pop(ZONED, None)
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
