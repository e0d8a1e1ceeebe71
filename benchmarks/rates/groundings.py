"""Beached samples that are caught, and moving ones that are lost."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from xdrifter.datasets import random_flights

KM_PER_DEGREE = 111.2
N, DAYS = 40, 200
AXES = "lon", "lat"


def flights(km_a_day: float, seed: int) -> xr.Dataset:
    """Simulate random flights with this speed along each axis."""
    tracks = random_flights(N, days=DAYS, random_state=seed)
    scale = km_a_day / (0.3 * KM_PER_DEGREE)
    return tracks.assign(
        {name: tracks[name].copy(data=tracks[name].values * scale) for name in AXES}
    )


def beached(tracks: xr.Dataset, day: int, metres: float, seed: int) -> xr.Dataset:
    """Stop every track on a day, and scatter its later fixes by so much along each axis."""
    rng, tracks = np.random.default_rng(seed), tracks.copy(deep=True)
    for name in AXES:
        path = tracks[name].values.reshape(N, DAYS)
        path[:, day:] = rng.normal(path[:, [day]], metres / 1000 / KM_PER_DEGREE, (N, DAYS - day))
    return tracks


def dropped(tracks: xr.Dataset, among: int, rule: bool | float) -> list[bool]:
    counts = tracks.itinerary.counts(bins=1, step="1D", segment=None, drop_aground=rule)
    return (np.arange(among) < int(counts.dropped_aground)).tolist()


def caught(day: int, metres: float, seed: int, rule: bool | float = True) -> list[bool]:
    tracks = beached(flights(15, seed), day, metres, seed)
    ashore = tracks.itinerary.select(time=slice(tracks.time.values[day], None))
    return dropped(ashore, N * (DAYS - day), rule)


def lost(km_a_day: float, seed: int, rule: bool | float = True) -> list[bool]:
    return dropped(flights(km_a_day, seed), N * DAYS, rule)


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    for rule, by in ((True, ""), (0.5, " by `drop_aground=0.5`")):
        for day, metres in ((170, 0), (170, 300), (170, 500), (10, 500), (0, 500)):
            cases = [case for seed in seeds for case in caught(day, metres, seed, rule)]
            flow = f"beached for {DAYS - day} of {DAYS} days, scatter of {metres} m"
            yield flow, f"beached samples caught{by}", cases
        for speed in (0.05, 0.2, 1):
            cases = [case for seed in seeds for case in lost(speed, seed, rule)]
            yield f"eddies of {speed} km a day", f"samples lost{by}", cases
