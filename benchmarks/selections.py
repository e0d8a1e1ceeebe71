"""Selecting and counting 10 million simulated fixes."""

from functools import partial
from typing import Any

import xarray as xr

from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import compare


def run() -> None:
    ds = xr.open_zarr(inputs.six_hourly(6100, seed=2))

    def selected(**criterion: Any) -> None:
        ds.itinerary.select(**criterion).itinerary.counts()

    def unselected(*extra: str) -> None:
        ds.itinerary.counts()
        read_floor(ds, extra)

    for name, value, extra in [
        ("released_in", "north_atlantic", ()),
        ("within", "north_atlantic", ()),
        ("within", (100, -70, -60, 60), ()),
        ("time", slice("1995", "2015"), ()),
        ("months", [12, 1, 2], ()),
        ("drogue", "undrogued", ("drogue_status",)),
        ("where", (ds.rowsize > 400).compute(), ()),
    ]:
        title = f"`{name}={'mask' if name == 'where' else repr(value)}`"
        yardstick = " and reading ".join(["`counts()`", *extra])
        compare(
            title, partial(selected, **{name: value}), yardstick, partial(unselected, *extra), 1.5
        )
