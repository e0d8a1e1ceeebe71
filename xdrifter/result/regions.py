"""A result's labels on a grid."""

from typing import Any

import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.counts.segments import position_variable
from xdrifter.counts.windows import Windows
from xdrifter.result.format import Result
from xdrifter.tracks.clock import parse_duration
from xdrifter.tracks.periods import read_period

MAX_CELLS = 200_000_000


def regions(dataset: xr.Dataset, time: Any = None) -> xr.DataArray:
    """Return ``bin_cluster`` on the smallest rectangle that holds the visited bins."""
    result = Result.of(dataset)
    attrs = {"long_name": "cluster with most samples in the bin; -1 if none"}
    return rasterize(result, result["bin_cluster"], -1, time).rename("region").assign_attrs(attrs)


def bins_at(result: Result, time: Any) -> slice:
    """Return the bins of the window that holds `time`; all of them for None."""
    length = result.parameters["options"]["time_bins"]
    if time is None:
        return slice(None)
    if length is None:
        raise ValueError("time= needs a result that was made with time_bins=. Leave it out.")
    length = parse_duration("time_bins", length) if isinstance(length, str) else length
    _, (instant, _) = read_period(slice(time, None), result.clock)
    window = Windows(length, result.parameters["source"]["origin"]).of(np.array(instant))
    start, stop = np.searchsorted(result["bin_window"], [window, window + 1])
    if start == stop:
        first, last = result["bin_time"][[0, -1]]
        raise ValueError(
            f"No sample lies in the window of time={time!r}. Windows start from {first} to {last}."
        )
    return slice(start, stop)


def rasterize(result: Result, values: Array, empty: float, time: Any = None) -> xr.DataArray:
    """Spread one value for each bin over a rectangular grid, window by window if there are any."""
    grid, keys, chosen = result.grid, result.counts.keys, bins_at(result, time)
    windows = result.counts.windows[chosen]
    starts = np.flatnonzero(np.diff(windows, prepend=windows[0] - 1))
    x, y = grid.raster(keys, MAX_CELLS // len(starts))
    raster = np.full((len(starts), len(y), len(x)), empty, values.dtype)
    layers = list(
        zip(*(np.split(part[chosen], starts[1:]) for part in (keys, values)), strict=True)
    )
    for row, centre in enumerate(y):
        cells = grid.keys(x, np.full(len(x), centre))
        for target, (own_keys, own_values) in zip(raster[:, row], layers, strict=True):
            place = np.searchsorted(own_keys, cells).clip(max=len(own_keys) - 1)
            np.copyto(target, own_values[place], where=own_keys[place] == cells)

    coords = {
        axis: position_variable(axis, axis, centres, "the cell's centre")
        for axis, centres in zip(grid.axes, (x, y), strict=True)
    }
    array = xr.DataArray(raster, coords, ("time", *grid.axes[::-1]))
    if "bin_time" in result.dataset:
        array["time"] = result.clock.variable(
            "time", result.clock.seconds(result["bin_time"][chosen][starts])
        )
    return array if "time" in array.coords and time is None else array.isel(time=0)
