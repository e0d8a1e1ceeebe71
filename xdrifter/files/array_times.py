"""Give a netCDF file or a Zarr store the time that it holds in parts, or without units."""

import re

import xarray as xr

from xdrifter.tracks.clock import holds_dates
from xdrifter.tracks.roles import TIME, X, longitudes, matches, user_variables
from xdrifter.tracks.time_names import NOT_OF_A_FIX, implied_counts, time_parts, word
lazy from xdrifter.files.tables.cells import column
lazy from xdrifter.files.tables.dates import Dates
lazy from xdrifter.files.tables.times import read_times

# Set in the encoding of a Dataset whose time is not in its file as it stands.
DERIVED_TIME = "derived_time"


def with_time(dataset: xr.Dataset, date_format: str | None, time_units: str | None) -> xr.Dataset:
    """Read such a time as a table's. Its variables are loaded; a usual time stays lazy."""
    variables = user_variables(dataset)
    positions = longitudes(variables) or matches(X, variables)
    if not positions or any(holds_dates(variables[name]) for name in matches(TIME, variables)):
        if time_units:
            raise ValueError("it has no time that lacks units. Omit time_units=.")
        return dataset
    dims = max((variables[name] for name in positions), key=lambda found: found.size).dims
    along = {
        name: variable
        for name, variable in variables.items()
        if variable.dims in (dims, dims[-1:]) and not re.match(NOT_OF_A_FIX, word(name))
    }
    times = matches(TIME, along)
    names = [n for n in along if time_parts([n]) or implied_counts(n) or word(n) == "date"]
    names = list(dict.fromkeys(times + names))
    if not names or (names == times and word(times[0]) in ("time", "t") and not time_units):
        return dataset

    sizes = max((along[name] for name in names), key=lambda found: found.ndim).sizes
    columns = {}
    for name in names:
        values = along[name].set_dims(dict(sizes)).values.ravel()
        text = values.dtype.kind in "SU"
        columns[name] = column(values.astype(str).astype(object) if text else values)
        columns[name].attrs.update(along[name].attrs)
    read_times(columns, Dates(date_format, time_units))
    if len(found := matches(TIME, columns)) != 1:
        return dataset
    time = columns[found[0]]
    whole = xr.Variable(tuple(sizes), time.values.reshape(tuple(sizes.values())), time.attrs)
    result = dataset.drop_vars([n for n in names if n not in columns]).assign({found[0]: whole})
    result.encoding = dataset.encoding | {DERIVED_TIME: True}
    result.set_close(dataset.close)
    return result
