"""Stability and sensitivity, at the paper's size."""

from functools import partial

import xdrifter
from benchmarks import inputs
from benchmarks.measure import compare
from benchmarks.yardstick import plain_script


def run() -> None:
    path = inputs.six_hourly(5000)
    ds = xdrifter.open_dataset(path).load()
    halves, plain = ds.itinerary.cluster(20).itinerary.stability, partial(plain_script, path, 20)
    compare("`stability(100)`, 5,000 simulated drifters", halves, "plain script", plain, 12, 1)
    single = "`cluster(12)`", lambda: ds.itinerary.cluster(12)
    compare(
        "`sensitivity`, 3 bin sizes, 2 to 20 clusters",
        lambda: ds.itinerary.sensitivity(bins=[1, 2, 4], n_clusters=range(2, 21)),
        *single,
        3,
    )
