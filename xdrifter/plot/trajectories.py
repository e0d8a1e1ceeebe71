"""A sample of whole trajectories, before any clustering."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes

from xdrifter.common import FloatArray, IntArray, whole_number, wrap
from xdrifter.counts.grids import RegularGrid
from xdrifter.options import Counting
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import INK
from xdrifter.plot.lines import GAP, Track, draw_tracks
from xdrifter.plot.view import View
from xdrifter.result import require_fixes
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.selection import check_geometry, empty_selection

_USUAL = (
    0.9  # The quantile of a track's intervals. The median would part fixes that come in bursts.
)
_FRAMING_BINS = 200


def trajectories(
    dataset: xr.Dataset,
    n: int,
    seed: int,
    ax: Axes | None,
    coast: str | None,
    counting: Counting,
) -> Axes:
    """Draw the valid, selected fixes of `n` random trajectories."""
    n, rng = whole_number("n", n), np.random.default_rng(whole_number("random_state", seed, 0))
    fixes = require_fixes(dataset, counting)
    check_geometry(fixes)
    rows = rng.permutation(len(fixes.ids))
    found = _gather(fixes, rows[:n]) if fixes.selected is None else []
    if not found or len(found) < len(rows[:n]):
        # Only a pass over all the fixes tells which trajectories have any to draw.
        rows = rows[np.isin(rows, np.concatenate(fixes.map_blocks(_rows_in_use)))]
        if not len(rows):
            raise _nothing_to_draw(fixes)
        found = _gather(fixes, rows[:n])

    canvas = _canvas_around(found, fixes.layout.sphere, ax, coast)
    ends = np.array([(track.x[-1], track.y[-1]) for track in found])
    dots = canvas.ax.scatter(*canvas.frame.project(*ends.T), 4, INK, linewidths=0, zorder=2.3)
    dots.set_gid("last fixes")
    # One hue, so that no reader takes the shades for clusters.
    draw_tracks(canvas, found, colormaps["Blues"](rng.uniform(0.45, 1, len(found))))
    kind = "trajectories" if fixes.selected is None else "selected trajectories"
    title = f"{len(found):,} of {len(rows):,} {kind}, with a dot where each ends"
    canvas.ax.set_title(title, size="medium", wrap=True)
    return canvas.ax


def _nothing_to_draw(fixes: Fixes) -> ValueError:
    if fixes.selected is not None:
        return empty_selection(fixes)
    return ValueError("No fix has a valid time and position. Check those variables' values.")


def _rows_in_use(block: Block) -> IntArray:
    before = np.searchsorted(np.flatnonzero(block.usable), block.offsets)
    return block.first_row + np.flatnonzero(np.diff(before))


def _gather(fixes: Fixes, rows: IntArray) -> list[Track]:
    """Read only the blocks that hold these rows, and return the tracks that are not empty."""
    parts = fixes.map_stored(fixes.on_columns(partial(_extract, rows)), rows)
    found = {row: track for part in parts for row, track in part.items()}
    return [found[row] for row in rows.tolist() if row in found]


def _extract(rows: IntArray, block: Block) -> dict[int, Track]:
    found = {}
    for row in rows[block.holds(rows)].tolist():
        own = np.arange(*block.offsets[row - block.first_row :][:2])
        valid = own[block.valid[own]]
        places = np.flatnonzero(block.usable[valid])
        if not len(places):
            continue
        picks, intervals = valid[places], np.diff(np.unique(block.t[valid]))
        usual = np.quantile(intervals, _USUAL, method="lower") if len(intervals) else 0
        gaps = (np.diff(places) > 1) | (np.diff(block.t[picks]) > GAP * usual)
        found[row] = Track(block.x[picks], block.y[picks], gaps)
    return found


def _canvas_around(tracks: list[Track], sphere: bool, ax: Axes | None, coast: str | None) -> Canvas:
    """Frame the tracks by the small bins that they visit."""
    points: FloatArray = np.hstack([(track.x, track.y) for track in tracks])
    x, y = points
    if sphere:
        x = wrap(x)
        size = max(View.around((x, x, y, y)).width, np.ptp(y)) / _FRAMING_BINS
        size = np.clip(size, 1e-4, 1)
    else:
        size = max(np.ptp(points, axis=1).max() / _FRAMING_BINS, np.abs(points).max() * 1e-8) or 1
    grid = RegularGrid(size, sphere)
    return Canvas(grid, np.unique(grid.keys(x, y)), ax, coast)
