"""Reach the stored array behind an xarray variable.

Reading an archive through xarray's Dask arrays is mostly overhead: one task per stored chunk, and
times decoded only to become numbers again. This module looks through xarray's private
wrappers, and whatever it does not recognise is left as it is.
"""

from copy import copy
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from xarray.core.indexing import ExplicitlyIndexed

from xdrifter.layout.chunks import ChunkReader

_TRANSPARENT = {"ImplicitToExplicitIndexingAdapter", "MemoryCachedArray", "CopyOnWriteArray"}


def stored(variable: xr.Variable, decoded: bool = True) -> xr.Variable:
    """Return a variable that comes straight from a file without Dask, and raw unless `decoded`."""
    data: Any = variable._data
    if not isinstance(variable.dtype, np.dtype):
        return xr.Variable(variable.dims, _from_pandas(pd.Series(variable.data)), variable.attrs)
    attrs = variable.attrs
    if isinstance(data, da.Array):
        layers = data.dask.layers
        steps = {name for name in layers if not name.startswith("rechunk-")}
        read = next((name for name in steps if name.startswith(("open_dataset-", "xarray-"))), "")
        origin = f"original-{read}"
        if steps != {origin, read}:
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
    data = _with_own_reader(data)
    if data is variable._data or getattr(data, "shape", None) != variable.shape:
        return variable
    return xr.Variable(variable.dims, data, attrs, variable.encoding)


def guarded(variable: xr.Variable) -> xr.Variable:
    """Return a variable that is as lazy as before, but is read by `ChunkReader` if it can be."""
    direct = stored(variable)
    return direct.chunk(variable.chunksizes) if variable.chunks and not direct.chunks else direct


def zarr_array(variable: xr.Variable) -> Any:
    """Return the Zarr array that a variable shows whole and in stored order, or None."""
    data: Any = stored(variable)._data
    while isinstance(data, ExplicitlyIndexed) and hasattr(data, "array"):
        key = getattr(getattr(data, "key", None), "tuple", ())
        if not all(isinstance(part, slice) and part.step in (None, 1) for part in key):
            return None
        data = data.array
    is_zarr = type(data).__name__ in ("ChunkReader", "ZarrArrayWrapper")
    return data.get_array() if is_zarr and variable.ndim and data.shape == variable.shape else None


def unpacked(variable: xr.Variable) -> xr.Variable:
    """Apply the fill values and scaling that a variable still declares, lazily."""
    if not {"_FillValue", "missing_value", "scale_factor", "add_offset"} & set(variable.attrs):
        return variable
    dataset = xr.Dataset({"values": variable.to_base_variable()})
    options = {"decode_times": False, "decode_timedelta": False, "decode_coords": False}
    return xr.decode_cf(dataset, **options).variables["values"]  # type: ignore[arg-type]


def _with_own_reader(data: Any) -> Any:
    """Return a copy of xarray's lazy wrappers with a `ChunkReader` inside, if they hold Zarr."""
    if type(data).__name__ == "ZarrArrayWrapper":
        return ChunkReader.replacing(data)
    if not isinstance(data, ExplicitlyIndexed) or not hasattr(data, "array"):
        return data
    if (inner := _with_own_reader(data.array)) is not data.array:
        data = copy(data)
        data.array = inner
    return data


def _from_pandas(column: pd.Series) -> Any:
    """Turn a column with one of pandas' own dtypes into a NumPy array."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None).to_numpy()
    return column.to_numpy(bool, na_value=False) if column.dtype.kind == "b" else column.to_numpy()
