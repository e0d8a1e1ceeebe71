"""The few figures about a set of tracks from which the scales of counting follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from xdrifter.common import Array, FloatArray, wrap
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.look import look, rows_to_look_at

_PROBES, _MOST_PROBES_IN_TRACK = 2**15, 512
_MOST_CELLS = 2**15
_FINEST_LEVEL = -60


class Footprint(NamedTuple):
    """The visited squares of side ``2 ** level``, as column + row·i.

    Unlike a bounding box, it does not grow with a stray fix, or with the space between two seas.
    Squares of all levels nest, so the footprints of blocks add up to that of the whole.
    """

    level: int
    cells: Array

    @classmethod
    def of(cls, x: FloatArray, y: FloatArray, sphere: bool) -> Footprint:
        points = (wrap(x) if sphere else x) + 1j * y
        hops = np.abs(np.diff(points))
        level = int(np.log2(np.quantile(hops[hops > 0], 0.25))) - 7 if hops.any() else _FINEST_LEVEL
        return cls(0, points).at(level).trimmed()

    @classmethod
    def joined(cls, parts: Sequence[Footprint]) -> Footprint:
        level = max(part.level for part in parts)
        cells = np.concatenate([part.at(level).cells for part in parts])
        return cls(level, _squares(cells)).trimmed()

    def at(self, level: int) -> Footprint:
        return Footprint(level, _squares(self.cells * 2.0 ** (self.level - level)))

    def trimmed(self) -> Footprint:
        return self if len(self.cells) <= _MOST_CELLS else self.at(self.level + 1).trimmed()

    def side(self, n_cells: float) -> float | None:
        """Return the side at which about so many squares are visited, or None for a few points."""
        # Squares that hold one point each would measure the points, and not the area.
        n_cells = min(n_cells, len(self.cells) / 3)
        if n_cells < 4:  # Around the origin, four squares never merge.
            return None
        fine = self
        # Two levels at a time are quicker, while too many squares remain.
        while len((coarse := fine.at(fine.level + 2)).cells) > n_cells:
            fine = coarse
        while len((coarse := fine.at(fine.level + 1)).cells) > n_cells:
            fine = coarse
        beyond = np.log(len(fine.cells) / n_cells) / np.log(len(fine.cells) / len(coarse.cells))
        return float(2 ** (fine.level + beyond))


@dataclass(frozen=True)
class Survey:
    """Times are on the clock's common scale, lengths in degrees on the sphere, and 0 is unknown."""

    n_tracks: float
    footprint: Footprint
    lifetime: float
    interval: float = 0.0  # Between fixes.
    speed: float = 0.0
    n_sampled: int | None = None  # The tracks that were seen, if not all.

    @classmethod
    def of(cls, fixes: Fixes) -> Survey:
        """Look at the fixes, whether they are selected or not."""
        runs, n_rows = rows_to_look_at(fixes), len(fixes.offsets) - 1
        n_seen = max(1, sum(map(len, runs)))
        n_probes = int(np.clip(_PROBES // n_seen, 2, _MOST_PROBES_IN_TRACK))
        parts = look(fixes, runs, partial(_summarise, fixes.layout.sphere, n_probes))
        if not parts:
            return cls(0, Footprint(0, np.empty(0, complex)), 0)
        lifetimes, intervals, speeds = np.hstack([figures for _, figures in parts])
        return cls(
            len(lifetimes) * n_rows / n_seen,
            Footprint.joined([footprint for footprint, _ in parts]),
            typical(lifetimes, lifetimes),
            typical(intervals, lifetimes),
            typical(speeds, lifetimes),
            None if n_seen == n_rows else len(lifetimes),
        )


def typical(values: FloatArray, lifetimes: FloatArray) -> float:
    """Return the median of the tracks' positive values, in which long tracks count for more."""
    order = np.lexsort((lifetimes, values))
    order = order[values[order] > 0]
    weight = np.cumsum(lifetimes[order])
    return float(values[order[np.searchsorted(weight, weight[-1] / 2)]]) if len(order) else 0.0


def _squares(points: Array) -> Array:
    """Return the distinct unit squares that hold complex points."""
    cells = np.floor(points.view(float))
    if not len(cells) or not max(cells.max(), -cells.min()) < 2**31:
        return np.unique(cells.view(complex))
    # As one integer each, they sort fifty times as fast.
    keys = np.sort(cells.astype(np.int32).view(np.int64))
    return keys[np.append(True, keys[1:] != keys[:-1])].view(np.int32).astype(float).view(complex)


def _medians(rows: FloatArray) -> FloatArray:
    """Short rows are sorted much faster than `np.median` partitions them."""
    rows, n = np.sort(rows, axis=1), rows.shape[1]
    return (rows[:, (n - 1) // 2] + rows[:, n // 2]) / 2


def _summarise(sphere: bool, n_probes: int, block: Block) -> tuple[Footprint, FloatArray]:
    """Return the footprint, and as rows each track's lifetime, time between fixes and speed."""
    valid = np.flatnonzero(block.valid)
    edges = np.searchsorted(valid, block.offsets)
    has_fixes = np.diff(edges) > 0
    first, last = edges[:-1][has_fixes, None], edges[1:][has_fixes, None] - 1
    probes = first + (last - first) * (2 * np.arange(n_probes) + 1) // (2 * n_probes)
    here, there = valid[probes], valid[np.minimum(probes + 1, last)]

    t, x, y = block.t, block.x, block.y
    elapsed, east = t[there] - t[here], x[there] - x[here]
    if sphere:
        east = wrap(east) * np.cos(np.radians(y[here]))
    speeds = np.hypot(east, y[there] - y[here]) / np.where(elapsed > 0, elapsed, np.inf)
    lifetimes = (t[valid[last]] - t[valid[first]]).ravel()
    figures = np.array([lifetimes, _medians(elapsed), _medians(speeds)])
    return Footprint.of(x[here].ravel(), y[here].ravel(), sphere), figures
