"""Predicting and exchange, against counting the same simulated drifters."""

import xarray as xr

from benchmarks import inputs
from benchmarks.measure import compare


def run() -> None:
    for n_drifters in (28_000, 1_000):
        _against_counts(n_drifters)


def _against_counts(n_drifters: int) -> None:
    ds = xr.open_zarr(inputs.six_hourly(n_drifters))
    out, counts = ds.itinerary.cluster(20).itinerary, ds.itinerary.counts
    size = f"{n_drifters:,} drifters"
    compare(f"`predict`, {size}", lambda: out.predict(ds), "`counts()`", counts, 1.25)
    compare(f'`exchange("30D")`, {size}', lambda: out.exchange("30D"), "`counts()`", counts)
