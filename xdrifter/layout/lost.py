"""Refuse a Zarr store that has lost a chunk of times or positions.

Writers omit a chunk that holds only the fill value, so absence alone proves nothing. The store is
asked about a chunk only if its values are all alike where the other coordinates deny that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.layout.chunks import overlaps
from xdrifter.layout.detect import Layout
from xdrifter.layout.fetching import chunk_key, fetch
from xdrifter.layout.sources import zarr_array
from xdrifter.tasks import Plan

_ENOUGH = 20  # Fewer fixes than this may lack one coordinate, or share one value, by chance.
_TIME, _X, _Y = range(3)


class _Stored(NamedTuple):
    """A coordinate's Zarr array, and the axis of the fixes that each of its own axes is."""

    role: int
    array: Any
    axes: list[int]


def checked_times(dataset: xr.Dataset, layout: Layout, txy: Sequence[da.Array]) -> da.Array:
    """Return the times, which now fail to compute if a chunk of any coordinate is lost."""
    stored = []
    for role, name in enumerate([layout.time, layout.x, layout.y]):
        if name is not None and (array := zarr_array(dataset.variables[name])) is not None:
            axes = [layout.dims.index(str(dim)) for dim in dataset.variables[name].dims]
            stored.append(_Stored(role, array, axes))
    if not stored:
        return txy[_TIME]
    plan = Plan("checked")
    shared = plan.share((stored, layout))
    regions = da.core.slices_from_chunks(txy[_X].chunks)
    chunks = zip(regions, *map(plan.chunks, txy), strict=True)
    parts = [plan.add(_check_chunks, shared, *chunk) for chunk in chunks]
    return plan.array(parts, txy[_X].chunks, np.float64)


def _check_chunks(
    shared: tuple[list[_Stored], Layout], region: tuple[slice, ...], *txy: Array
) -> Array:
    stored, layout = shared
    for role, array, axes in stored:
        spans = [range(region[axis].start, region[axis].stop) for axis in axes]
        for part in overlaps(spans, getattr(array, "shards", None) or array.chunks):
            own = dict(zip(axes, part.in_region, strict=True))
            key = tuple(own.get(axis, slice(None)) for axis in range(len(region)))
            sign = _sign_of_loss(role, [values[key] for values in txy], layout)
            if sign and fetch(array, [part.chunk])[0] is None:
                raise ValueError(
                    f"Chunk {chunk_key(array, part.chunk)!r} of {array.basename!r} is missing from "
                    f"the store, so {sign}. Copy or write the store again. If those values are "
                    "right, write it with write_empty_chunks=True, or call ds.load() first."
                )
    return txy[_TIME]


def _sign_of_loss(role: int, txy: list[Array], layout: Layout) -> str | None:
    """Say what is implausible about the fixes of one stored chunk, if anything."""
    values = txy[role]
    first, last = values.flat[0], values.flat[-1]
    if np.isnan(first):
        if not np.isnan(last) or not np.isnan(values).all():
            return None
        found = np.isfinite(txy[_Y if role == _X else _X]).sum()
        return f"{found:,} fixes have no value for it" if found >= _ENOUGH else None
    if first != last or values.shape[-1] < _ENOUGH or np.any(values != first):
        return None
    if role == _TIME:
        # In a table, the first rows may well be many drifters at time 0.
        if layout.kind in ("table", "indexed ragged"):
            return None
    elif not layout.sphere:  # An idealised flow may well keep particles on an axis.
        return None
    found = np.isfinite(txy[_Y if role == _X else _X]).sum(axis=-1).max()
    return f"{found:,} fixes in a row have the same value" if found >= _ENOUGH else None
