"""Verdicts on boundaries, and the number of regions."""

from collections.abc import Callable, Iterator
from functools import partial

import xarray as xr

import xdrifter
from benchmarks import inputs
from xdrifter.datasets import random_flights, without_currents

Flow = Callable[..., xr.Dataset]

NULLS: dict[str, Flow] = {
    "nothing more": random_flights,
    "releases in patches": partial(random_flights, releases="patches"),
    "eddies that grow sevenfold": partial(random_flights, eddies="growing"),
    "eddies along one axis": partial(random_flights, eddies="zonal"),
}
BARRIERS: dict[str, Flow] = {
    "one wall": partial(random_flights, walls=[15]),
    "two walls": partial(random_flights, walls=[12, 27]),
    "three walls": partial(random_flights, walls=[9, 19, 31]),
    "a wall, releases in the west": partial(random_flights, walls=[15], releases="west"),
    "a wall, releases in patches": partial(random_flights, walls=[18], releases="patches"),
    "two gyres": partial(random_flights, gyres=15),
    "two gyres, releases in the west": partial(random_flights, gyres=15, releases="west"),
}
ENDINGS: dict[str, Flow] = {
    "a band of deaths": partial(random_flights, deaths=(17, 23)),
    "tracks cut at a meridian": partial(random_flights, cut_at=20),
}


def verdicts(tracks: xr.Dataset, n_clusters: int) -> list[str]:
    found = tracks.itinerary.cluster(n_clusters).itinerary.boundaries()
    return list(found.boundary_verdict.values)


def n_regions(tracks: xr.Dataset) -> int:
    return int(tracks.itinerary.cluster().cluster_size.size)


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    nulls = dict(NULLS)
    if path := inputs.real("north_atlantic_daily"):
        atlantic = xdrifter.open_dataset(path)
        nulls["the Atlantic without currents"] = partial(without_currents, atlantic)
    for name, flow in nulls.items():
        runs = [flow(random_state=seed) for seed in seeds]
        found = [verdict for tracks in runs for verdict in verdicts(tracks, 10)]
        yield name, "boundaries of 10 clusters called a barrier", [v == "barrier" for v in found]
        yield name, "the same called `tracks_end`", [v == "tracks_end" for v in found]
        yield name, "runs with one region", [n_regions(tracks) == 1 for tracks in runs]
    for name, flow in BARRIERS.items():
        runs = [flow(random_state=seed) for seed in seeds]
        true = len(runs[0].barriers) + 1
        all_found = [verdicts(tracks, true) == ["barrier"] * (true - 1) for tracks in runs]
        yield name, "runs with every barrier found", all_found
        if "wall" in name:
            yield name, f"runs with {true} regions", [n_regions(tracks) == true for tracks in runs]
    for name, flow in ENDINGS.items():
        runs = [flow(random_state=seed) for seed in seeds]
        yield name, "runs with `tracks_end`", [verdicts(each, 2) == ["tracks_end"] for each in runs]
        judged = (tracks.itinerary.cluster().boundary_verdict.values for tracks in runs)
        yield name, "runs with a barrier", ["barrier" in found for found in judged]
