"""Where drifters went within a lag, and where the motion around them would have taken them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from scipy.spatial import KDTree

from xdrifter.common import EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray, wrap
from xdrifter.counts import Binning, Counts, Sampler
from xdrifter.counts.equal_area import EqualArea
from xdrifter.counts.grids import Grid, RegularGrid
from xdrifter.tracks import Block, Fixes

LAG = 60  # Samples. At 30, the Pacific equator is often missed.
REACH = 3.0  # Times the median displacement: how far away a neighbour may start.
DRAWS = 4

_MOST_JOURNEYS = 300_000
_SHORTEST_LAG = 2  # A track of two fixes is one journey, and the cut was fitted to just that.
_LEAST_STRIDE = 4  # Journeys that start on successive samples are nearly the same.
_TILES_IN_REACH = 3
_WELL_VISITED = 5  # Segments. Between such bins, one that nobody visited is land and not chance.
_SOUNDINGS = 8
_AT_REST = 0.01  # Of the mean length of path. Less is the jitter of an instrument that lies still.
_LONGEST_PAUSE = 1.5  # A journey with gaps may last this much longer than its track's shortest.


@dataclass(frozen=True)
class Journeys:
    """Stretches of `lag` samples, which start every `stride` samples, by the columns of G.

    `moves` holds, on (draw, axis, journey), how far each would have gone from its `origins` at its
    own speed, had it taken the course of a random neighbour. `borrowed` is the bin that it would
    have reached, or -1 off the map.
    """

    lag: int
    stride: int
    row: IntArray
    start: IntArray
    end: IntArray
    borrowed: IntArray
    origins: FloatArray
    moves: FloatArray

    @classmethod
    def read(cls, fixes: Fixes, counts: Counts) -> Journeys:
        """Take one more pass over the fixes that were counted."""
        sampler = Sampler.of(fixes, counts.counting, counts.source.origin)
        by_track = np.bincount(counts.segments.rows, counts.samples_by_segment)
        # The track that the median sample lies in should hold a few journeys.
        ordered = np.sort(by_track)
        usual = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]
        lag = int(np.clip(usual // 3, _SHORTEST_LAG, LAG))
        stride = max(1, _LEAST_STRIDE * lag // LAG, int(by_track.sum() // _MOST_JOURNEYS))
        parts = fixes.map_blocks(partial(_journeys, sampler, lag, stride))
        row, starts, ends, lengths = (np.concatenate(part, -1) for part in zip(*parts, strict=True))
        # What lies still has no course to lend, and would shrink the reach to nothing.
        adrift = lengths > _AT_REST * lengths.sum() / max(len(lengths), 1)
        row, starts, ends, lengths = (each[..., adrift] for each in (row, starts, ends, lengths))
        bins = counts.bins
        start, end = (bins.find(bins.binning.at(positions)) for positions in (starts, ends))
        moves = np.zeros((DRAWS, *starts.shape))
        if lengths.any():
            moves = _borrow(bins.binning, starts, ends, lengths)
        borrowed = np.array([bins.find(bins.binning.at(starts + each)) for each in moves])
        return cls(lag, stride, row, start, end, borrowed, starts, moves)

    def cross_land(self, draw: IntArray, journey: IntArray, counts: Counts) -> BoolArray:
        """Say which of these borrowed journeys take a way that no drifter could."""
        bins = counts.bins
        is_busy = np.bincount(counts.matrix.indices, minlength=len(bins)) >= _WELL_VISITED
        judged = is_busy[self.start[journey]] & is_busy[self.borrowed[draw, journey]]
        draw, journey = draw[judged], journey[judged]
        origins, moves = self.origins[:, journey], self.moves[draw, :, journey].T
        ashore = np.zeros(len(journey), bool)
        for share in np.arange(1, _SOUNDINGS) / _SOUNDINGS:
            ashore |= bins.find(bins.binning.at(origins + share * moves)) < 0
        judged[judged] = ashore
        return judged


def _journeys(
    sampler: Sampler, lag: int, stride: int, block: Block
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    """Return each journey's trajectory, its first and last position, and its length of path."""
    samples, _ = sampler.binned(block)
    offsets, t = samples.track_offsets, samples.t
    positions = np.array([samples.position(axis) for axis in range(len(block.positions))])
    sizes = np.diff(offsets)
    n_journeys = np.maximum(sizes - lag + stride - 1, 0) // stride
    track = np.repeat(np.arange(len(sizes)), n_journeys)
    firsts = np.cumsum(n_journeys) - n_journeys
    start = offsets[track] + stride * (np.arange(len(track)) - firsts[track])
    elapsed = t[start + lag] - t[start]
    if len(start):
        shortest = np.minimum.reduceat(elapsed, firsts[n_journeys > 0])
        steady = elapsed <= _LONGEST_PAUSE * np.repeat(shortest, n_journeys[n_journeys > 0])
        track, start = track[steady], start[steady]

    # A cosine in single precision is ample for a length, and ten times as fast.
    steps = _displacements(positions[:, :-1], positions[:, 1:], sampler.sampling.sphere, np.float32)
    lengths = _path_lengths(_norms(steps), start, lag)
    return track + block.first_row, positions[:, start], positions[:, start + lag], lengths


