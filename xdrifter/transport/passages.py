"""How much water gets from one place to another, how soon, and by which way."""

from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from xdrifter.analysis.intervals import share_interval
from xdrifter.common import DAY, FloatArray
from xdrifter.counts.variables import Variables, described
from xdrifter.memory import require_memory
from xdrifter.options import Duration
from xdrifter.transport.catching import with_target
from xdrifter.transport.chain import Chain
from xdrifter.transport.model import Model
from xdrifter.transport.places import NEGLIGIBLE, Place
from xdrifter.transport.resampling import checked_resamples, drifters_from, resampled
from xdrifter.transport.steps import Steps

_ROUTE = ("origin", "destination")


def travel_time(
    model: Model,
    source: object,
    target: object,
    within: Duration,
    month: object,
    resamples: int,
    random_state: int,
) -> xr.Dataset:
    """Return when the source's water first reaches the target."""
    n, seed = checked_resamples(resamples, random_state)
    chain, steps = model.chain, Steps.of(model, "within", within, month)
    start = Place.of("source", source, model)
    goal = Place.of("target", target, model)
    overlap = start.inside(goal, model.bins)
    released = np.append(start.shares * (1 - overlap), start.shares @ overlap)
    chain, routes = with_target(chain, model.routes, goal.touched)

    shape = len(steps.times), len(released)
    if (size := 4 * shape[0] * shape[1]) > 1e8:
        require_memory(size, f"{shape[0]:,} steps on {shape[1]:,} bins", "Shorten within.")
    history, (arrived, known) = np.empty(shape, np.float32), np.empty((2, shape[0]))
    for number, state in enumerate(steps.walk(chain.forward, released)):
        history[number], arrived[number], known[number] = state, min(state[-1], 1), state.sum()
    day, unit = (DAY, {"units": "day"}) if model.record.clock.has_unit else (1.0, {})
    times, arrives = steps.times / day, arrived[-1] > NEGLIGIBLE * goal.touched.max()
    median = _median(times, arrived) if arrives else np.nan
    route = _route(chain, steps, history) * steps.lag / day / (arrived[-1] if arrives else np.inf)
    variables = {
        "arrived": described("time", arrived, "share that has reached the target", units="1"),
        "lost": described(
            "time", (1 - known).round(13).clip(0), "share that left the known bins first", units="1"
        ),
        "median_time": described((), median, "median time of the water that arrives", **unit),
        "route": described("bin", route, "mean time here of the water that arrives", **unit),
        "source": described("bin", start.cover, "share of the bin in the source", units="1"),
        "target": described("bin", goal.cover, "share of the bin in the target", units="1"),
    }
    if n:
        curves = resampled(chain, routes, partial(_arrived, steps, released), n, seed)
        drifters = drifters_from(model, start)
        low, high = _shares(arrived, curves, np.array(drifters))
        rising = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
        variables |= _interval("arrived", "time", np.array(rising))
        medians = np.array([_median(times, curve) for curve in curves])
        variables |= _interval("median_time", (), _times(median, medians, drifters), **unit)
        variables["drifters"] = described((), drifters, "drifters that start in the source")
    time = model.elapsed("time", steps.times, "time since the release")
    return model.answer("travel_time", variables, {"time": time}, month)


def _arrived(steps: Steps, released: FloatArray, chain: Chain) -> FloatArray:
    return np.array([state[-1] for state in steps.walk(chain.forward, released)])


def _route(chain: Chain, steps: Steps, history: FloatArray) -> FloatArray:
    """Sum, over the steps, the water in each bin that will arrive in time."""
    route, chance = np.zeros((2, history.shape[1]))
    chance[-1] = 1
    for number in reversed(range(len(steps.seasons))):
        chance = steps.part(number, chance, chain.backward(chance, steps.seasons[number]))
        route += history[number] * chance
    return route[:-1]


def _median(times: FloatArray, arrived: FloatArray) -> float:
    if not arrived[-1]:
        return np.nan
    after = int(np.searchsorted(arrived, arrived[-1] / 2))
    around = slice(max(after - 1, 0), after + 1)
    return float(np.interp(arrived[-1] / 2, arrived[around], times[around]))


def connectivity(
    model: Model,
    regions: object,
    duration: Duration,
    month: object,
    resamples: int,
    random_state: int,
) -> xr.Dataset:
    """Return the share of each region's water that is in each region after a time."""
    n, seed = checked_resamples(resamples, random_state)
    if not isinstance(regions, Mapping) or not regions:
        raise ValueError(
            "regions must map names to places, as in {'gulf': (-98, -81, 18, 31)}, "
            f"not {str(regions)[:80]!r}."
        )
    chain, steps = model.chain, Steps.of(model, "duration", duration, month)
    names = [str(name) for name in regions]
    if len(set(names)) < len(names):
        raise ValueError("Two regions have names that are spelled alike. Give each its own.")
    places = [
        Place.of(f"Region {name!r}", given, model)
        for name, given in zip(names, regions.values(), strict=True)
    ]
    shares = np.array([place.shares for place in places])
    covers = np.column_stack([*(place.cover for place in places), np.ones(len(model.bins))])

    def ask(chain: Chain) -> FloatArray:
        return (_last(steps.walk(chain.forward, shares)) @ covers).clip(0, 1)

    found = ask(chain)
    variables = {
        "probability": described(
            _ROUTE, found[:, :-1], "share of the origin's water in the destination", units="1"
        ),
        "lost": described("origin", 1 - found[:, -1], "share that left the known bins", units="1"),
    }
    if n:
        drifters = np.array([drifters_from(model, place) for place in places])
        ends = _shares(found, resampled(chain, model.routes, ask, n, seed), drifters[:, None])
        variables |= _interval("probability", _ROUTE, ends[..., :-1])
        variables["drifters"] = described("origin", drifters, "drifters that start in the origin")
    coords = {dim: xr.Variable(dim, np.array(names, object)) for dim in _ROUTE}
    answer = model.answer("connectivity", variables, coords, month)
    return answer.assign_attrs(duration=model.record.clock.spell(steps.times[-1]))


def _last(states: Iterator[FloatArray]) -> FloatArray:
    return deque(states, maxlen=1)[0]


def _shares(share: FloatArray, replicates: FloatArray, drifters: FloatArray) -> FloatArray:
    # The variance is itself an estimate, from a few replicates.
    widening = (stdtrit(len(replicates) - 1, 0.975) / stdtrit(10**6, 0.975)) ** 2
    return share_interval(share, widening * replicates.var(axis=0, ddof=1), drifters)


def _times(time: float, replicates: FloatArray, drifters: int) -> FloatArray:
    if not time > 0 or not np.all(replicates > 0):
        return np.array([min(time, replicates.min()), max(time, replicates.max())])
    freedom = max(1, min(len(replicates), drifters) - 1)
    return time * np.exp(
        np.array([-1, 1]) * stdtrit(freedom, 0.975) * np.log(replicates).std(ddof=1)
    )


def _interval(name: str, dims: str | tuple[str, ...], ends: FloatArray, **unit: str) -> Variables:
    return {
        f"{name}_{suffix}": described(
            dims, end, f"{which} end of the 95% interval by drifter", **unit
        )
        for suffix, which, end in zip(("low", "high"), ("lower", "upper"), ends, strict=True)
    }
