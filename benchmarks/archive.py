"""The headline: from a path to 20 clusters, warm."""

from functools import partial
from pathlib import Path

import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import compare
from benchmarks.yardstick import plain_script


def _ours(path: Path) -> object:
    return xdrifter.open_dataset(path).itinerary.cluster(20)


def run() -> None:
    large, title = inputs.six_hourly(), "simulated 6-hourly archive"
    archive = xr.open_zarr(large)
    floor = partial(read_floor, archive)
    compare(f"`counts()`, {title}", archive.itinerary.counts, "read floor", floor, 1)

    # The others show whether the ratio is peculiar to one input.
    cases = {title: large, "simulated Bickley jet": inputs.jet_as_drifters()}
    for name in ("north_atlantic_daily", "global_6h", "global_daily"):
        if path := inputs.real(name):
            cases[f"real `{name}.nc`"] = path
    for name, path in cases.items():
        ours, plain = partial(_ours, path), partial(plain_script, path, 20)
        limit = 1 / 3 if path == large else None
        compare(f"`cluster(20)`, {name}", ours, "plain script", plain, limit, 3)