def _path_lengths(steps: FloatArray, start: IntArray, lag: int) -> FloatArray:
    """Sum each journey's own steps. A running sum would round differently in other blocks."""
    if not len(start):
        return np.empty(0)
    spans = np.column_stack([start, start + lag]).ravel()
    return np.add.reduceat(np.append(steps, 0), spans)[::2]


def _displacements(
    start: FloatArray, end: FloatArray, sphere: bool, precision: type = np.float64
) -> FloatArray:
    """On the sphere, in degrees of a great circle to the east and north."""
    moves = end - start
    if sphere:
        around = np.flatnonzero(np.abs(moves[0]) >= 180)
        moves[0, around] = wrap(moves[0, around])
        moves[0] *= np.cos((start[1] + end[1]) * (np.pi / 360), dtype=precision)
    return moves


def _norms(moves: FloatArray) -> FloatArray:
    return np.sqrt(moves[0] ** 2 + moves[1] ** 2)


def _borrow(
    binning: Binning, starts: FloatArray, ends: FloatArray, lengths: FloatArray
) -> FloatArray:
    sphere = binning.grid.sphere
    moves = _displacements(starts, ends, sphere)
    reach = REACH * float(np.median(_norms(moves))) or float(lengths.max())
    # Each keeps its own speed, or a calm stretch beside a lively one would pass for a barrier.
    moves[:2] /= lengths
    lent = moves.take(_neighbours(binning, starts, reach, np.random.default_rng(0)), axis=1)
    lent[:2] *= lengths
    if sphere:
        lent[0] /= np.cos(np.radians(starts[1] + lent[1] / 2)).clip(0.02)
    return lent.swapaxes(0, 1)


def _neighbours(
    binning: Binning, starts: FloatArray, reach: float, rng: np.random.Generator
) -> IntArray:
    """Draw journeys that start within reach and in the same layer, evenly by area."""
    side = reach / _TILES_IN_REACH
    if binning.grid.sphere:
        reach = np.radians(reach)
        grid: Grid = EqualArea(float(np.clip(np.radians(side) * EARTH_RADIUS_KM, 0.1, 2000)))
    else:
        grid = RegularGrid(side, sphere=False)
    tiles, tile = Binning(grid, depth_edges=binning.depth_edges).at(starts).distinct()
    points = np.vstack([tiles.points, 2 * reach * tiles.layers]).T
    near = KDTree(points).query_ball_point(points, reach, return_sorted=True)
    n_near, n_inside = np.array([len(each) for each in near]), np.bincount(tile)

    def draw(members: IntArray, sizes: IntArray, groups: IntArray) -> IntArray:
        """Pick a member of each group, where `members` lists those of all groups in turn."""
        offsets = (rng.random(groups.shape) * sizes.take(groups)).astype(np.int64)
        return members.take((np.cumsum(sizes) - sizes).take(groups) + offsets)

    lending_tiles = draw(np.concatenate(near), n_near, np.tile(tile, (DRAWS, 1)))
    return draw(np.argsort(tile, kind="stable"), n_inside, lending_tiles)
