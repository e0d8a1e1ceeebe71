"""Make the reads of times, positions and ids refuse a Zarr store that has lost a chunk.

An absent chunk is judged when a read meets it, from the stored arrays alone, so what Dask computes
from them does not matter.
"""

from copy import copy
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.tracks.absence import Judge, Role
from xdrifter.tracks.chunks import ChunkReader, Index
from xdrifter.tracks.detect import Layout
from xdrifter.tracks.roles import plain_name
from xdrifter.tracks.sources import readers, undasked, with_readers


def watched_variables(dataset: xr.Dataset, layout: Layout) -> dict[str, xr.Variable]:
    """Return the times, positions and ids by name. They fail to read if a chunk is lost."""
    named: list[tuple[str | None, Role]] = [(layout.time, "time"), (layout.x, "x"), (layout.y, "y")]
    named += [(layout.id, "owner"), (layout.index, "owner")]
    roles = {name: role for name, role in named if name is not None}
    variables = {name: undasked(dataset.variables[name]) for name in roles}
    origins = {name: _origins(name, variable) for name, variable in variables.items()}
    everyone = [(roles[name], reader) for name in roles for reader in origins[name]]

    def judge(name: str, own: ChunkReader) -> Judge:
        beside = {role: other for role, other in everyone if _are_beside(own, other)}
        axis = _obs_axis(own, variables[name], layout)
        return Judge(roles[name], beside | {roles[name]: own}, axis, layout)

    watched = {}
    for name in roles:
        for origin in origins[name]:
            watched[id(origin.get_array())] = reader = copy(origin)
            reader.judge = judge(name, origin)

    def watch(reader: ChunkReader) -> ChunkReader:
        return watched.get(id(reader.get_array()), reader)

    # xarray reads an index as it opens a store, so no later read would meet its absent chunks.
    for name in roles.keys() & dataset.xindexes.keys() if origins[layout.x] else ():
        suspects = _suspect_chunks(variables[name])
        own = origins[layout.x][0].sibling(name, variables[name].shape) if suspects else None
        if own and (absent := own.absent(suspects)):
            judge(name, own)(sorted(absent))

    return {
        name: with_readers(variable, watch) if origins[name] else dataset.variables[name]
        for name, variable in variables.items()
    }


def _origins(name: str, variable: xr.Variable) -> list[ChunkReader]:
    """Return the arrays that hold a variable's values, and not those that mask or correct them."""
    found = [reader for reader in readers(variable) if reader.shape]
    names = [plain_name(reader.get_array().basename) for reader in found]
    if len(set(names)) == 1:
        return found
    stem = plain_name(name)[:3]  # Enough for lon and longitude to agree.
    return [reader for reader, own in zip(found, names, strict=True) if own[:3] == stem]


def _suspect_chunks(index: xr.Variable) -> list[Index]:
    """Return the stored chunks of an index that look as if they had been absent."""
    widths = index.encoding.get("shards") or index.encoding.get("chunks")
    if not widths or not index.size:
        return []
    codes, _ = pd.factorize(index.values)
    starts = np.arange(0, index.size, widths[0])
    if version("zarr").startswith("2.") and not index.to_index().is_monotonic_increasing:
        # Without a fill value, zarr 2 leaves whatever was in memory.
        return [(i,) for i in range(len(starts))]
    lowest, highest = np.minimum.reduceat(codes, starts), np.maximum.reduceat(codes, starts)
    repeated = np.bincount(codes + 1)[lowest + 1] > 1
    return [(int(i),) for i in np.flatnonzero((lowest == highest) & (repeated | (lowest < 0)))]


def _are_beside(one: ChunkReader, other: ChunkReader) -> bool:
    """Say whether two arrays are in one group of one store, and hold the same fixes."""

    def place(array: Any) -> tuple[Any, ...]:
        store = getattr(array, "chunk_store", array.store)
        return id(store), array.path.rpartition("/")[0], array.shape, _stored_dims(array)

    return place(one.get_array()) == place(other.get_array())


def _stored_dims(array: Any) -> list[str]:
    in_format_3 = getattr(getattr(array, "metadata", None), "dimension_names", None)
    return list(in_format_3 or array.attrs.get("_ARRAY_DIMENSIONS", ()))


def _obs_axis(reader: ChunkReader, variable: xr.Variable, layout: Layout) -> int | None:
    """Return the stored axis along which fixes follow each other, or None if there is none."""
    if layout.obs_dim not in variable.dims:
        return None
    for dims in (_stored_dims(reader.get_array()), list(variable.dims)):
        if layout.obs_dim in dims and len(dims) == len(reader.shape):
            return dims.index(layout.obs_dim)
    return len(reader.shape) - 1
