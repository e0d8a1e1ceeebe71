"""Tracks coloured by cluster."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from xdrifter.common import FloatArray, IntArray, whole_number
from xdrifter.counts import Sampler
from xdrifter.counts.sampling import Sampling, sample
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.clusters import cluster_legend, segment_shades
from xdrifter.plot.colours import cluster_colours
from xdrifter.plot.lines import GAP, Track, draw_tracks
from xdrifter.result import Result
from xdrifter.result.archive import own_fixes
from xdrifter.result.legend import Legend
from xdrifter.tracks import Block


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
    key = Legend.of(result)
    wanted = _labels(clusters, key)
    chosen = choose_segments(result.labels, wanted, whole_number("n", n), seed)
    found = gather_segments(result, chosen)
    canvas, labels = Canvas.of(result, ax, coast), segment_shades(result)[chosen]
    draw_tracks(canvas, found, cluster_colours(key, labels))
    if legend:
        cluster_legend(canvas, result, key, np.unique(labels))
    return canvas.ax


def _labels(clusters: Any, legend: Legend) -> IntArray:
    labels = [*range(len(legend.names)), -1]
    if clusters is None:
        return np.array(labels[:-1] or labels)
    given = np.array(clusters, object).ravel()
    return np.array([labels[legend.place_of(each, labels)] for each in given])


def choose_segments(labels: IntArray, wanted: IntArray, n: int, seed: int) -> IntArray:
    """Let the clusters take turns at picking a segment. Return the picks in random order."""
    rng = np.random.default_rng(whole_number("random_state", seed, 0))
    pool = rng.permutation(np.flatnonzero(np.isin(labels, wanted)))
    if not len(pool):
        raise ValueError(f"No segment has a label in {wanted.tolist()}. Choose other clusters.")
    pool = pool[np.argsort(labels[pool], kind="stable")]
    turn = np.arange(len(pool)) - np.searchsorted(labels[pool], labels[pool])
    return rng.permutation(pool[np.argsort(turn, kind="stable")[:n]])


def gather_segments(result: Result, segments: IntArray) -> list[Track]:
    """Return each segment's samples."""
    fixes, recipe = own_fixes(result), result.recipe
    sampling = Sampler.of(fixes, recipe.counting, recipe.source.origin).sampling
    rows, starts = result.rows[segments], result.segments.times("start")[segments]
    extract = partial(_extract, sampling, rows, starts)
    found = {place: track for part in fixes.map_blocks(extract) for place, track in part.items()}
    return [found[place] for place in range(len(segments))]


def _extract(
    sampling: Sampling, rows: IntArray, starts: FloatArray, block: Block
) -> dict[int, Track]:
    """Return the samples of the wanted segments in this block, by their place in `rows`."""
    here = block.holds(rows)
    if not here.any():
        return {}
    samples, found = sample(block, sampling), {}
    for place in np.flatnonzero(here).tolist():
        own = np.arange(*np.searchsorted(samples.row, [rows[place], rows[place] + 1]))
        segment = own[np.argmin(np.abs(block.t[samples.first[own]] - starts[place]))]
        picks = samples.picks[samples.offsets[segment] : samples.offsets[segment + 1]]
        intervals = np.diff(block.t[picks])
        usual = np.median(intervals) if len(intervals) else 0
        found[place] = Track(block.x[picks], block.y[picks], intervals > GAP * usual)
    return found
