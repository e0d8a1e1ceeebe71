"""Transport: the model and each question, at a lag of 30 days."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

import xdrifter
from benchmarks import inputs
from benchmarks.measure import compare, in_a_process, report, seconds
from xdrifter.options import RESAMPLES
from xdrifter.transport.model import Model

SOURCE, TARGET, STEPS = (-80, -72, 26, 34), (-30, -20, 34, 46), 120

_FINE = """
import xdrifter
def job():
    model = xdrifter.open_dataset({path!r}).itinerary.transport("30D", bins=0.25)
    model.itinerary.forward("everywhere", "10Y")
"""


def _loop(matrix: csr_array, start: np.ndarray) -> np.ndarray:
    states = [start]
    for _ in range(STEPS):
        states.append(matrix @ states[-1])
    return np.array(states)


def _passage(matrix: csr_array, start: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The arrival curve and the route, without intervals."""
    passing = csr_array(matrix * ~target[:, None])
    afloat, chance = _loop(csr_array(passing.T), start), [target.astype(float)]
    for _ in range(STEPS):
        chance.append(target + passing @ chance[-1])
    return np.einsum("ij,ij->j", afloat, np.array(chance[::-1]))


def _deeptime(path: Path) -> np.ndarray:
    """Takes daily fixes without gaps. SciPy moves the water, since `propagate` takes minutes."""
    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MaximumLikelihoodMSM

    ds = xr.open_dataset(path, decode_times=False)
    cells = (ds.lat.values + 90) // 2 * 180 + ds.lon.values % 360 // 2
    states = np.split(np.unique(cells, return_inverse=True)[1], np.cumsum(ds.rowsize.values)[:-1])
    counts = TransitionCountEstimator(30, "sliding", sparse=True).fit_fetch(states)
    model = MaximumLikelihoodMSM(reversible=False, sparse=True).fit_fetch(counts.submodel_largest())
    return _loop(csr_array(model.transition_matrix.T), np.full(model.n_states, 1 / model.n_states))


def _whole(path: Path) -> object:
    model = xdrifter.open_dataset(path).itinerary.transport("30D", bins=2)
    return model.itinerary.forward("everywhere", f"{30 * STEPS}D")


def _measure(title: str, path: Path) -> None:
    tracks, long = xdrifter.open_dataset(path).itinerary, f"{30 * STEPS}D"
    build = partial(tracks.transport, "30D", bins=2)
    compare(f"`transport`, {title}", build, "`counts`", partial(tracks.counts, bins=2), 1.5)
    compare(f"`transport()`, {title}", tracks.transport, "`counts()`", tracks.counts, 1.5)
    model = build()
    asked, matrix = model.itinerary, Model.of(model).chain.matrix(0)
    start, end = (asked.forward(box, "30D").share[0].values for box in (SOURCE, TARGET))
    ahead, both = csr_array(matrix.T), np.column_stack([start, end])
    passage = partial(asked.travel_time, SOURCE, TARGET, long)
    linked = partial(asked.connectivity, {"a": SOURCE, "b": TARGET}, long)
    plain_passage = partial(_passage, matrix, start, end > 0)
    calls: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "forward": (partial(asked.forward, SOURCE, long), partial(_loop, ahead, start)),
        "backward": (partial(asked.backward, TARGET, long), partial(_loop, matrix, end)),
        "travel_time(resamples=0)": (partial(passage, resamples=0), plain_passage),
        "travel_time": (passage, plain_passage),
        "connectivity(resamples=0)": (partial(linked, resamples=0), partial(_loop, ahead, both)),
        "connectivity": (linked, partial(_loop, ahead, both)),
    }
    for name, (ours, plain) in calls.items():
        n = 1 if "(" in name or name.endswith("ward") else 1 + RESAMPLES
        our_time, one_loop = seconds(ours, plain, repeats=3)
        report(f"`{name}`, {title}", our_time, f"SciPy loop × {n}", n * one_loop, 1)
    compare(f"`skill`, {title}", asked.skill, "`transport`", build, repeats=1)


def run() -> None:
    if real := inputs.real("global_daily"):
        _measure("real globe", real)
        if find_spec("deeptime"):
            whole = partial(_whole, real)
            compare("path to plume, real globe", whole, "deeptime", partial(_deeptime, real), 0.1)
    _measure("simulated archive", inputs.six_hourly())
    fine = in_a_process(_FINE.format(path=str(inputs.six_hourly())))
    report("model and plume at 0.25°, simulated archive", fine.gigabytes, "the limit", 2, 1, "GB")
