"""Tracks coloured by cluster."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from xdrifter.common import FloatArray, IntArray, whole_number, wrap
from xdrifter.counts import Sampler
from xdrifter.counts.sampling import Sampling, sample
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.clusters import cluster_legend, segment_shades
from xdrifter.plot.colours import cluster_colours
from xdrifter.plot.view import Frame
from xdrifter.result import Result
from xdrifter.result.archive import own_fixes
from xdrifter.tracks import Block

_GAP = 2.5  # Of the median interval. Samples of irregular fixes lie up to two steps apart.
_LOPSIDED = 0.9


def tracks(
    result: Result,
    n: int,
    clusters: Any,
    seed: int,
    ax: Axes | None,
    coast: str | None,
    legend: bool,
) -> Axes:
    """Draw `n` segments of these clusters."""
    wanted = _labels(clusters, result.n_clusters)
    chosen = _choose(result.labels, wanted, whole_number("n", n), seed)
    found = _gather(result, chosen)
    canvas, labels = Canvas.of(result, ax, coast), segment_shades(result)[chosen]
    west, east, south, north = result.bins.outlines
    extent = np.array([east.max() - west.min(), north.max() - south.min()])
    lines = [_line(canvas.frame, result.bins.grid.sphere, extent, *track) for track in found]
    colours = cluster_colours(labels).tolist()
    collection = LineCollection(lines, colors=colours, linewidths=0.6, zorder=2.2, capstyle="round")
    canvas.ax.add_collection(collection, autolim=False)
    if legend:
        cluster_legend(canvas, result, np.unique(labels))
    return canvas.ax


def _labels(clusters: Any, n_clusters: int) -> IntArray:
    if clusters is None:
        return np.arange(n_clusters) if n_clusters else np.array([-1])
    labels = np.ravel(clusters)
    if labels.dtype.kind not in "iu" or np.any((labels < -1) | (labels >= n_clusters)):
        raise ValueError(
            f"clusters must be labels from 0 to {n_clusters - 1}, or -1 for none, not {clusters!r}."
        )
    return labels


def _choose(labels: IntArray, wanted: IntArray, n: int, seed: int) -> IntArray:
    """Let the clusters take turns at picking a segment. Return the picks in random order."""
    rng = np.random.default_rng(whole_number("random_state", seed, 0))
    pool = rng.permutation(np.flatnonzero(np.isin(labels, wanted)))
    if not len(pool):
        raise ValueError(f"No segment has a label in {wanted.tolist()}. Choose other clusters.")
    pool = pool[np.argsort(labels[pool], kind="stable")]
    turn = np.arange(len(pool)) - np.searchsorted(labels[pool], labels[pool])
    return rng.permutation(pool[np.argsort(turn, kind="stable")[:n]])


def _gather(result: Result, segments: IntArray) -> list[FloatArray]:
    """Return each segment's samples, as the rows t, x and y."""
    fixes, recipe = own_fixes(result), result.recipe
    sampling = Sampler.of(fixes, recipe.counting, recipe.source.origin).sampling
    rows, starts = result.rows[segments], result.segments.times("start")[segments]
    extract = partial(_extract, sampling, rows, starts)
    found = {place: track for part in fixes.map_blocks(extract) for place, track in part.items()}
    return [found[place] for place in range(len(segments))]


def _extract(
    sampling: Sampling, rows: IntArray, starts: FloatArray, block: Block
) -> dict[int, FloatArray]:
    """Return the samples of the wanted segments in this block, by their place in `rows`."""
    here = block.holds(rows)
    if not here.any():
        return {}
    samples, found = sample(block, sampling), {}
    for place in np.flatnonzero(here).tolist():
        own = np.arange(*np.searchsorted(samples.row, [rows[place], rows[place] + 1]))
        segment = own[np.argmin(np.abs(block.t[samples.first[own]] - starts[place]))]
        picks = samples.picks[samples.offsets[segment] : samples.offsets[segment + 1]]
        found[place] = np.array([block.t[picks], block.x[picks], block.y[picks]])
    return found


def _line(
    frame: Frame, sphere: bool, extent: FloatArray, t: FloatArray, x: FloatArray, y: FloatArray
) -> FloatArray:
    """Return a track in axes coordinates, with NaN at its gaps and at the map's seam."""
    points = np.column_stack(frame.project(wrap(x) if sphere else x, y))
    if len(t) < 2:
        return points
    broken = np.diff(t) > _GAP * np.median(np.diff(t))
    if sphere:
        # In any projection, a step over the seam has its middle next to one of its ends.
        halfway = wrap(x[:-1] + wrap(np.diff(x)) / 2), (y[:-1] + y[1:]) / 2
        middle, before, after = np.column_stack(frame.project(*halfway)), points[:-1], points[1:]
        first, second, whole = np.linalg.norm(
            [middle - before, after - middle, after - before], axis=2
        )
        broken |= np.maximum(first, second) > _LOPSIDED * whole
    else:
        # A rare leap over half of the domain is a step across a periodic edge.
        steps = np.abs(np.diff(points, axis=0))
        lengths = np.hypot(*steps.T)
        broken |= (steps > extent / 2).any(axis=1) & (lengths > _GAP * np.median(lengths))
    return np.insert(points, np.flatnonzero(broken) + 1, np.nan, axis=0)
