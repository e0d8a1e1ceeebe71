"""Read how the drifters moved between bins, in one pass."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts import Bins, Sampler, Transitions
from xdrifter.counts.grids import OUTSIDE
from xdrifter.counts.sampling import Dropped, Samples, sample
from xdrifter.counts.summing import why_empty
from xdrifter.counts.tally import runs_in_bins
from xdrifter.counts.transitions import LAG_TOLERANCE
from xdrifter.evidence.leaks import drifter_numbers
from xdrifter.result.leavers import Area
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.selection import Selection
from xdrifter.transport.seasons import Seasons


class Paths(NamedTuple):
    """Where each drifter was once in every lag. Entries a lag apart have successive `step`s."""

    drifter: IntArray
    step: IntArray
    time: FloatArray
    bin: IntArray

    def lasting(self, lags: int) -> BoolArray:
        """Say which entries are followed by so many more, each one lag after the last."""
        later = np.append(self.step[lags:], np.full(min(lags, len(self.step)), -1))
        return later - self.step == lags


@dataclass(frozen=True)
class Moves:
    """The `routes` come drifter after drifter, and are numbered as the counts of a `Chain`.

    `links` joins the bins between which a drifter passed from one sample to the next.
    """

    bins: Bins
    routes: Transitions
    links: csr_array
    paths: Paths
    dropped: Dropped

    @classmethod
    def read(cls, fixes: Fixes, sampler: Sampler, lag: float, seasons: Seasons) -> Moves:
        area = Area.of(Selection.of(fixes.dataset), fixes.layout.sphere)
        parts = fixes.map_blocks(partial(_in_block, sampler, lag, seasons, area))
        dropped = Dropped.total(part.dropped for part in parts)
        bins, places = Bins.union([part.bins for part in parts])
        if not len(bins):
            raise why_empty(fixes, dropped)
        drifters = drifter_numbers(fixes.ids, np.arange(len(fixes.ids))).astype(np.int32)
        joined = _joined(bins, parts, places, len(seasons), dropped)
        routes, paths = joined.routes, joined.paths
        routes = routes._replace(row=drifters[routes.row])
        if len(np.unique(drifters)) < len(drifters):  # Tracks of one id are one drifter.
            order = np.argsort(routes.row, kind="stable")
            routes = Transitions(*(each[order] for each in routes))
        # A gap in the steps keeps such tracks apart.
        steps = np.cumsum(2 - (np.diff(paths.step, prepend=-9) == 1) * _same(paths.drifter))
        paths = paths._replace(drifter=drifters[paths.drifter], step=steps)
        return replace(joined, routes=routes, paths=paths)

    def on(self, bins: Bins, places: IntArray, n_seasons: int) -> Moves:
        """Return the same moves on larger bins, among which these have their `places`."""
        coarse = _joined(bins, [self], [places], n_seasons, self.dropped)
        return replace(coarse, routes=coarse.routes.merged())


def _in_block(sampler: Sampler, lag: float, seasons: Seasons, area: Area, block: Block) -> Moves:
    samples = sample(block, sampler.sampling)
    cells = sampler.binning.cells(samples)
    cells.keys[area.lacks(samples.x, samples.y)] = OUTSIDE
    runs = runs_in_bins(cells, samples.offsets)
    is_inside = cells.keys[runs[:-1]] != OUTSIDE
    bins, columns = cells[runs[:-1][is_inside]].distinct()
    n, t = len(bins), samples.t
    visited = np.full(len(is_inside), n, np.int32)
    visited[is_inside] = columns
    places = np.repeat(visited, np.diff(runs))

    origins = places if is_inside.all() else np.where(places < n, places, -1)
    if len(seasons) > 1:
        origins = np.where(origins < 0, -1, origins + n * seasons.at(t))
    routes = Transitions.of(samples, places, lag, origins)

    changes = runs[1:-1]
    adjoin = is_inside[:-1] & is_inside[1:] & (t[changes] - t[changes - 1] <= 1.5 * lag)
    adjoin[np.searchsorted(changes, _inner(samples.track_offsets))] = False
    links = _links(visited[:-1][adjoin], visited[1:][adjoin], n)
    dropped = samples.dropped._replace(outside=int(np.diff(runs)[~is_inside].sum()))
    return Moves(bins, routes, links, _paths(samples, places, n, lag), dropped)


def _inner(offsets: IntArray) -> IntArray:
    return offsets[(offsets > 0) & (offsets < offsets[-1])]


def _paths(samples: Samples, places: IntArray, n: int, lag: float) -> Paths:
    lags = samples.ticks * ((samples.step or 1) / lag)
    steps = np.rint(lags)
    kept = np.flatnonzero((np.abs(lags - steps) <= LAG_TOLERANCE) & (places < n))
    rows = samples.row[np.searchsorted(samples.offsets, kept, "right") - 1]
    return Paths(rows, steps[kept].astype(np.int64), samples.t[kept], places[kept])


def _joined(
    bins: Bins, parts: list[Moves], places: list[IntArray], n_seasons: int, dropped: Dropped
) -> Moves:
    """Join moves, whose own bins have these places among `bins`."""
    n, routes, links, paths = len(bins), [], [], []
    for part, own in zip(parts, places, strict=True):
        own, pairs = own.astype(np.int32), part.links.tocoo()
        origins = (own + n * np.arange(n_seasons, dtype=np.int32)[:, None]).ravel()
        routes.append(part.routes.renumbered(origins, np.append(own, np.int32(n))))
        links.append(own[np.array(pairs.coords)])
        paths.append(part.paths._replace(bin=own[part.paths.bin]))
    joined = Paths(*map(np.concatenate, zip(*paths, strict=True)))
    first, second = np.hstack(links)
    return Moves(bins, Transitions.joined(routes), _links(first, second, n), joined, dropped)


def _links(first: IntArray, second: IntArray, n: int) -> csr_array:
    """Return each pair of different bins once, with the lower as the row."""
    differ = first != second
    ends = np.minimum(first, second)[differ], np.maximum(first, second)[differ]
    return coo_array((np.ones(len(ends[0]), bool), ends), (n, n)).tocsr()


def _same(values: IntArray) -> BoolArray:
    return np.diff(values, prepend=-1) == 0
