"""Moving vortices: distances and time bins on the simulated Bickley jet."""

from functools import partial

import numba
import numpy as np
import xarray as xr

from benchmarks.measure import compare, in_a_process, report, seconds
from xdrifter.counts import Sampler
from xdrifter.datasets import bickley_jet
from xdrifter.methods.separation import Measure, close_pairs, common_tracks
from xdrifter.options import Closeness, Counting
from xdrifter.tracks import read_fixes

RADIUS = 3.0

WHOLE_CALL = f"""
import xdrifter
jet = xdrifter.datasets.bickley_jet(400, 120)
job = lambda: jet.itinerary.cluster_by_distance({RADIUS}, period=(jet.period, None))
"""


@numba.njit(parallel=True, fastmath=True)
def all_pairs(x: np.ndarray, y: np.ndarray, weights: np.ndarray, period: float) -> int:
    """Measure each pair once, with SIMD, and only count the close ones: storing would cost more."""
    n, found = len(x), 0
    for turn in numba.prange(n):
        # Long and short rows alternate, so that the threads have equal work.
        half = np.int64(turn) // 2
        i = n - 1 - half if turn % 2 else half
        for j in range(i + 1, n):
            mean = 0.0
            for k in range(len(weights)):
                dx, dy = abs(x[i, k] - x[j, k]), y[i, k] - y[j, k]
                dx = min(dx, period - dx)
                mean += weights[k] * np.sqrt(dx * dx + dy * dy)
            found += mean <= RADIUS
    return found


def plain_edges(jet: xr.Dataset) -> int:
    weights = np.convolve(np.diff(jet.time), [0.5, 0.5]) / np.ptp(jet.time.values)
    x, y = (np.ascontiguousarray(jet[name], float) for name in "xy")
    return all_pairs(x, y, weights, jet.period)


def pruned_edges(jet: xr.Dataset) -> int:
    fixes = read_fixes(jet)
    measure = Measure.of(Closeness(RADIUS, period=(jet.period, None)), sphere=False)
    sampling, rows = Sampler.of(fixes, Counting()).sampling, np.arange(len(fixes.ids))
    return close_pairs(common_tracks(fixes, sampling, rows, None, measure), measure)[0].nnz // 2


def by_time_bins(jet: xr.Dataset) -> xr.Dataset:
    return jet.itinerary.cluster(9, time_bins=0.5, bins=1, method="kway")


def run() -> None:
    jet = bickley_jet(400, 120)
    ours: list[int] = []
    theirs: list[int] = []
    compare(
        "graph at radius 3, 48,000 particles",
        lambda: ours.append(pruned_edges(jet)),
        "parallel numba, all pairs",
        lambda: theirs.append(plain_edges(jet)),
        0.25,
        repeats=1,
    )
    if ours != theirs:
        raise RuntimeError(f"The graph has {ours[0]:,} edges, but all pairs give {theirs[0]:,}.")

    peak = in_a_process(WHOLE_CALL).gigabytes
    report("`cluster_by_distance(3)`, peak memory", peak, "the limit", 3, 1, "GB")

    compare(
        "`time_bins=0.5`, K-way, K=9",
        partial(by_time_bins, jet),
        "`cluster_by_distance(3)`",
        partial(jet.itinerary.cluster_by_distance, RADIUS, period=(jet.period, None)),
        0.1,
        repeats=1,
    )
    for nx, ny, factor in [(800, 240, 4), (1250, 384, 10)]:
        calls = partial(by_time_bins, bickley_jet(nx, ny)), partial(by_time_bins, jet)
        large, small = seconds(*calls, repeats=3)
        name = f"`time_bins=0.5`, {nx * ny:,} particles"
        report(name, large, f"{factor} times the cost of 48,000", factor * small, 1.5)
