"""Where the water of a place goes, and where it came from."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, IntArray, warn
from xdrifter.counts.variables import described
from xdrifter.memory import require_memory
from xdrifter.options import Duration
from xdrifter.transport.chain import ENOUGH_DRIFTERS
from xdrifter.transport.model import Model
from xdrifter.transport.places import NEGLIGIBLE, Place
from xdrifter.transport.steps import Steps, in_lags


def forward(
    model: Model, source: object, duration: Duration, month: object, every: Duration | None
) -> xr.Dataset:
    """Return the share of the source's water in each bin, as time goes on."""
    chain, steps = model.chain, Steps.of(model, "duration", duration, month)
    place = Place.of("source", source, model)
    _warn_if_thin(model, "source", place)
    kept = _kept(model, steps, every)
    shares = _collected(steps.walk(chain.forward, place.shares), kept, len(model.bins))
    variables = {
        "share": described(("time", "bin"), shares, "share of the source's water", units="1"),
        "lost": described("time", _rest(shares), "share that has left the known bins", units="1"),
        "source": described("bin", place.cover, "share of the bin in the source", units="1"),
    }
    time = model.elapsed("time", steps.times[kept], "time since the release")
    return model.answer("forward", variables, {"time": time}, month)


def backward(
    model: Model,
    target: object,
    duration: Duration,
    prior: object,
    month: object,
    every: Duration | None,
) -> xr.Dataset:
    """Return, by Bayes' rule, where the water that is now in the target was."""
    chain, steps = model.chain, Steps.of(model, "duration", duration, month, backward=True)
    place = Place.of("target", target, model)
    _warn_if_thin(model, "target", place)
    before = Place.of("prior", prior, model).shares
    kept = _kept(model, steps, every)
    shares = _collected(steps.walk(chain.backward, place.cover), kept, len(model.bins))
    shares *= before
    likelihood = shares.sum(axis=1)
    is_possible = likelihood > NEGLIGIBLE * place.cover.mean()
    shares /= np.where(is_possible, likelihood, np.inf)[:, None]
    variables = {
        "share": described(("time", "bin"), shares, "chance that the water was here", units="1"),
        "lost": described("time", _rest(shares), "1 if no known bin can be the origin", units="1"),
        "likelihood": described(
            "time", likelihood, "share of the prior's water that is then in the target", units="1"
        ),
        "prior": described("bin", before, "chance of each origin beforehand", units="1"),
        "target": described("bin", place.cover, "share of the bin in the target", units="1"),
    }
    time = model.elapsed("time", steps.times[kept], "time before the water is in the target")
    return model.answer("backward", variables, {"time": time}, month)


def _warn_if_thin(model: Model, name: str, place: Place) -> None:
    """A plume has no interval, so nothing else would show that it is one or two tracks."""
    drifters = model["bin_drifters"]
    if drifters[place.cover > 0].max() >= ENOUGH_DRIFTERS:
        return
    if (most := drifters[model.chain.borrowing.T @ place.shares > 0].sum()) < ENOUGH_DRIFTERS:
        warn(
            f"The answer rests on few drifters: at most {most} start in or beside {name}. Use a "
            "larger place or larger bins."
        )


def _kept(model: Model, steps: Steps, every: Duration | None) -> IntArray:
    stride, last = 1.0 if every is None else in_lags(model, "every", every), len(steps.seasons)
    return np.unique(np.append(np.rint(np.arange(0, last, stride)), last)).astype(int)


def _collected(states: Iterator[FloatArray], kept: IntArray, n_bins: int) -> FloatArray:
    if (size := 8 * len(kept) * n_bins) > 1e8:
        what = f"{len(kept):,} maps of {n_bins:,} bins"
        require_memory(size, what, "Keep fewer, as with every='1Y'.")
    found, n = np.empty((len(kept), n_bins)), 0
    for number, state in enumerate(states):
        if number == kept[n]:
            found[n], n = state, n + 1
    return found


def _rest(shares: FloatArray) -> FloatArray:
    return (1 - shares.sum(axis=1)).round(13).clip(0) + 0.0
