"""pandas DataFrames."""

import pandas as pd
import pyarrow as pa
import xarray as xr

from xdrifter.common import Array
from xdrifter.files.tables.arrow import to_numpy
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.tidy import Rename, column, refuse_repeats, tidy


def from_dataframe(
    frame: pd.DataFrame, *, rename: Rename = None, date_format: str | None = None
) -> xr.Dataset:
    """Turn a DataFrame into a flat table.

    Parameters
    ----------
    frame
        One row for each fix. Named levels of the index count as columns, and so does an unnamed
        level of dates.
    rename, date_format
        As for `read_csv`.
    """
    levels = (frame.index.get_level_values(n) for n in range(frame.index.nlevels))
    series = [(str(name), values) for name, values in frame.items()]
    for level in levels:
        name = "time" if level.name is None and level.dtype.kind == "M" else level.name
        if name is not None and name not in frame.columns:
            series.append((str(name), level))
    try:
        if frame.empty:
            raise ValueError("it is empty.")
        refuse_repeats([name for name, _ in series])
        columns = {name: column(_values(values)) for name, values in series}
        return tidy(columns, rename, Dates(date_format))
    except ValueError as error:
        raise ValueError(f"Cannot read the DataFrame: {error}") from None


def _values(series: pd.Series | pd.Index) -> Array:
    try:
        if series.dtype != object or pd.api.types.infer_dtype(series) != "datetime":
            values = pa.array(series, from_pandas=True)
            return to_numpy(pa.chunked_array(values if hasattr(values, "chunks") else [values]))
    except (pa.ArrowException, TypeError, OverflowError):
        pass  # Mixed types, cftime dates and geometries have no Arrow form.
    return series.to_numpy(object)
