"""Passage times of a transport model, and its intervals."""

from collections.abc import Iterator

import xarray as xr

from benchmarks.rates.exchange import ANALYTIC_DAYS, HALVES, dying, holds
from xdrifter.datasets import random_flights


def rows(seeds: range) -> Iterator[tuple[str, str, list[bool]]]:
    """Yield a flow, what is counted, and whether each case counts."""
    for bins in ("auto", 1):
        near = []
        for seed in seeds:
            model = random_flights(random_state=seed).itinerary.transport("10D", bins=bins)
            found = model.itinerary.travel_time(*HALVES.values(), "60Y", resamples=0)
            near.append(bool(abs(found.median_time / ANALYTIC_DAYS - 1) < 0.3))
        yield f"1,000 drifters, `bins={bins!r}`", "passages within 30% of 438 days", near

    truth = _answers(random_flights(20_000, gyres=16, random_state=seeds.stop), 0)
    for flow, n, lifetime in (
        ("gyres, 200 drifters", 200, 1e9),
        ("1,000 that live 90 days", 1000, 90),
    ):
        sets = (dying(random_flights(n, gyres=16, random_state=s), lifetime, s) for s in seeds)
        answers = [_answers(tracks, 30) for tracks in sets]
        for name in ("arrived", "median_time", "probability"):
            cases = [bool(holds(each, name, truth[name])) for each in answers]
            yield flow, f"intervals of `{name}` that hold", cases


def _answers(tracks: xr.Dataset, resamples: int) -> xr.Dataset:
    model = tracks.itinerary.transport("20D", bins=2, step="1D").itinerary
    passage = model.travel_time((4, 10, -4, 4), (26, 32, -4, 4), "5Y", resamples=resamples)
    linked = model.connectivity(HALVES, "1Y", resamples=resamples)
    parts = [passage.isel(time=-1), linked.isel(origin=0, destination=1)]
    return xr.merge(parts, compat="override")
