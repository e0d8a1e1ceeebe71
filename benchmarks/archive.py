"""The headline: the simulated 6-hourly archive, from Zarr to 20 clusters."""

import xarray as xr

from benchmarks import inputs
from benchmarks.measure import compare
from benchmarks.yardsticks import plain_script, read_floor


def run() -> None:
    ds = xr.open_zarr(inputs.six_hourly())
    compare("`counts()`", ds.itinerary.counts, "read floor", lambda: read_floor(ds), 1)
    compare(
        "`cluster(20)`",
        lambda: ds.itinerary.cluster(20),
        "plain script",
        lambda: plain_script(ds, 20),
        0.1,
        repeats=3,
    )
