"""Stability and sensitivity, at the paper's size."""

from benchmarks.measure import compare
from xdrifter.datasets import simulated_ocean


def run() -> None:
    ds = simulated_ocean()
    out = ds.itinerary.cluster(12)
    single = "`cluster(12)`", lambda: ds.itinerary.cluster(12)
    compare("`stability(100)`", lambda: out.itinerary.stability(100), *single, 40, repeats=3)
    compare(
        "`sensitivity`, 3 bin sizes, 2 to 20 clusters",
        lambda: ds.itinerary.sensitivity(bins=[1, 2, 4], n_clusters=range(2, 21)),
        *single,
        3,
    )
