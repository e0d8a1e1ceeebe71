"""Count how drifters pass between regions, and how long they stay."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array

from xdrifter.analysis.intervals import share_interval
from xdrifter.analysis.named_regions import NamedRegions
from xdrifter.analysis.residence import NO_GAP, SHORT_GAP, Stays, residence_variables
from xdrifter.common import DAY, Array, BoolArray, FloatArray, IntArray
from xdrifter.counts import Binning, Bins, Sampler, Transitions
from xdrifter.counts.grids import OUTSIDE
from xdrifter.counts.sampling import Samples, sample
from xdrifter.counts.variables import Variables, described, position_variable
from xdrifter.evidence.leaks import FOLDS, drifter_numbers, drifters_of_rows, held_out_maps
from xdrifter.options import Counting, Duration
from xdrifter.result import Recipe, Result, holds_result
from xdrifter.result.archive import own_fixes, require_fixes
from xdrifter.result.leavers import Area, with_leavers
from xdrifter.result.legend import Legend
from xdrifter.spectral import Status
from xdrifter.spelling import percent
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.selection import Selection

FEW_DRIFTERS = 5  # A figure that rests on fewer is marked as unsure.
MAIN_SHARE = 0.8
_MOST_CUT_OFF = 0.01
_PARAMETERS = "xdrifter_exchange"
_ROUTE = ("origin", "destination")


class _Placed(NamedTuple):
    """Each sample's region on the map that is `drawn`, and on the one that is `scored`.

    Among n regions, n is water known to be in none of them, and -1 is unknown.
    """

    drawn: IntArray
    scored: IntArray


def exchange(dataset: xr.Dataset, lag: Duration, regions: object, counting: Counting) -> xr.Dataset:
    """Return the passages after `lag` and the residence times, for named regions or a result's."""
    if regions is not None:
        return _between_named(dataset, lag, regions, counting)
    if not holds_result(dataset):
        raise ValueError(
            "This Dataset holds no result to take regions from. Cluster it first, or name your "
            "own with regions={'gulf': (-98, -81, 18, 31)}."
        )
    for name, value in counting.arguments().items():
        if value != getattr(Counting, name):
            raise ValueError(
                f"{name}={value!r} goes with regions=. A result's own regions are read with the "
                "sampling that made them, so leave it out."
            )
    return _between_clusters(Result.of(dataset), lag)


def is_exchange(dataset: xr.Dataset) -> bool:
    """Say whether `exchange` made this Dataset."""
    return _PARAMETERS in dataset.attrs


def checked_exchange(dataset: xr.Dataset) -> xr.Dataset:
    """Return an exchange under the names of format 2, if its dimensions still fit each other."""
    if not is_exchange(dataset):
        raise ValueError(
            "This Dataset holds no exchange. Call this on what out.itinerary.exchange(lag) returns."
        )
    if not all(np.array_equal(dataset[dim], dataset["cluster_number"]) for dim in _ROUTE):
        raise ValueError(
            "origin, destination and cluster_number no longer list the same regions. Select the "
            "same ones along all three."
        )
    return current_exchange(dataset)


def current_exchange(dataset: xr.Dataset) -> xr.Dataset:
    """Return an exchange, or a part of one, under the names of format 2."""
    if "fitted_to_same_drifters" not in dataset.attrs:  # Format 1.
        return dataset.rename(residence_time="mean_visit").assign_attrs(fitted_to_same_drifters=1)
    return dataset


def main_flows(flows: FloatArray) -> BoolArray:
    """Choose the largest flows along the last axis, until they hold `MAIN_SHARE` of its sum."""
    ranked = -np.sort(-flows)
    sums = ranked.cumsum(axis=-1)
    last = np.argmax(sums >= MAIN_SHARE * sums[..., -1:], axis=-1, keepdims=True)
    return flows >= np.take_along_axis(ranked, last, axis=-1)


def binning_of(dataset: xr.Dataset) -> Binning:
    """Return how an exchange's samples were binned."""
    return Binning.of(Recipe.counting_in(dataset.attrs[_PARAMETERS]))


def named_regions_of(dataset: xr.Dataset) -> NamedRegions | None:
    """Return all the regions that the user named for an exchange, if any."""
    records = json.loads(dataset.attrs[_PARAMETERS]).get("regions")
    return None if records is None else NamedRegions.of(records, binning_of(dataset).grid.sphere)


def legend_of(dataset: xr.Dataset) -> Legend:
    """Return the names and colours of an exchange's regions, in the order in which it has them."""
    return Legend.stored_in(dataset).coloured()


