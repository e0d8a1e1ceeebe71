"""Every layout at 10 million simulated fixes, chunked as its maker writes it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import compare

PARTICLES, STEPS = 25_000, 400


@cache
def _padded() -> xr.Dataset:
    ocean = xdrifter.datasets.simulated_ocean(9000, region="global", random_state=1)
    return inputs.pieces(ocean, PARTICLES, STEPS).assign_coords(trajectory=np.arange(PARTICLES))


def _flat(order: Literal["C", "F"]) -> xr.Dataset:
    """One row for each fix: track after track for order C, step after step for F."""
    padded = _padded().assign(id=_padded().trajectory.broadcast_like(_padded().lon))
    return xr.Dataset(
        {name: ("obs", v.values.ravel(order), v.attrs) for name, v in padded.data_vars.items()}
    )


def _parcels(path: Path) -> None:
    _padded().chunk(obs=1).to_zarr(path, zarr_format=2)


def _opendrift(path: Path) -> None:
    padded = _padded()
    dataset = padded.drop_vars("time").rename(obs="time")
    dataset = dataset.assign_coords(time=("time", padded.time.values[0], padded.time.attrs))
    dataset.to_netcdf(
        path, encoding={name: {"zlib": True, "complevel": 6} for name in ("lon", "lat")}
    )


def _indexed(path: Path) -> None:
    dataset = _flat("F").rename(id="index").assign(id=("traj", np.arange(PARTICLES)))
    dataset["index"].attrs["instance_dimension"] = "traj"
    dataset.to_zarr(path, zarr_format=2)


# The name, the file, its writer, the variables to read, and the passes that the layout needs.
_CASES: list[tuple[str, str, Callable[[Path], object], tuple[str, ...], int]] = [
    ("padded, Parcels' chunks", "parcels.zarr", _parcels, (), 1),
    ("padded, OpenDrift netCDF", "opendrift.nc", _opendrift, (), 1),
    ("indexed, step after step", "indexed.zarr", _indexed, ("index",), 2),
    (
        "table, track after track",
        "sorted.zarr",
        lambda p: _flat("C").to_zarr(p, zarr_format=2),
        ("id",),
        2,
    ),
    (
        "table, step after step",
        "steps.zarr",
        lambda p: _flat("F").to_zarr(p, zarr_format=2),
        ("id",),
        2,
    ),
]


def run() -> None:
    ragged = xr.open_zarr(inputs.six_hourly(6100, seed=2))
    compare(
        "contiguous ragged", ragged.itinerary.counts, "read floor", partial(read_floor, ragged), 3
    )
    for name, file, write, extra, passes in _CASES:
        path, names = inputs.cached(file, write), ("lon", "lat", "time", *extra)
        ours = partial(_opened, path, lambda ds: ds.itinerary.counts())
        floor = partial(_opened, path, partial(read_floor, names=names))
        compare(name, ours, "read floor", floor, 3 * passes)


def _opened(path: Path, call: Callable[[xr.Dataset], object]) -> None:
    """Open the file anew on both sides: an open netCDF file keeps its chunks decompressed."""
    with xr.open_dataset(path, chunks={}) as dataset:
        call(dataset)
