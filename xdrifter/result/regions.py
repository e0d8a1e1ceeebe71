"""A result's labels on a grid."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, BoolArray
from xdrifter.counts.variables import position_variable
from xdrifter.result.format import Result
from xdrifter.tracks.periods import read_period

MAX_CELLS = 200_000_000


def regions(dataset: xr.Dataset, time: Any = None, depth: float | None = None) -> xr.DataArray:
    """Return ``bin_cluster`` on the smallest rectangle that holds the visited bins."""
    result = Result.of(dataset)
    chosen = bins_at(result, time, depth)
    array = _rasterize(result, chosen, result["bin_cluster"][chosen])
    for dim, wanted in (("time", time), ("depth", depth)):
        if wanted is not None or dim not in array.coords:
            array = array.isel({dim: 0})
    attrs = {"long_name": "cluster with most of the vote in the bin; -1 if none"}
    return array.rename("region").assign_attrs(attrs)


def bins_at(result: Result, time: Any, depth: float | None) -> BoolArray:
    """Say which bins lie in the window of `time` and the layer of `depth`, if given."""
    instant = None
    if time is not None:
        result.bins.binning.windows_at(np.empty(0))  # Refuses a result without windows.
        _, (instant, _) = read_period(slice(time, None), result.clock)
    chosen = result.bins.at(instant, depth)
    if not chosen.any():
        first, last = result["bin_time"][[0, -1]]
        raise ValueError(
            f"No sample lies in the window of time={time!r}. Windows start from {first} to {last}."
        )
    return chosen


def window_starts(result: Result) -> dict[int, Any]:
    """Return the date or number at which each window that holds a bin starts."""
    if not result.has("bin_time"):
        return {}
    windows, first = np.unique(result.bins.windows, return_index=True)
    starts = result.clock.variable("time", result.clock.seconds(result["bin_time"][first]))
    decoded = xr.decode_cf(xr.Dataset({"start": starts}), decode_timedelta=False).start.values
    return dict(zip(windows.tolist(), pd.Index(decoded).tolist(), strict=True))


def _rasterize(result: Result, chosen: BoolArray, labels: Array) -> xr.DataArray:
    """Spread the chosen bins' labels over (time, depth, y, x)."""
    bins, grid = result.bins[chosen], result.bins.grid
    _, first_of_window, window = np.unique(bins.windows, return_index=True, return_inverse=True)
    _, first_of_layer, layer = np.unique(bins.layers, return_index=True, return_inverse=True)
    n_sheets = len(first_of_window) * len(first_of_layer)
    x, y = grid.raster(result.bins.keys, MAX_CELLS // n_sheets)
    cells, cell = np.unique(bins.keys, return_inverse=True)
    # The last column stands for every cell that was not visited.
    table = np.full((len(first_of_window), len(first_of_layer), len(cells) + 1), -1, labels.dtype)
    table[window, layer, cell] = labels
    raster = np.empty((*table.shape[:2], len(y), len(x)), labels.dtype)
    for row, centre in enumerate(y):
        keys = grid.keys(x, np.full(len(x), centre))
        place = np.searchsorted(cells, keys).clip(max=len(cells) - 1)
        raster[:, :, row] = table[..., np.where(cells[place] == keys, place, -1)]

    coords = {
        axis: position_variable(axis, axis, centres, "the cell's centre")
        for axis, centres in zip(grid.axes, (x, y), strict=True)
    }
    if "bin_time" in result.recipe.coords:
        starts = result.clock.seconds(result["bin_time"][chosen][first_of_window])
        coords["time"] = result.clock.variable("time", starts)
    if "bin_depth" in result.recipe.coords:
        depths = bins[first_of_layer].variables()["bin_depth"]
        coords["depth"] = xr.Variable("depth", depths.values, depths.attrs | {"positive": "down"})
    return xr.DataArray(raster, coords, ("time", "depth", *grid.axes[::-1]))
