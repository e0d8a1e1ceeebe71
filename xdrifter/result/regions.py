"""A result's labels on a grid."""

import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.counts.segments import position_variable
from xdrifter.result.format import Result

MAX_CELLS = 200_000_000


def regions(dataset: xr.Dataset) -> xr.DataArray:
    """Return ``bin_cluster`` on the smallest rectangle that holds the visited bins."""
    result = Result.of(dataset)
    attrs = {"long_name": "cluster with most samples in the bin; -1 if none"}
    return rasterize(result, result["bin_cluster"], -1).rename("region").assign_attrs(attrs)


def rasterize(result: Result, values: Array, empty: float) -> xr.DataArray:
    """Spread one value for each bin over a rectangular grid."""
    grid = result.grid
    keys = grid.keys(*result.positions("bin"))
    x, y = grid.raster(keys, MAX_CELLS)
    raster = np.full((len(y), len(x)), empty, values.dtype)
    for row, centre in zip(raster, y, strict=True):
        cells = grid.keys(x, np.full(len(x), centre))
        place = np.searchsorted(keys, cells).clip(max=len(keys) - 1)
        np.copyto(row, values[place], where=keys[place] == cells)
    coords = {
        axis: position_variable(axis, axis, centres, "the cell's centre")
        for axis, centres in zip(grid.axes, (x, y), strict=True)
    }
    return xr.DataArray(raster, coords, grid.axes[::-1])
