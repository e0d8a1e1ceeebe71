"""Where the data lie (Wichmann et al. 2020, Fig. 1)."""

from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullFormatter

from xdrifter.common import DAY, FloatArray, one_of, wrap
from xdrifter.counts import Counts, Sampler, count
from xdrifter.counts.grids import OUTSIDE
from xdrifter.options import Counting, is_auto
from xdrifter.plot.canvas import Canvas
from xdrifter.result import holds_result, require_fixes
from xdrifter.result.format import recipe_of
from xdrifter.tracks import Block, Fixes

_BAR_INCHES = 0.9


def coverage(
    dataset: xr.Dataset,
    kind: str,
    ax: Axes | None,
    coast: str | None,
    legend: bool,
    counting: Counting,
) -> Axes:
    """Count whole trajectories, and map their samples, their starts or their lifetimes."""
    one_of("kind", kind, "samples", "releases", "lifetime")
    if holds_result(dataset) and is_auto(counting.geometry):
        counting = replace(counting, geometry=recipe_of(dataset).counting.geometry)
    fixes = require_fixes(dataset, counting)
    counts = count(fixes, Sampler.of(fixes, replace(counting, segment=None)))
    grid, keys = counts.bins.grid, counts.bins.keys
    if kind != "samples":
        x, y = _releases(fixes)[:, counts.segments.rows]
        starts = np.sort(grid.keys(x, y))
        keys = np.union1d(keys, starts[starts != OUTSIDE])

    canvas = Canvas(grid, keys, ax, coast)
    if kind == "lifetime":
        values, label = _lifetimes(counts)
        scale = ScalarMappable(Normalize(0, values.max() or 1), "viridis")
        canvas.scatter(x, y, scale.to_rgba(values), None)
    else:
        if kind == "samples":
            values = counts.matrix.sum(axis=0)
        else:
            values = np.searchsorted(starts, keys, "right") - np.searchsorted(starts, keys)
        label = f"{kind.capitalize()} in the bin"
        scale = ScalarMappable(LogNorm(1, max(int(values.max()), 10)), "viridis")
        canvas.paint(keys, scale.to_rgba(np.ma.masked_equal(values, 0)))
    if legend:
        _colour_bar(canvas, scale, label)
    return canvas.ax


def _releases(fixes: Fixes) -> FloatArray:
    """Return the x and y that ``select(released_in=...)`` goes by, as rows."""
    x, y = np.concatenate(fixes.map_blocks(Block.release_points), axis=1)
    return np.array([wrap(x) if fixes.layout.sphere else x, y])


def _lifetimes(counts: Counts) -> tuple[FloatArray, str]:
    """Return each trajectory's span of time, and a label with its unit."""
    span = counts.segments.times("end") - counts.segments.times("start")
    return (span / DAY, "Lifetime (days)") if counts.source.clock.has_unit else (span, "Lifetime")


def _colour_bar(canvas: Canvas, scale: ScalarMappable, label: str) -> None:
    figure = canvas.ax.figure.figure
    bar = canvas.ax.figure.colorbar(scale, ax=canvas.ax, label=label, pad=0.02, fraction=0.05)
    if isinstance(scale.norm, LogNorm):
        bar.set_ticks(LogLocator(subs=(1, 3)))
        bar.ax.yaxis.set_major_formatter("{x:,.0f}")
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    bar.ax.tick_params(labelsize="small")
    if canvas.own_figure:
        figure.set_figwidth(figure.get_figwidth() + _BAR_INCHES)
