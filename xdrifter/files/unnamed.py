"""Open a Zarr group whose arrays do not name their dimensions, as plain zarr writes them."""

from collections.abc import Collection
from typing import Any

import xarray as xr

from xdrifter.tracks import roles
from xdrifter.tracks.chunks import ChunkReader, lazy_array

_NAMES = "_ARRAY_DIMENSIONS"


def unnamed_arrays(group: Any, dropped: Collection[str]) -> xr.Dataset:
    """Return the arrays undecoded and lazy. Axes of one length are one dimension.

    Zarr's fill value is 0 unless the writer chose one, so it does not mark missing values.
    """
    variables = {name: _variable(array) for name, array in group.arrays() if name not in dropped}
    variables = dict(sorted(variables.items()))
    found = roles.matches(roles.LON, variables) or roles.matches(roles.X, variables)
    x = max((variables[name] for name in found), key=lambda v: v.size, default=None)
    if x is not None and len(set(x.shape)) < x.ndim:
        raise ValueError(
            f"its positions have shape {x.shape} and no dimension names, so trajectories cannot "
            f"be told from times. Give each array the attribute {_NAMES!r}, as in ['traj', 'obs']."
        )
    return xr.Dataset(variables, attrs=dict(group.attrs))


def _variable(array: Any) -> xr.Variable:
    attrs = dict(array.attrs)
    named = attrs.pop(_NAMES, getattr(getattr(array, "metadata", None), "dimension_names", None))
    dims = named or [
        f"dim_{length}" + "_" * array.shape[:axis].count(length)
        for axis, length in enumerate(array.shape)
    ]
    encoding = {"preferred_chunks": dict(zip(dims, array.chunks, strict=True))}
    return xr.Variable(dims, lazy_array(ChunkReader(array, array.dtype)), attrs, encoding)