def _between_clusters(result: Result, lag: Duration) -> xr.Dataset:
    result.refuse_reselection()
    recipe, n, fixes = result.recipe, result.n_clusters, own_fixes(result)
    sampler = Sampler.of(fixes, recipe.counting, recipe.source.origin)
    drifters, drawn = drifters_of_rows(result.counts), np.append(result["bin_cluster"], -1)
    # Sets of bins come from no vote that could be taken again without a drifter.
    is_voted = result.method.nodes == "segment"
    maps = np.tile(drawn, (FOLDS, 1))
    if is_voted:
        labels = np.where(result["segment_status"] == Status.BACKGROUND, n, result.labels)
        voters = result.method.voters(result.counts)
        maps = held_out_maps(voters, labels, drifters[result.segments.rows])
        maps[~np.isin(maps, np.append(drawn, n))] = -1  # A cluster without bins is no region.
    folds = (drifters % FOLDS).astype(np.int8)
    place = partial(_in_clusters, sampler.binning, result.bins, n, drawn, maps, folds)
    found = _Pass(sampler, sampler.lag(lag), n, place).measure(fixes, drifters, np.arange(n))
    attrs = {
        "fitted_to_same_drifters": int(not is_voted),
        _PARAMETERS: recipe.to_json(source=False),
    }
    return found.assign(_geography(result) | Legend.of(result).variables()).assign_attrs(attrs)


def _between_named(
    dataset: xr.Dataset, lag: Duration, regions: object, counting: Counting
) -> xr.Dataset:
    fixes, selection = require_fixes(dataset, counting), Selection.of(dataset)
    named = NamedRegions.of(regions, fixes.layout.sphere)
    sampler = Sampler.for_lag(fixes, replace(counting, segment=None))
    names, drifters = list(named.regions), drifter_numbers(fixes.ids, np.arange(len(fixes.ids)))
    place = partial(_in_named, named)
    found = _Pass(sampler, sampler.lag(lag), len(names), place).measure(
        fixes, drifters, np.array(names)
    )
    for axis, middles in zip(sampler.binning.grid.axes, named.middles().T, strict=True):
        found[f"region_{axis}"] = position_variable(
            "cluster_number", axis, middles, "a point in the region"
        )
    found = found.assign(legend_of(found).variables())
    record = {
        "regions": named.records(),
        "options": sampler.counting.arguments(),
        "selection": selection.records(),
    }
    return found.assign_attrs({"fitted_to_same_drifters": 0, _PARAMETERS: json.dumps(record)})


def _in_clusters(
    binning: Binning,
    known: Bins,
    n: int,
    drawn: IntArray,
    maps: IntArray,
    folds: IntArray,
    samples: Samples,
) -> _Placed:
    """Follow each drifter on the map that the other folds voted for."""
    bins = binning.cells(samples)
    columns, fold = known.find(bins), np.repeat(folds[samples.row], np.diff(samples.offsets))
    is_beyond = bins.keys == OUTSIDE
    return _Placed(*(np.where(is_beyond, n, own) for own in (drawn[columns], maps[fold, columns])))


def _in_named(named: NamedRegions, samples: Samples) -> _Placed:
    places = named.at(samples.x, samples.y)
    return _Placed(places, places)


@dataclass(frozen=True)
class _Pass:
    """One read of the fixes, which `place` puts in `n` regions."""

    sampler: Sampler
    lag: float
    n: int
    place: Callable[[Samples], _Placed]

    def measure(self, fixes: Fixes, drifter_of_row: IntArray, labels: Array) -> xr.Dataset:
        n, clock = self.n, fixes.layout.clock
        area = Area.of(Selection.of(fixes.dataset), fixes.layout.sphere)
        parts = with_leavers(fixes, self.sampler.counting).map_blocks(partial(self._tally, area))
        passages, visits, totals, cut_off = zip(*parts, strict=True)
        pairs, stays = Transitions.joined(passages), Stays.joined(visits)
        samples = np.bincount(stays.region, stays.samples, n)[:n]
        if labels.dtype.kind == "U":  # A cluster is only what lies in the area.
            _check_whole(labels, samples, np.sum(cut_off, axis=0))
        if not np.any(pairs.origin < n):
            raise ValueError(
                f"No two samples of a trajectory lie lag={clock.spell(self.lag)!r} apart and in "
                "regions. Use a shorter lag that is a multiple of the time between fixes, or "
                "regions that more drifters visit."
            )
        day, unit = (DAY, {"units": "day"}) if clock.has_unit else (None, {})
        step = self.sampler.sampling.step or stays.usual_interval()
        variables = _passage_variables(pairs, drifter_of_row, n)
        variables |= residence_variables(stays, drifter_of_row, n, step, day)

        def by_region(values: FloatArray, meaning: str) -> xr.Variable:
            return described("cluster_number", values.astype(np.int64), meaning)

        watched, exits, censored = np.sum(totals, axis=0)
        watched = watched / (day or 1)
        unpaired = samples - np.bincount(pairs.origin, pairs.times, n)[:n]
        variables |= {
            "unpaired": by_region(unpaired, "samples with none in a known place one lag later"),
            "mean_visit": described(
                "cluster_number", _ratio(watched, exits), "time watched for each exit", **unit
            ),
            "time_watched": described(
                "cluster_number", watched, "time spent in the region", **unit
            ),
            "exits": by_region(exits, "stays that were seen to end"),
            "censored": by_region(censored, "stays whose end was not seen"),
        }
        coords = dict.fromkeys((*_ROUTE, "cluster_number"), labels)
        found = xr.Dataset(variables, coords, {"lag": clock.spell(self.lag)})
        return found.set_coords("residence_time_is_lower_bound")  # So it shows beside the times.

    def _tally(self, area: Area, block: Block) -> tuple[Transitions, Stays, FloatArray, IntArray]:
        samples = sample(block, self.sampler.sampling)
        has_left, placed = area.lacks(samples.x, samples.y), self.place(samples)
        cut_off = np.bincount(placed.drawn[has_left] + 1, minlength=self.n + 2)[1:-1]
        drawn, scored = (np.where(has_left, self.n, each) for each in placed)
        t = samples.ticks * (samples.step or 1)
        stays_in = partial(Stays.of, block.first_row, samples.track_offsets, t, lag=self.lag)
        stays, totals = stays_in(scored, SHORT_GAP), stays_in(drawn, NO_GAP).totals(self.n)
        return Transitions.of(samples, scored, self.lag), stays, totals, cut_off


