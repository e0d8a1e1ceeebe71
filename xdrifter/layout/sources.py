"""Reach the stored array behind an xarray variable.

Reading an archive through xarray's Dask arrays is mostly overhead: one task per stored chunk, and
times decoded only to become numbers again. This module looks through xarray's private
wrappers, and whatever it does not recognise is left as it is.
"""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

_TRANSPARENT = {"ImplicitToExplicitIndexingAdapter", "MemoryCachedArray", "CopyOnWriteArray"}


def stored(variable: xr.Variable, decoded: bool = True) -> xr.Variable:
    """Return a variable that comes straight from a file without Dask, and raw unless `decoded`."""
    data: Any = variable._data
    if not isinstance(variable.dtype, np.dtype):
        return xr.Variable(variable.dims, _from_pandas(pd.Series(variable.data)), variable.attrs)
    attrs = variable.attrs
    if isinstance(data, da.Array):
        layers = data.dask.layers
        origin = f"original-{data.name}"
        if not data.name.startswith("open_dataset-") or set(layers) != {origin, data.name}:
            return variable
        data = layers[origin][origin]
    while type(data).__name__ in _TRANSPARENT:
        data = data.array
    decoder = getattr(data, "func", None)
    decodes = getattr(getattr(decoder, "func", None), "__name__", "")
    if decodes == "decode_cf_datetime" and not decoded:
        settings = decoder.keywords  # type: ignore[union-attr]
        attrs = {"units": settings["units"], "calendar": settings["calendar"] or "standard"}
        data = data.array
    if data is variable._data or getattr(data, "shape", None) != variable.shape:
        return variable
    return xr.Variable(variable.dims, data, attrs, variable.encoding)


def unpacked(variable: xr.Variable) -> xr.Variable:
    """Apply the fill values and scaling that a variable still declares, lazily."""
    if not {"_FillValue", "missing_value", "scale_factor", "add_offset"} & set(variable.attrs):
        return variable
    dataset = xr.Dataset({"values": variable.to_base_variable()})
    options = {"decode_times": False, "decode_timedelta": False, "decode_coords": False}
    return xr.decode_cf(dataset, **options).variables["values"]  # type: ignore[arg-type]


def _from_pandas(column: pd.Series) -> Any:
    """Turn a column with one of pandas' own dtypes into a NumPy array."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None).to_numpy()
    return column.to_numpy(bool, na_value=False) if column.dtype.kind == "b" else column.to_numpy()
