"""Reach the stored array behind an xarray variable.

Reading an archive through xarray's Dask arrays is mostly overhead: one task per stored chunk, and
times decoded only to become numbers again. This module looks through xarray's private
wrappers, and whatever it does not recognise is left as it is. Without those private names,
variables are read through xarray, and `lost` opens their store anew to check it.
"""

import uuid
from collections.abc import Callable
from copy import copy
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.base import tokenize
from dask.task_spec import DataNode, Task

from xdrifter.common import Array
from xdrifter.tasks import check_dask
from xdrifter.tracks.chunks import ChunkReader

try:
    from xarray.backends.zarr import ZarrArrayWrapper
    from xarray.coding.common import lazy_elemwise_func
    from xarray.core.indexing import ExplicitlyIndexed
except ImportError:
    _HAS_WRAPPERS = False
else:
    _HAS_WRAPPERS = True

Change = Callable[[ChunkReader], ChunkReader]

_NOT_A_TIME = np.iinfo(np.int64).min
_INTEGER_FILLS = (-(2**31) + 1, -(2**63) + 2)
_TRANSPARENT = {"ImplicitToExplicitIndexingAdapter", "MemoryCachedArray", "CopyOnWriteArray"}


def can_look_inside(variable: xr.Variable) -> bool:
    """Say whether xarray has the private names that this module uses."""
    return _HAS_WRAPPERS and hasattr(variable, "_data") and hasattr(variable, "_in_memory")


def stored(variable: xr.Variable, decoded: bool = True) -> xr.Variable:
    """Return a variable that comes straight from a file without Dask, and raw unless `decoded`.

    Any other keeps its Dask graph. Either way, a `ChunkReader` reads the Zarr arrays in it.
    """
    if not isinstance(variable.dtype, np.dtype):
        return xr.Variable(variable.dims, _from_pandas(pd.Series(variable.data)), variable.attrs)
    if not can_look_inside(variable):
        return variable
    data, attrs = _without_dask(variable._data), variable.attrs
    if isinstance(data, da.Array):
        return with_readers(variable)
    while type(data).__name__ in _TRANSPARENT:
        data = data.array
    decoder = getattr(data, "func", None)
    decodes = getattr(getattr(decoder, "func", None), "__name__", "")
    if decodes == "decode_cf_datetime" and not decoded:
        settings = decoder.keywords  # type: ignore[union-attr]
        attrs = {"units": settings["units"], "calendar": settings["calendar"] or "standard"}
        data = data.array
        if getattr(data, "func", None) is without_fills:  # Readers of raw times know the fills.
            data = data.array
    data = _swapped(data, _unchanged)
    if data is variable._data or getattr(data, "shape", None) != variable.shape:
        return variable
    return xr.Variable(variable.dims, data, attrs, variable.encoding)


def guarded(variable: xr.Variable) -> xr.Variable:
    """Return a variable that is as lazy as before, but is read by `ChunkReader` if it can be."""
    direct = stored(variable)
    return direct.chunk(variable.chunksizes) if variable.chunks and not direct.chunks else direct


def with_readers(variable: xr.Variable, change: Change | None = None) -> xr.Variable:
    """Put a `ChunkReader`, or what `change` makes of it, on each Zarr array behind a variable."""
    if not can_look_inside(variable):
        return variable
    data: Any = variable._data
    if isinstance(data, da.Array):
        check_dask()
        graph = dict(data.__dask_graph__())
        if (swapped := _swapped(graph, change or _unchanged)) is not graph:
            data = da.Array(swapped, data.name, data.chunks, dtype=data.dtype)
    else:
        data = _swapped(data, change or _unchanged)
    if data is variable._data:
        return variable
    return xr.Variable(variable.dims, data, variable.attrs, variable.encoding)


def widened(variable: xr.Variable) -> xr.Variable:
    """Have plain floats from a Zarr store read as float64, each chunk while it is in the cache."""
    data: Any = variable._data if can_look_inside(variable) else None
    is_plain = type(data).__name__ == "LazilyIndexedArray" and isinstance(data.array, ChunkReader)
    if not is_plain or variable.dtype != np.float32:
        return variable
    reader = copy(data.array)
    reader.dtype = np.dtype(np.float64)
    return xr.Variable(variable.dims, type(data)(reader, data.key), encoding=variable.encoding)


def readers(variable: xr.Variable) -> list[ChunkReader]:
    """Return a reader for each Zarr array that feeds a variable, whatever was computed from it."""
    if not can_look_inside(variable):
        return []
    found: dict[int, ChunkReader] = {}

    def note(reader: ChunkReader) -> ChunkReader:
        found[id(reader.get_array())] = reader
        return reader

    data = _without_dask(variable._data)
    _swapped(dict(data.__dask_graph__()) if isinstance(data, da.Array) else data, note)
    return list(found.values())