def _check_whole(names: Array, inside: FloatArray, beyond: IntArray) -> None:
    """Refuse to give a region's name to the figures of a part of it."""
    shares = beyond / (inside + beyond).clip(1)
    if shares.max() > _MOST_CUT_OFF:
        raise ValueError(
            f"{percent(shares.max(), 0)} of the samples in region {str(names[shares.argmax()])!r} "
            "lie outside select(within=...). Named regions need no such selection: leave it out, "
            "or make the region smaller."
        )


def _passage_variables(pairs: Transitions, drifter_of_row: IntArray, n: int) -> Variables:
    """Describe the shares of each origin's pairs, with their variance as ratios by drifter."""
    drifter, places = drifter_of_row[pairs.row], n + 1
    transitions = pairs.matrix(places).toarray()[:n]
    paired = transitions.sum(axis=1, keepdims=True)
    share = _ratio(transitions, paired)
    drifters, squares = np.zeros((n, places), np.int64), np.zeros((n, places))
    starters = np.zeros((n, 1))
    for origin in range(n):
        own = pairs.origin == origin
        entries = pairs.times[own].astype(float), (drifter[own], pairs.destination[own])
        went = coo_array(entries, (drifter.max() + 1, places)).tocsr()
        started, usual = went.sum(axis=1), share[origin]
        drifters[origin] = np.bincount(went.indices, minlength=places)
        starters[origin] = np.count_nonzero(started)
        # The sum over drifters of (went - usual * started)², without a dense table of them.
        squares[origin] = (
            went.power(2).sum(axis=0)
            - 2 * usual * (started @ went)
            + usual**2 * (started @ started)
        )
    variance = _ratio(squares * starters, paired**2.0 * (starters - 1))
    low, high = share_interval(share, variance, starters)

    variables = {
        "transitions": described(_ROUTE, transitions[:, :n], "pairs of samples one lag apart"),
        "drifters": described(_ROUTE, drifters[:, :n], "distinct drifters behind the pairs"),
        "elsewhere_drifters": described(
            "origin", drifters[:, n], "distinct drifters whose pairs end outside all regions"
        ),
    }
    for suffix, values, meaning in (
        ("", share, "share of the origin's pairs"),
        ("_low", low, "lower end of the 95% interval for the share of the origin's pairs"),
        ("_high", high, "upper end of the 95% interval for the share of the origin's pairs"),
    ):
        variables[f"probability{suffix}"] = described(_ROUTE, values[:, :n], meaning, units="1")
        variables[f"elsewhere{suffix}"] = described(
            "origin", values[:, n], f"{meaning} that end outside all regions", units="1"
        )
    return variables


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
            if bins.grid.sphere:  # The mean of a ring lies towards the pole, at its inner edge.
                mean[:2] *= np.sqrt(max(1 - mean[2] ** 2, 0)) / max(np.hypot(*mean[:2]), 1e-12)
            nearest = own[np.linalg.norm(points[own] - mean, axis=1).argmin()]
            middles[label] = x[nearest], y[nearest]

    variables = {"bin_cluster": described("bin", table["label"].to_numpy(), "region of the bin")}
    variables |= Bins(timeless, table["key"].to_numpy(), table["layer"].to_numpy()).variables()
    for axis, middle in zip(bins.grid.axes, middles.T, strict=True):
        variables[f"region_{axis}"] = position_variable(
            "cluster_number", axis, middle, "the region's bin nearest its samples' mean"
        )
    return variables
