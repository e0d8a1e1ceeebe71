"""The headline: from a stored archive to 20 clusters, warm."""

from functools import partial

import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.measure import compare
from benchmarks.yardsticks import plain_script, read_floor


def run() -> None:
    archive = xr.open_zarr(inputs.six_hourly())
    title = "simulated 6-hourly archive"
    compare(
        f"`counts()`, {title}",
        archive.itinerary.counts,
        "read floor",
        partial(read_floor, archive),
        1,
    )

    # The others show whether the gain is peculiar to one input.
    cases = {title: archive, "simulated North Atlantic": xdrifter.datasets.simulated_ocean()}
    cases["simulated Bickley jet"] = inputs.jet_as_drifters()
    for name in ("north_atlantic_daily", "global_6h"):
        if path := inputs.real(name):
            cases[f"real `{name}.nc`"] = xr.load_dataset(path)
    for name, ds in cases.items():
        ours, plain = partial(ds.itinerary.cluster, 20), partial(plain_script, ds, 20)
        compare(
            f"`cluster(20)`, {name}", ours, "plain script", plain, 0.1 if ds is archive else None, 3
        )