def undasked(variable: xr.Variable) -> xr.Variable:
    """Return a variable without Dask if that only reads it from a file, or else as it is."""
    if not can_look_inside(variable):
        return variable
    if (data := _without_dask(variable._data)) is variable._data:
        return variable
    while type(data).__name__ in _TRANSPARENT:
        data = data.array
    return xr.Variable(variable.dims, data, variable.attrs, variable.encoding)


def in_memory(variable: xr.Variable) -> bool:
    """Say whether a variable's values can be had without reading or computing."""
    if can_look_inside(variable):
        return bool(variable._in_memory)
    from_file = bool({"preferred_chunks", "source"} & variable.encoding.keys())
    return isinstance(variable, xr.IndexVariable) or not (variable.chunks or from_file)


def read_token(variable: xr.Variable, *settings: Any) -> str:
    """Return a name that is equal for equal reads from a file."""
    if in_memory(variable) or not can_look_inside(variable):
        return uuid.uuid4().hex
    return tokenize(variable._data, *settings)


def lazily(function: Callable[[Array], Array], variable: xr.Variable, dtype: Any) -> xr.Variable:
    """Apply a function to a variable's values when they are read."""
    if not can_look_inside(variable):
        return variable.copy(data=np.asarray(function(variable.values), dtype))
    data = lazy_elemwise_func(variable._data, function, dtype)
    return xr.Variable(variable.dims, data, variable.attrs, variable.encoding)


def without_fills(times: Array) -> Array:
    """Turn the undeclared fill values among raw times into what xarray decodes as NaT."""
    times = np.asarray(times)
    if times.dtype.kind == "i":
        return np.where(np.isin(times, _INTEGER_FILLS), _NOT_A_TIME, times.astype(np.int64))
    fills = (times > 1e30) | (times < -1e30)
    return np.where(fills, np.nan, times) if fills.any() else times


def unpacked(variable: xr.Variable) -> xr.Variable:
    """Apply the fill values and scaling that a variable still declares, lazily."""
    if not {"_FillValue", "missing_value", "scale_factor", "add_offset"} & set(variable.attrs):
        return variable
    dataset = xr.Dataset({"values": variable.to_base_variable()})
    options = {"decode_times": False, "decode_timedelta": False, "decode_coords": False}
    return xr.decode_cf(dataset, **options).variables["values"]  # type: ignore[arg-type]


def _without_dask(data: Any) -> Any:
    """Return xarray's lazy array in place of a Dask array that only reads and rechunks it."""
    if not isinstance(data, da.Array):
        return data
    check_dask()
    layers = data.dask.layers
    steps = {name for name in layers if not name.startswith("rechunk-")}
    read = next((name for name in steps if name.startswith(("open_dataset-", "xarray-"))), "")
    origin = f"original-{read}"
    return layers[origin][origin] if steps == {origin, read} else data


def _unchanged(reader: ChunkReader) -> ChunkReader:
    return reader


def _swapped(node: Any, change: Change) -> Any:
    """Return a graph, task or lazy array with other readers. What has none is not copied."""
    if isinstance(node, ChunkReader):
        return change(node)
    if isinstance(node, ZarrArrayWrapper):
        return change(ChunkReader(node.get_array(), node.dtype))
    if type(node) in (dict, list, tuple):
        old = list(node.values() if isinstance(node, dict) else node)
        new = [_swapped(part, change) for part in old]
        if all(a is b for a, b in zip(old, new, strict=True)):
            return node
        return dict(zip(node, new, strict=True)) if isinstance(node, dict) else type(node)(new)
    if isinstance(node, DataNode):
        value = _swapped(node.value, change)
        return node if value is node.value else DataNode(node.key, value)
    if type(node) is Task:
        args = _swapped(node.args, change)
        return node if args is node.args else Task(node.key, node.func, *args, **node.kwargs)
    is_lazy = isinstance(node, ExplicitlyIndexed) or type(node).__name__ in _TRANSPARENT
    if is_lazy and hasattr(node, "array"):
        inner = _swapped(node.array, change)
        if inner is not node.array:
            node = copy(node)
            node.array = inner
    return node


def _from_pandas(column: pd.Series) -> Any:
    """Turn a column with one of pandas' own dtypes into a NumPy array."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None).to_numpy()
    return column.to_numpy(bool, na_value=False) if column.dtype.kind == "b" else column.to_numpy()
