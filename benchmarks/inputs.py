"""Simulated archives, made once and kept in a scratch folder."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import xdrifter

FOLDER = Path(
    os.environ.get("XDRIFTER_BENCHMARK_DIR", Path(tempfile.gettempdir(), "xdrifter-bench"))
)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """Return the path of an input, writing it first if it is not there."""
    path, draft = FOLDER / name, FOLDER / f"partial-{os.getpid()}-{name}"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(draft)
        draft.rename(path)
    return path


def write_archive(dataset: xr.Dataset, path: Path, chunk: int) -> None:
    """Store a ragged Dataset as NOAA does: format 2, consolidated, Blosc lz4."""
    for variable in dataset.variables.values():
        if variable.dims == ("obs",):
            variable.encoding["chunks"] = (chunk,)
    dataset.to_zarr(path, zarr_format=2, consolidated=True)


def six_hourly(n_drifters: int = 28_000, seed: int = 0) -> Path:
    """A simulated store of the 6-hourly archive's size."""

    def write(path: Path) -> None:
        ocean = xdrifter.datasets.simulated_ocean(n_drifters, region="global", random_state=seed)
        write_archive(ocean, path, 190_966)

    return cached(f"six-hourly-{n_drifters}-{seed}.zarr", write)


def cellular(n_drifters: int = 28_000, n_fixes: int = 1640) -> Path:
    """Another flow of that size: eddies in 18 gyres that fill the globe to 60° of latitude."""

    def write(path: Path) -> None:
        rng, keeps = np.random.default_rng(0), np.exp(-1 / 8)
        place = rng.uniform((-180, -60), (180, 60), (n_drifters, 2)).T
        eddy, tracks = rng.normal(size=place.shape), np.empty((n_fixes, *place.shape), np.float32)
        for fix in tracks:
            east, north = np.pi * place[0] / 60, np.pi * (place[1] + 60) / 40
            gyres = np.array([-np.sin(east) * np.cos(north), np.cos(east) * np.sin(north) * 2 / 3])
            eddy = keeps * eddy + np.sqrt(1 - keeps**2) * rng.normal(size=place.shape)
            place = place + 0.04 * gyres + 0.03 * eddy
            place[1] = 60 - abs(120 - abs(place[1] + 60))
            fix[:] = (place[0] + 180) % 360 - 180, place[1]
        hours = 6 * (rng.integers(40_000, size=(n_drifters, 1)) + np.arange(n_fixes))
        lon, lat = tracks.transpose(1, 2, 0).reshape(2, -1)
        fixes = {"lon": lon, "lat": lat, "time": hours.ravel() * 3600.0}
        ocean = xr.Dataset({name: ("obs", values) for name, values in fixes.items()})
        ocean["time"].attrs["units"] = "seconds since 1990-01-01"
        write_archive(ocean.assign(rowsize=("traj", np.full(n_drifters, n_fixes))), path, 190_966)

    return cached("cellular.zarr", write)


def real(name: str) -> Path | None:
    """A real GDP file, if ``XDRIFTER_TEST_DATA`` names their folder."""
    folder = os.environ.get("XDRIFTER_TEST_DATA")
    return Path(folder, "gdp", f"{name}.nc") if folder else None


def pieces(ocean: xr.Dataset, count: int, length: int) -> xr.Dataset:
    """Cut drifters into equally long tracks with common times, padded as a model writes them."""
    ends = np.cumsum(ocean.rowsize.values)
    rows = zip(ends - ocean.rowsize.values, ends, strict=True)
    starts = np.concatenate([np.arange(start, end - length, length) for start, end in rows])
    fixes, dims = starts[:count, None] + np.arange(length), ("trajectory", "obs")
    step = np.median(np.diff(ocean.time.values[:100])) / np.timedelta64(1, "s")
    time = np.broadcast_to(step * np.arange(length), fixes.shape)
    variables = {name: (dims, ocean[name].values[fixes].astype("f4")) for name in ("lon", "lat")}
    return xr.Dataset(variables).assign(time=(dims, time, {"units": "seconds since 2020-01-01"}))


def small() -> Path:
    """The real North Atlantic file if it is at hand, and else a simulated one of its size."""
    ocean = partial(xdrifter.datasets.simulated_ocean, 1445, step="1D")
    return real("north_atlantic_daily") or cached("small.nc", lambda path: ocean().to_netcdf(path))


def jet_as_drifters() -> Path:
    """The Bickley jet as daily ragged tracks, stretched so that it fills 200 by 60 degrees."""

    def write(path: Path) -> None:
        jet = xdrifter.datasets.bickley_jet(150, 50)
        n, length = jet.x.shape
        time = np.tile(np.arange(length).astype("M8[D]").astype("M8[ns]"), n)
        fixes = {"lon": 10 * jet.x.values.ravel(), "lat": 10 * jet.y.values.ravel(), "time": time}
        variables = {name: ("obs", values) for name, values in fixes.items()}
        tracks = xr.Dataset(variables).assign(rowsize=("traj", np.full(n, length)))
        write_archive(tracks, path, 190_966)

    return cached("jet.zarr", write)
