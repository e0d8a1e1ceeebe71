"""Residence times and probabilities of exchange."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from xdrifter.datasets import random_flights

HALVES = {"west": (0, 20, -10, 10), "east": (20, 40, -10, 10)}
ANALYTIC_DAYS = 438  # Until half of the water has first left a half of the box, by diffusion.
LAG = 30


def dying(tracks: xr.Dataset, mean_days: float, seed: int) -> xr.Dataset:
    """End each track at a random age."""
    days = int(tracks.rowsize[0])
    lives = np.random.default_rng(seed).exponential(mean_days, (tracks.sizes["traj"], 1))
    alive = np.arange(days) <= lives
    return tracks.isel(obs=alive.ravel()).assign(rowsize=tracks.rowsize.copy(data=alive.sum(1)))


def leaving(out: xr.Dataset, tracks: xr.Dataset) -> np.ndarray:
    """Return the share that is in another region after the lag, on a result's map of 1° bins."""
    drawn, n = np.full((41, 21), -1), out.cluster_size.size
    drawn[out.bin_lon.values.astype(int), (out.bin_lat.values + 10).astype(int)] = out.bin_cluster
    region = drawn[tracks.lon.values.astype(int), (tracks.lat.values + 10).astype(int)]
    region = region.reshape(tracks.sizes["traj"], -1)
    start, end = region[:, :-LAG], region[:, LAG:]
    known = (start >= 0) & (end >= 0)
    return np.bincount(start[known], (start != end)[known], n) / np.bincount(start[known], None, n)


def holds(found: xr.Dataset, name: str, truth: xr.DataArray | float) -> np.ndarray:
    return ((found[f"{name}_low"] <= truth) & (truth <= found[f"{name}_high"])).values


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    truth = _halves(random_flights(8000, days=800, random_state=seeds.stop))
    cases: dict[tuple[str, str], list[bool]] = {}
    fresh = random_flights(2000, random_state=seeds.stop)
    for seed in seeds:
        for flow, counted, outcomes in (*_in_halves(seed, truth), *_in_clusters(seed, fresh)):
            cases.setdefault((flow, counted), []).extend(outcomes)
    for (flow, counted), all_outcomes in cases.items():
        yield flow, counted, all_outcomes


def _halves(tracks: xr.Dataset) -> xr.Dataset:
    found: xr.Dataset = tracks.itinerary.exchange(f"{LAG}D", HALVES, step="1D")
    return found


def _in_halves(seed: int, truth: xr.Dataset) -> Iterator[tuple[str, str, np.ndarray]]:
    tracks = random_flights(3000, days=800, random_state=seed)
    for flow, each in {
        "3,000 drifters": tracks,
        "3,000 that live 120 days on average": dying(tracks, 120, seed),
        "200 drifters": random_flights(200, days=800, random_state=seed),
    }.items():
        found = _halves(each)
        is_bound = found.residence_time_is_lower_bound.values
        is_near = abs(found.residence_time.values / ANALYTIC_DAYS - 1) < 0.25
        yield flow, "residence times that are a lower bound", is_bound
        yield flow, "the others within 25% of 438 days", is_near[~is_bound]
        median, staying = truth.residence_time.values.mean(), np.diag(truth.probability).mean()
        yield flow, "residence intervals that hold", holds(found, "residence_time", median)
        yield flow, "probability intervals that hold", np.diag(holds(found, "probability", staying))


def _in_clusters(seed: int, fresh: xr.Dataset) -> Iterator[tuple[str, str, np.ndarray]]:
    flow, tracks = "12 clusters of 200 drifters", random_flights(200, random_state=seed)
    out = tracks.itinerary.cluster(12, bins=1)
    found, wanted = out.itinerary.exchange(f"{LAG}D"), leaving(out, fresh)
    held_out, staying = 1 - np.diag(found.probability), xr.DataArray(1 - wanted, dims="origin")
    yield flow, "regions that look more closed than to fresh drifters", held_out < wanted
    yield flow, "the same if no drifter were held out", leaving(out, tracks) < wanted
    yield flow, "probability intervals that hold", np.diag(holds(found, "probability", staying))
