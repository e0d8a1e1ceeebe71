"""Whole archives: time and peak memory, each run in a process of its own."""

from pathlib import Path

import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.measure import in_a_process, report

_OURS = """
import shutil, tempfile, xarray as xr, xdrifter
ds = xr.open_zarr({path!r})
def job():
    with tempfile.TemporaryDirectory() as folder:
        ds.itinerary.cluster(20).itinerary.to_zarr(folder, obs=True)
"""
_PLAIN = """
from benchmarks.yardstick import plain_script
job = lambda: plain_script({path!r}, 20)
"""


def _hourly(n_drifters: int) -> str:
    def write(path: Path) -> None:
        ocean = xdrifter.datasets.simulated_ocean(
            n_drifters, region="global", step="1h", mean_lifetime="423D"
        )
        inputs.write_archive(ocean, path, 385_186)

    return str(inputs.cached(f"hourly-{n_drifters}.zarr", write))


def _million(path: Path) -> None:
    """A million particles of 100 daily fixes, written in ten releases."""
    for release in range(10):
        ocean = xdrifter.datasets.simulated_ocean(
            31_000, region="global", step="1D", random_state=release
        )
        part = inputs.pieces(ocean, 100_000, 100)
        if release:
            part.to_zarr(path, append_dim="trajectory")
        else:
            part.to_zarr(
                path, zarr_format=2, encoding={name: {"chunks": (100_000, 1)} for name in part}
            )


def run() -> None:
    whole, tenth = _hourly(19_400), _hourly(1_940)
    ours, small = (in_a_process(_OURS.format(path=path), warm=True) for path in (whole, tenth))
    plain = in_a_process(_PLAIN.format(path=whole), warm=True)
    title = f"`cluster` and `to_zarr`, {xr.open_zarr(whole).sizes['obs'] / 1e6:.0f} million fixes"
    report(title, ours.gigabytes, "plain script", plain.gigabytes, 1 / plain.gigabytes, "GB")
    report(title, ours.seconds, "plain script", plain.seconds, None)
    report(title, ours.seconds, "a tenth of the drifters", small.seconds, 12)

    path = inputs.cached("million.zarr", _million)
    million = in_a_process(_OURS.format(path=str(path)))
    title = f"the same, {xr.open_zarr(path).sizes['trajectory']:,} particles of 100 fixes"
    report(title, million.gigabytes, "the limit", 4, 1, "GB")
    report(title, million.seconds, "the hourly archive", ours.seconds, None)
