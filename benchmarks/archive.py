"""From a path to 20 clusters, warm."""

from functools import partial
from pathlib import Path

import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import compare
from benchmarks.yardstick import plain_script


def _ours(path: Path, **options: object) -> xr.Dataset:
    found: xr.Dataset = xdrifter.open_dataset(path).itinerary.cluster(20, **options)
    return found


def _with_evidence(path: Path) -> object:
    return xdrifter.open_dataset(path).itinerary.cluster().itinerary.boundaries()


def run() -> None:
    large, title = inputs.six_hourly(), "simulated archive"
    cases = {title: (large, 3.0), "simulated gyres of that size": (inputs.cellular(), 3.0)}
    for name in ("global_daily", "global_6h", "north_atlantic_daily"):
        if path := inputs.real(name):
            cases[f"real `{name}.nc`"] = path, 1.5
    for name, (path, times) in cases.items():
        ours, plain = partial(_ours, path), partial(plain_script, path, 20)
        compare(f"`cluster(20)`, {name}", ours, "plain script", plain, 1 / times, 15)

    plain, kway = partial(plain_script, large, 20), partial(_ours, large, method="kway")
    compare(f"K-way, {title}", kway, "plain script", plain, 0.5, 3)
    auto = partial(_with_evidence, large)
    compare(
        f"`cluster()` and `boundaries()`, {title}",
        auto,
        "`cluster(20)`",
        partial(_ours, large),
        3,
        3,
    )
    archive = xr.open_zarr(large)
    floor = partial(read_floor, archive)
    compare(f"`counts()`, {title}", archive.itinerary.counts, "read floor", floor, 1)
