"""Refuse a Zarr store that has lost a chunk of times or positions.

Writers omit a chunk that holds only the fill value, so absence alone proves nothing. The store is
asked about a chunk only if its values are all alike where the other coordinates deny that.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, warn
from xdrifter.layout.chunks import overlaps
from xdrifter.layout.detect import Layout
from xdrifter.layout.fetching import Index, chunk_key, fetch, missing_chunk
from xdrifter.layout.sources import zarr_array
from xdrifter.tasks import Plan, Ref

_ENOUGH = 20  # Fewer fixes than this may lack one coordinate, or share one value, by chance.
_NAMED = 6
_TIME, _X, _Y = range(3)


class _Stored(NamedTuple):
    """A coordinate's Zarr array, and the axis of the fixes that each of its own axes is."""

    role: int
    array: Any
    axes: list[int]


def checked_times(dataset: xr.Dataset, layout: Layout, txy: Sequence[da.Array]) -> da.Array:
    """Return the times, which now fail to compute if a chunk of any coordinate is lost."""
    if not (stored := _stored_coordinates(dataset, layout)):
        return txy[_TIME]
    plan = Plan("checked")
    parts = _plan_for_chunks(plan, _check_chunks, (stored, layout), txy)
    return plan.array(parts, txy[_X].chunks, np.float64)


def plan_gaps(
    plan: Plan, dataset: xr.Dataset, layout: Layout, txy: Sequence[da.Array]
) -> list[Ref]:
    """Add tasks that name the absent chunks of positions whose fixes do have times."""
    if layout.kind == "padded":  # Rows are padded there, often along one shared time axis.
        return []
    stored = [each for each in _stored_coordinates(dataset, layout) if each.role != _TIME]
    return _plan_for_chunks(plan, _find_gaps, stored, txy) if stored else []


def warn_of_gaps(found: Sequence[list[str]]) -> None:
    """Report what those tasks found. A worker's own warning would not reach the user."""
    if keys := list(dict.fromkeys(key for keys in found for key in keys)):
        more = f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else ""
        warn(
            f"The store has no chunks {', '.join(map(repr, keys[:_NAMED]))}{more}, so their fixes "
            "have no position and are left out. Writers omit chunks that are all NaN; if these "
            "were not, copy or write the store again."
        )


def _stored_coordinates(dataset: xr.Dataset, layout: Layout) -> list[_Stored]:
    stored = []
    for role, name in enumerate([layout.time, layout.x, layout.y]):
        if name is not None and (array := zarr_array(dataset.variables[name])) is not None:
            axes = [layout.dims.index(str(dim)) for dim in dataset.variables[name].dims]
            stored.append(_Stored(role, array, axes))
    return stored


def _plan_for_chunks(
    plan: Plan, function: Callable[..., Any], shared: Any, txy: Sequence[da.Array]
) -> list[Ref]:
    common, regions = plan.share(shared), da.core.slices_from_chunks(txy[_X].chunks)
    chunks = zip(regions, *map(plan.chunks, txy), strict=True)
    return [plan.add(function, common, *chunk) for chunk in chunks]


def _stored_chunks(
    stored: list[_Stored], region: tuple[slice, ...], txy: Sequence[Array]
) -> Iterator[tuple[int, Any, Index, list[Array]]]:
    """Yield the role, array, index and fixes of each stored chunk in a region."""
    for role, array, axes in stored:
        spans = [range(region[axis].start, region[axis].stop) for axis in axes]
        for part in overlaps(spans, getattr(array, "shards", None) or array.chunks):
            own = dict(zip(axes, part.in_region, strict=True))
            key = tuple(own.get(axis, slice(None)) for axis in range(len(region)))
            yield role, array, part.chunk, [values[key] for values in txy]


def _check_chunks(
    shared: tuple[list[_Stored], Layout], region: tuple[slice, ...], *txy: Array
) -> Array:
    stored, layout = shared
    for role, array, chunk, fixes in _stored_chunks(stored, region, txy):
        if (sign := _sign_of_loss(role, fixes, layout)) and fetch(array, [chunk])[0] is None:
            advice = (
                " If those values are right, write it with write_empty_chunks=True, or call "
                "ds.load() first."
            )
            raise missing_chunk(array, chunk, f", so {sign}", advice)
    return txy[_TIME]


def _find_gaps(stored: list[_Stored], region: tuple[slice, ...], *txy: Array) -> list[str]:
    return [
        chunk_key(array, chunk)
        for role, array, chunk, fixes in _stored_chunks(stored, region, txy)
        if np.isnan(fixes[role][0])
        and np.isnan(fixes[role]).all()
        and np.isfinite(fixes[_TIME]).sum() >= _ENOUGH
        and fetch(array, [chunk])[0] is None
    ]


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
