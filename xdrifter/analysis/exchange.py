"""Count how drifters pass between regions, and how long they stay."""

import json
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.known_bins import KnownBins, settings_of
from xdrifter.common import DAY, FloatArray, IntArray
from xdrifter.counts import Settings
from xdrifter.counts.parts import binned
from xdrifter.counts.sampling import sample
from xdrifter.counts.segments import position_variable
from xdrifter.counts.transitions import partners, resolve_lag
from xdrifter.jit import kernel
from xdrifter.result import Result, require_fixes
from xdrifter.result.identity import check_fixes_unchanged, with_selection
from xdrifter.result.variables import Variables, described
from xdrifter.tracks import Block

_PARAMETERS = "xdrifter_exchange"
_ROUTE = ("origin", "destination")
_LONG_GAP = 1.5  # Times the track's median interval between samples.


class _Tally(NamedTuple):
    """What leaves a worker. Trajectory `row[i]` took `route[i]` `times[i]` times.

    The rows of `stays` are each region's samples, watched time, exits and censored stays.
    """

    row: IntArray
    route: IntArray
    times: IntArray
    stays: FloatArray


def exchange(dataset: xr.Dataset, lag: Any) -> xr.Dataset:
    """Return the passages between a result's regions after `lag`, and the residence times."""
    result = Result.of(dataset)
    result.refuse_reselection()
    parameters, n = result.parameters, result.n_clusters
    fixes = require_fixes(with_selection(dataset, parameters), parameters["options"]["geometry"])
    check_fixes_unchanged(result.counts, fixes)
    settings, clock = settings_of(result.counts, fixes), fixes.layout.clock
    length = resolve_lag(lag, settings.sampling)
    regions = np.append(result["bin_cluster"], -1).astype(np.int64)
    tallies = fixes.map_blocks(
        partial(_tally, settings, length, KnownBins.of(result.counts), regions, n)
    )
    *passages, stays = zip(*tallies, strict=True)
    row, route, times = map(np.concatenate, passages)
    if not len(row):
        raise ValueError(
            f"No two samples of a trajectory lie lag={lag!r} apart and in regions. Use a shorter "
            "lag that is a multiple of the time between fixes."
        )

    transitions = np.bincount(route, times, n * n).astype(np.int64).reshape(n, n)
    drifter = pd.factorize(fixes.ids, use_na_sentinel=False)[0][row]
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
    record = {key: parameters[key] for key in ("method", "options", "selection")}
    return xr.Dataset(
        variables | _geography(result),
        {dim: np.arange(n) for dim in (*_ROUTE, "cluster_number")},
        {"lag": clock.spell(length), _PARAMETERS: json.dumps(record)},
    )


def is_exchange(dataset: xr.Dataset) -> bool:
    """Say whether `exchange` made this Dataset."""
    return _PARAMETERS in dataset.attrs


def read_exchange(dataset: xr.Dataset) -> dict[str, Any]:
    """Return how the regions of an exchange were made, if its dimensions still fit each other."""
    if not is_exchange(dataset):
        raise ValueError(
            "This Dataset holds no exchange. Call this on what out.itinerary.exchange(lag) returns."
        )
    if not all(np.array_equal(dataset[dim], dataset["cluster_number"]) for dim in _ROUTE):
        raise ValueError(
            "origin, destination and cluster_number no longer list the same regions. Select the "
            "same ones along all three."
        )
    return dict(json.loads(dataset.attrs[_PARAMETERS]))


def _tally(
    settings: Settings, lag: float, known: KnownBins, regions: IntArray, n: int, block: Block
) -> _Tally:
    samples, keys = binned(settings, sample(block, settings.sampling))
    windows = 0 if settings.windows is None else settings.windows.of(samples.t)
    region, step = regions[known.columns(keys, windows)], settings.sampling.step
    offsets = np.searchsorted(samples.picks, samples.block.offsets)

    later = partners(samples, step, lag)
    paired = (later >= 0) & (region >= 0) & (region[later] >= 0)
    row = np.repeat(np.arange(len(offsets) - 1) + block.first_row, np.diff(offsets))
    codes, found = pd.factorize(((row * n + region) * n + region[later])[paired], size_hint=4096)
    t = samples.t if step is None else samples.slots(step) * step
    return _Tally(
        found // n**2, found % n**2, np.bincount(codes), _stays(offsets, t, region, lag, n)
    )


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
    grid, (x, y) = result.grid, result.positions("bin")
    table = pd.DataFrame({"key": result.counts.keys, "label": result["bin_cluster"]})
    table = table.value_counts(sort=False).sort_values(ascending=False, kind="stable").reset_index()
    table = table.drop_duplicates("key").sort_values("key")

    points = np.column_stack([x, y])
    if grid.sphere:
        lon, lat = np.radians(points.T)
        points = np.cos(lat)[:, None] * np.column_stack([np.cos(lon), np.sin(lon), np.tan(lat)])
    middles, samples = np.full((result.n_clusters, 2), np.nan), result.counts.matrix.sum(axis=0)
    for label, own in pd.Series(x).groupby(result["bin_cluster"]).indices.items():
        if label >= 0:
            mean = np.average(points[own], axis=0, weights=samples[own])
            nearest = own[np.linalg.norm(points[own] - mean, axis=1).argmin()]
            middles[label] = x[nearest], y[nearest]

    variables = {"bin_cluster": described("bin", table["label"].to_numpy(), "region of the bin")}
    centres = grid.centres(table["key"].to_numpy())
    for axis, centre, middle in zip(grid.axes, centres, middles.T, strict=True):
        variables[f"bin_{axis}"] = position_variable("bin", axis, centre, "the bin's centre")
        variables[f"region_{axis}"] = position_variable(
            "cluster_number", axis, middle, "the region's bin nearest its samples' mean"
        )
    return variables
