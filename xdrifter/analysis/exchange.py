"""Count how drifters pass between regions, and how long they stay."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, FloatArray, IntArray
from xdrifter.counts import Binning, Bins, Sampler, Transitions
from xdrifter.counts.variables import Variables, described, position_variable
from xdrifter.jit import kernel
from xdrifter.options import Duration
from xdrifter.result import Recipe, Result
from xdrifter.result.archive import own_fixes
from xdrifter.tracks import Block

_PARAMETERS = "xdrifter_exchange"
_ROUTE = ("origin", "destination")
_LONG_GAP = 1.5  # Times the track's median interval between samples.


def exchange(dataset: xr.Dataset, lag: Duration) -> xr.Dataset:
    """Return the passages between a result's regions after `lag`, and the residence times."""
    result = Result.of(dataset)
    result.refuse_reselection()
    recipe, n, fixes = result.recipe, result.n_clusters, own_fixes(result)
    sampler, clock = Sampler.of(fixes, recipe.counting, recipe.source.origin), fixes.layout.clock
    length = sampler.lag(lag)
    regions = np.append(result["bin_cluster"], -1).astype(np.int64)
    tally = partial(_tally, sampler, length, result.bins, regions, n)
    passages, stays = zip(*fixes.map_blocks(tally), strict=True)
    pairs = Transitions.joined(passages)
    if not len(pairs.row):
        raise ValueError(
            f"No two samples of a trajectory lie lag={lag!r} apart and in regions. Use a shorter "
            "lag that is a multiple of the time between fixes."
        )

    transitions, route = pairs.matrix(n).toarray(), pairs.origin * np.int64(n) + pairs.destination
    drifter = pd.factorize(fixes.ids, use_na_sentinel=False)[0][pairs.row]
    drifters = np.bincount(np.unique(drifter * n * n + route) % (n * n), minlength=n * n)
    samples, watched, exits, censored = np.sum(stays, axis=0)
    paired = transitions.sum(axis=1)
    # xarray would turn "days" into timedeltas when it reads a saved copy.
    watched, unit = (watched / DAY, {"units": "day"}) if clock.has_unit else (watched, {})

    def by_region(values: FloatArray, meaning: str) -> xr.Variable:
        return described("cluster_number", values.astype(np.int64), meaning)

    variables = {
        "transitions": described(_ROUTE, transitions, "pairs of samples that lie one lag apart"),
        "probability": described(
            _ROUTE, _ratio(transitions, paired[:, None]), "share of the origin's pairs", units="1"
        ),
        "drifters": described(_ROUTE, drifters.reshape(n, n), "distinct drifters behind the pairs"),
        "unpaired": by_region(samples - paired, "samples with none in a region one lag later"),
        "residence_time": described(
            "cluster_number", _ratio(watched, exits), "time watched for each exit", **unit
        ),
        "time_watched": described("cluster_number", watched, "time spent in the region", **unit),
        "exits": by_region(exits, "stays that ended in another region"),
        "censored": by_region(censored, "stays whose end was not seen"),
    }
    return xr.Dataset(
        variables | _geography(result),
        {dim: np.arange(n) for dim in (*_ROUTE, "cluster_number")},
        {"lag": clock.spell(length), _PARAMETERS: recipe.to_json(source=False)},
    )


def is_exchange(dataset: xr.Dataset) -> bool:
    """Say whether `exchange` made this Dataset."""
    return _PARAMETERS in dataset.attrs


def read_exchange(dataset: xr.Dataset) -> Bins:
    """Return the bins of an exchange's regions, if its dimensions still fit each other."""
    if not is_exchange(dataset):
        raise ValueError(
            "This Dataset holds no exchange. Call this on what out.itinerary.exchange(lag) returns."
        )
    if not all(np.array_equal(dataset[dim], dataset["cluster_number"]) for dim in _ROUTE):
        raise ValueError(
            "origin, destination and cluster_number no longer list the same regions. Select the "
            "same ones along all three."
        )
    return Bins.read(Binning.of(Recipe.counting_in(dataset.attrs[_PARAMETERS])), dataset.variables)


def _tally(
    sampler: Sampler, lag: float, known: Bins, regions: IntArray, n: int, block: Block
) -> tuple[Transitions, FloatArray]:
    """Return a block's passages, and each region's samples, time, exits and censored stays."""
    samples, bins = sampler.binned(block)
    region, step = regions[known.find(bins)], sampler.sampling.step
    t = samples.t if step is None else samples.slots(step) * step
    stays = _stays(samples.track_offsets, t, region, lag, n)
    return Transitions.of(samples, region, step, lag), stays


@kernel
def _stays(offsets: IntArray, t: FloatArray, region: IntArray, lag: float, n: int) -> FloatArray:
    stays = np.zeros((4, n))
    samples, watched, exits, censored = stays[0], stays[1], stays[2], stays[3]
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        usual = np.median(np.diff(t[start:stop])) if stop - start > 1 else 0.0
        longest = _LONG_GAP * min(usual, lag)
        for i in range(start, stop):
            here = region[i]
            if here < 0:
                continue
            samples[here] += 1
            if i + 1 == stop or region[i + 1] < 0 or t[i + 1] - t[i] > longest:
                censored[here] += 1
            else:
                watched[here] += t[i + 1] - t[i]
                exits[here] += region[i + 1] != here
    return stays


def _ratio(above: FloatArray, below: FloatArray) -> FloatArray:
    return above / np.where(below > 0, below, np.nan)


def _geography(result: Result) -> Variables:
    """Describe the regions: the label that each bin has most often, and a bin amid each."""
    bins, (x, y) = result.bins, result.bins.centres
    table = pd.DataFrame({"layer": bins.layers, "key": bins.keys, "label": result["bin_cluster"]})
    table = table.value_counts(sort=False).sort_values(ascending=False, kind="stable").reset_index()
    table = table.drop_duplicates(["layer", "key"]).sort_values(["layer", "key"])
    timeless = replace(bins.binning, window_length=None)

    points = bins.points.T
    middles, samples = np.full((result.n_clusters, 2), np.nan), result.counts.matrix.sum(axis=0)
    for label, own in pd.Series(x).groupby(result["bin_cluster"]).indices.items():
        if label >= 0:
            mean = np.average(points[own], axis=0, weights=samples[own])
            nearest = own[np.linalg.norm(points[own] - mean, axis=1).argmin()]
            middles[label] = x[nearest], y[nearest]

    variables = {"bin_cluster": described("bin", table["label"].to_numpy(), "region of the bin")}
    variables |= Bins(timeless, table["key"].to_numpy(), table["layer"].to_numpy()).variables()
    for axis, middle in zip(bins.grid.axes, middles.T, strict=True):
        variables[f"region_{axis}"] = position_variable(
            "cluster_number", axis, middle, "the region's bin nearest its samples' mean"
        )
    return variables
