"""Vortices in noise, and in flows that have them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr

from xdrifter.datasets import bickley_jet, double_gyre, random_flights

NOISE: dict[str, Callable[..., xr.Dataset]] = {
    "random flights": random_flights,
    "releases in patches": partial(random_flights, releases="patches"),
    "eddies that grow sevenfold": partial(random_flights, eddies="growing"),
}


def n_vortices(tracks: xr.Dataset, radius: float, **options: object) -> int:
    return int(tracks.itinerary.cluster_by_distance(radius, **options).cluster_size.size)


def walks(seed: int, current: float = 0.0) -> xr.Dataset:
    """Simulate 300 random walks of 40 steps on the plane."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 10, (2, 300, 1)) + rng.normal(0, 0.15, (2, 300, 40)).cumsum(axis=2)
    dims = "traj", "obs"
    return xr.Dataset({"x": (dims, x + current * np.arange(40)), "y": (dims, y)})


def thinned(tracks: xr.Dataset, seed: int) -> xr.Dataset:
    kept = np.random.default_rng(seed).random(len(tracks.x)) < 0.7
    return tracks.itinerary.select(where=kept)


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    for name, flow in NOISE.items():
        runs = [flow(300, days=60, random_state=seed) for seed in seeds]
        for radius in (200.0, 400.0, 800.0):
            none = [n_vortices(tracks, radius) == 0 for tracks in runs]
            yield name, f"runs without a vortex at {radius:g} km", none
    for name, current in (("walks on the plane", 0.0), ("the same in a uniform current", 1.0)):
        for radius in (0.7, 2):
            none = [n_vortices(walks(seed, current), radius) == 0 for seed in seeds]
            yield name, f"runs without a vortex at a radius of {radius}", none
    jet, gyre = bickley_jet(60, 18), double_gyre(30, 15)
    period = jet.attrs["period"], None
    six = [n_vortices(thinned(jet, seed), 2, period=period) == 6 for seed in seeds]
    yield "70% of the Bickley jet's tracks", "runs with six vortices", six
    two = [n_vortices(thinned(gyre, seed), 0.3) == 2 for seed in seeds]
    yield "70% of the double gyre's tracks", "runs with two cores", two
