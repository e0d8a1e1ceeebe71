"""Fit a user's own mask to the trajectories or the fixes."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.layout import Fixes
from xdrifter.layout.ids import plain_ids
from xdrifter.layout.sources import stored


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
