"""Changes between two results."""

from collections.abc import Iterator
from typing import Any

import dask
import xarray as xr

from xdrifter.datasets import random_flights

WALL, MOVED = 15, 19


def compared(seed: int, first: dict[str, Any], second: dict[str, Any]) -> xr.Dataset:
    """Compare two regions of 500 drifters with those of 500 others."""
    results = []
    for side, options in enumerate((first, second)):
        tracks = random_flights(500, random_state=2 * seed + side, **options)
        tracks["id"] = tracks.id + 500 * side
        results.append(tracks.itinerary.cluster(2, bins=2, step="1D", segment=None))
    with dask.config.set(scheduler="synchronous"):
        return results[0].itinerary.compare(results[1], permutations=19, random_state=seed)


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    wall = {"walls": [WALL]}
    pairs: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "a wall that moved by 4°": (wall, {"walls": [MOVED]}),
        "the same wall": (wall, wall),
        "the same wall, one side released in patches": (wall, wall | {"releases": "patches"}),
        "no wall": ({}, {}),
        "no wall, one side released in the west": ({}, {"releases": "west"}),
    }
    for name, (first, second) in pairs.items():
        runs = [compared(seed, first, second) for seed in seeds]
        yield name, "runs with p ≤ 0.05", [bool(run.p_value <= 0.05) for run in runs]
        marked = [run.bin_lon.values[run.bin_change_supported.values] for run in runs]
        yield name, "runs with a supported bin", [len(lon) > 0 for lon in marked]
        if "moved" in name:
            between = [bool(WALL <= lon <= MOVED) for each in marked for lon in each]
            yield name, "supported bins that reach between the walls", between
