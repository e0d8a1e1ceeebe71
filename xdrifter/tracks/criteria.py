"""Each criterion checks its value, and returns a record of it and a lazy mask of the fixes."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, BoolArray, FloatArray, one_of
from xdrifter.jit import kernel
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.drogue import Drogue, drogue_states
from xdrifter.tracks.ids import plain_ids
from xdrifter.tracks.periods import MIDNIGHT_MARGIN, month_of_day, read_period
from xdrifter.tracks.regions import Region, read_region
from xdrifter.tracks.sources import stored

Outcome = tuple[Any, da.Array]


def released_in(fixes: Fixes, value: Any) -> Outcome:
    region = read_region(value, fixes.layout.sphere)
    return region.record, fixes.map_tracks(partial(_released, region))


def _released(region: Region, block: Block) -> BoolArray:
    return region.contains(*block.release_points())


def within(fixes: Fixes, value: Any) -> Outcome:
    region = read_region(value, fixes.layout.sphere)
    return region.record, fixes.map_chunks(_inside, region, [fixes.x, fixes.y], bool)


def _inside(region: Region, x: FloatArray, y: FloatArray) -> BoolArray:
    return region.contains(x.ravel(), y.ravel()).reshape(x.shape)


def time(fixes: Fixes, value: Any) -> Outcome:
    record, bounds = read_period(value, fixes.layout.clock)
    return record, fixes.map_chunks(_between, bounds, [fixes.t], bool)


def _between(bounds: tuple[float, float], t: FloatArray) -> BoolArray:
    return (t >= bounds[0]) & (t <= bounds[1])


def months(fixes: Fixes, value: Any) -> Outcome:
    chosen = np.unique(list(value) if isinstance(value, set) else value)
    if not len(chosen) or chosen.dtype.kind not in "iu" or chosen[0] < 1 or chosen[-1] > 12:
        raise ValueError(f"months must be one or more whole numbers from 1 to 12, not {value!r}.")
    if fixes.layout.clock.kind != "date":
        raise ValueError("months= needs times that are dates. Use time= or where= instead.")
    table = np.isin(month_of_day(fixes.layout.clock.calendar), chosen)
    return chosen.tolist(), fixes.map_chunks(_on_days, table, [fixes.t], bool)


def _on_days(table: BoolArray, t: FloatArray) -> BoolArray:
    found = np.empty(t.size, bool)
    _look_up_days(table, t.ravel(), found)
    return found.reshape(t.shape)


@kernel
def _look_up_days(table: BoolArray, t: FloatArray, found: BoolArray) -> None:
    for i in range(len(t)):
        day = np.floor((t[i] + MIDNIGHT_MARGIN) / DAY)
        if not 0 <= day < len(table):
            day %= len(table)
        found[i] = day == day and table[np.uint64(day)]


def drogue(fixes: Fixes, value: Any) -> Outcome:
    one_of("drogue", value, *(state.name.lower() for state in Drogue))
    if (states := drogue_states(fixes)) is None:
        raise ValueError(
            "drogue= needs 'drogue_status' or 'drogue_lost_date', and the Dataset has neither."
        )
    return value, fixes.map_chunks(np.equal, np.int8(Drogue[value.upper()]), [states], bool)


def where(fixes: Fixes, value: Any) -> Outcome:
    mask = as_variable(fixes, value)
    if mask.dtype != bool:
        raise ValueError(f"where must be boolean, as in ds.rowsize > 100, not {mask.dtype}.")
    # The digest lets G tell one mask from another.
    content = mask.data.name.encode() if mask.chunks else np.packbits(mask.values).tobytes()
    digest = hashlib.sha256(content).hexdigest()
    each = "fix" if fixes.layout.obs_dim in mask.dims else "trajectory"
    return f"mask {digest[:12]} per {each}", fixes.column(mask, bool)


CRITERIA: dict[str, Callable[[Fixes, Any], Outcome]] = {
    function.__name__: function for function in (released_in, within, time, months, drogue, where)
}


def as_variable(fixes: Fixes, value: Any) -> xr.Variable:
    """Give a mask its dimensions. One that is labelled by id is put in the trajectories' order."""
    layout, positions = fixes.layout, fixes.dataset.variables[fixes.layout.x]
    if isinstance(value, pd.Series):
        unnamed = layout.obs_dim if value.shape == positions.shape else "?"
        index = value.index.to_flat_index().rename(value.index.name or unnamed)
        value = xr.DataArray(value.to_numpy(), [index])

    if isinstance(value, xr.DataArray) and layout.obs_dim in value.dims:
        for name, index in value.indexes.items():
            if name in fixes.dataset.indexes and not index.equals(fixes.dataset.indexes[name]):
                raise ValueError(f"where has other {name!r} values than the Dataset. Reindex it.")
        mask = stored(value.variable) if value.chunks is None else value.variable
        if mask.sizes.items() <= positions.sizes.items():
            return mask
    elif np.shape(value) == (len(fixes.ids),) != positions.shape or _along(
        value, layout.trajectory_dim
    ):
        if len(value) == len(fixes.ids):
            return xr.Variable(layout.trajectory_dim, np.asarray(value)[_id_order(fixes, value)])
    elif np.shape(value) == positions.shape:
        return xr.Variable(
            positions.dims, value if isinstance(value, da.Array) else np.asarray(value)
        )
    raise ValueError(
        f"where needs one value for each of the {len(fixes.ids)} trajectories, or for each fix "
        f"{dict(positions.sizes)}, but its shape is {np.shape(value)}."
    )


def _along(value: Any, dim: str) -> bool:
    return isinstance(value, xr.DataArray) and value.dims == (dim,)


def _id_order(fixes: Fixes, value: Any) -> Any:
    """Return where each trajectory stands in a mask, which `groupby` has often sorted by id."""
    if not isinstance(value, xr.DataArray):
        return slice(None)
    name = fixes.layout.id if fixes.layout.id in value.coords else value.dims[0]
    counted = isinstance(value.indexes.get(name), pd.RangeIndex) and name != fixes.layout.id
    if name not in value.coords or counted:
        return slice(None)
    labels = pd.Index(plain_ids(value[name].values))
    if np.array_equal(labels, fixes.ids) or (
        name != fixes.layout.id
        and name in fixes.dataset.variables
        and value[name].variable.equals(fixes.dataset.variables[name])
    ):
        return slice(None)
    if not labels.is_unique or np.any((order := labels.get_indexer(fixes.ids)) < 0):
        raise ValueError(
            f"where is labelled by {name!r}, but not with the trajectories' ids. Pass its .values "
            "if they are in the trajectories' order."
        )
    return order
