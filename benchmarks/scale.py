"""Whole archives: time and peak memory, each run in a process of its own."""

from pathlib import Path

import numpy as np
import xarray as xr
from distributed import Client

import xdrifter
from benchmarks import inputs
from benchmarks.measure import in_a_process, report, seconds

_RELEASE = 100_000  # Particles.
_OURS = """
import shutil, tempfile, xarray as xr, xdrifter
ds = xr.open_zarr({path!r})
def job():
    with tempfile.TemporaryDirectory() as folder:
        ds.itinerary.cluster(20).itinerary.to_zarr(folder, obs=True)
"""
_CLUSTER = """
import xarray as xr, xdrifter
job = lambda: xr.open_zarr({path!r}).itinerary.cluster(20)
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
        _append(inputs.pieces(ocean, _RELEASE, 100), path)


def _ten_million(path: Path) -> None:
    """Ten copies of the million, in which each track is shifted by up to a quarter of a degree."""
    million = xr.open_zarr(inputs.cached("million.zarr", _million), decode_times=False)
    rng = np.random.default_rng(0)
    for first in range(0, million.sizes["trajectory"], _RELEASE):
        part = million.isel(trajectory=slice(first, first + _RELEASE)).drop_encoding().load()
        for _ in range(10):
            east, north = rng.uniform(-0.25, 0.25, (2, _RELEASE, 1)).astype("f4")
            _append(part.assign(lon=part.lon + east, lat=part.lat + north), path)


def _append(part: xr.Dataset, path: Path) -> None:
    """Add a release in chunks of one time each, as Parcels writes them."""
    if path.exists():
        part.to_zarr(path, append_dim="trajectory")
    else:
        encoding = {name: {"chunks": (_RELEASE, 1)} for name in part}
        part.to_zarr(path, zarr_format=2, encoding=encoding)


def _on_workers(path: str, n_workers: int) -> float:
    """Return the time that counting takes on a Dask cluster of single-threaded processes."""
    with Client(n_workers=n_workers, threads_per_worker=1, dashboard_address=None):
        return seconds(xr.open_zarr(path).itinerary.counts, repeats=3)[0]


def run() -> None:
    whole, tenth = _hourly(19_400), _hourly(1_940)
    ours, small = (in_a_process(_OURS.format(path=path), warm=True) for path in (whole, tenth))
    plain = in_a_process(_PLAIN.format(path=whole), warm=True)
    title = f"`cluster` and `to_zarr`, {xr.open_zarr(whole).sizes['obs'] / 1e6:.0f} million fixes"
    report(title, ours.gigabytes, "plain script", plain.gigabytes, 1 / plain.gigabytes, "GB")
    report(title, ours.seconds, "plain script", plain.seconds, None)
    report(title, ours.seconds, "a tenth of the drifters", small.seconds, 12)
    on_two, on_one = _on_workers(whole, 2), _on_workers(whole, 1)
    report("`counts()` of those on two Dask workers", on_two, "one worker", on_one, None)

    path = inputs.cached("million.zarr", _million)
    million = in_a_process(_OURS.format(path=str(path)))
    title = f"the same, {xr.open_zarr(path).sizes['trajectory']:,} particles of 100 fixes"
    report(title, million.gigabytes, "the limit", 4, 1, "GB")
    report(title, million.seconds, "the hourly archive", ours.seconds, None)

    paths = path, inputs.cached("ten-million.zarr", _ten_million)
    one, ten = (in_a_process(_CLUSTER.format(path=str(each))) for each in paths)
    title = "`cluster`, ten million particles of 100 fixes"
    report(title, ten.gigabytes, "the limit", 6, 1, "GB")
    report(title, ten.seconds, "a million", one.seconds, 12)
