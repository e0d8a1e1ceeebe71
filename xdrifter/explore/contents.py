"""All that the page shows, as JSON. The page draws it, and computes no figure of its own."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.colors import to_hex

from xdrifter.common import FloatArray, IntArray
from xdrifter.explore.chart import Chart, edges_of
from xdrifter.explore.levels import MOST_LEVELS, levels, run_lengths
from xdrifter.plot.boundaries import verdict_paths
from xdrifter.plot.canvas import plane_extent
from xdrifter.plot.colours import BACKGROUND, PALE
from xdrifter.plot.lines import track_line
from xdrifter.plot.tracks import choose_segments, gather_segments
from xdrifter.result import Result
from xdrifter.result.archive import can_select
from xdrifter.result.legend import Legend, pairs_in_tree, pairs_on_map
from xdrifter.result.palette import OUTLIER, ink_on
from xdrifter.result.regions import window_starts

_MOST_POINTS = 400  # Of one track.


def contents(result: Result, chart: Chart, n_tracks: int, seed: int) -> dict[str, Any]:
    """Return the data that explorer.js reads."""
    bins, has_fixes = result.bins, can_select(result.dataset, result.recipe)
    tracked = np.empty(0, int)
    if n_tracks and has_fixes:
        tracked = choose_segments(result.labels, np.unique(result.labels), n_tracks, seed)
    found = levels(result, tracked)
    sizes = [len(level["figures"]) for level in found]
    land, coasts = chart.land()
    return {
        "centre": chart.frame.centre,
        "pole": chart.pole,
        "edges": edges_of(bins),
        "samples": result.counts.samples_by_bin.tolist(),
        "coverage": _coverage_classes(result.counts.samples_by_bin),
        "sheets": run_lengths(bins.sheets),
        "windows": _windows(result),
        "layers": _layers(result),
        "levels": found,
        "own": sizes.index(result.n_clusters),
        "colours": _colours(result, found[-1]),
        "land": [_rings(polygon) for polygon in land],
        "coasts": [_points(coast) for coast in coasts],
        "lines": _verdict_lines(result, chart) if result.has("boundary_verdict") else {},
        "tracks": _tracks(result, chart, tracked) if len(tracked) else [],
        "notes": _notes(result, chart, n_tracks > 0 and not has_fixes),
    }


def _colours(result: Result, deepest: dict[str, Any]) -> dict[int, list[str]]:
    """Return each label's colour and ink: the result's own, and more for any deeper levels."""
    legend, n = Legend.of(result), len(deepest["figures"])
    if n > result.n_clusters:
        pairs = pairs_on_map(result.bins, np.repeat(*deepest["labels"]))
        legend = legend.resized(n).coloured(pairs_in_tree(pairs, result.tree.parent[:n]))
    colours = dict(enumerate(legend.colours)) | {-1: OUTLIER, BACKGROUND: PALE}
    return {label: [colour, ink_on(colour)] for label, colour in colours.items()}


def _notes(result: Result, chart: Chart, lacks_tracks: bool) -> list[str]:
    notes = []
    if lacks_tracks:
        notes.append(
            "Tracks are left out, because this result lacks the fixes that it was made from. "
            "archive.itinerary.attach(result) joins them."
        )
    if result.has("comovement") and not result.bins.binning.window_length:
        notes.append(
            "These structures move, so a map of bins shows only where they passed. Follow them by "
            "their tracks, or cluster with time_bins=."
        )
    if chart.view and chart.land_scale is None:
        notes.append("Land is left out, because the coastline is too coarse for so small a sea.")
    if result.has("tree_parent") and len(result.tree.parent) > MOST_LEVELS + 1:
        notes.append(
            f"The slider holds the tree's first {MOST_LEVELS} levels and the result's own."
        )
    return notes


def _coverage_classes(samples: IntArray) -> list[tuple[int, str]]:
    """Return the least number of samples in each class, and its colour."""
    least = [n * 10**power for power in range(12) for n in (1, 3) if n * 10**power <= samples.max()]
    colours = colormaps["viridis"](np.linspace(0, 1, len(least)))
    return list(zip(least, map(to_hex, colours), strict=True))


def _windows(result: Result) -> list[tuple[int, str]]:
    """Return the number and the caption of each window that holds a bin."""
    captions = []
    for window, start in window_starts(result).items():
        text = f"{start:.10g}" if isinstance(start, int | float) else str(start)
        captions.append((window, f"Window from {text.removesuffix(' 00:00:00')}"))
    return captions or [(0, "")]


def _layers(result: Result) -> list[str]:
    binning = result.bins.binning
    if (edges := binning.depth_edges) is None:
        return [""]
    units = binning.depth_units or ""
    return [f"Depth {top:g} to {bottom:g} {units}".strip() for top, bottom in pairwise(edges)]


def _rings(polygon: shapely.Polygon) -> list[list[list[float]]]:
    """Return the shore and any lakes, which run the other way and so stay unfilled."""
    rings = shapely.get_rings(shapely.orient_polygons(polygon))
    return [_points(ring) for ring in rings]


def _points(line: shapely.LineString) -> list[list[float]]:
    return shapely.get_coordinates(line).T.round(3).tolist()


def _verdict_lines(result: Result, chart: Chart) -> dict[int, dict[str, list[Any]]]:
    """Return the boundaries by sheet and verdict, as the static map draws them."""
    lines = {}
    for sheet in np.unique(result.bins.sheets).tolist():
        by_verdict = verdict_paths(chart.frame, result, result.bins.sheets == sheet)
        lines[sheet] = {verdict: _listed(chart, paths) for verdict, paths in by_verdict.items()}
    return lines


def _tracks(result: Result, chart: Chart, segments: IntArray) -> list[Any]:
    plane = plane_extent(result.bins.grid, result.bins.keys)
    lines = (track_line(chart.frame, plane, track) for track in gather_segments(result, segments))
    return _listed(chart, map(_thinned, lines))


def _thinned(line: FloatArray) -> FloatArray:
    """Keep at most about `_MOST_POINTS` points, and every gap."""
    stride = 1 + len(line) // _MOST_POINTS
    return line[(np.arange(len(line)) % stride == 0) | np.isnan(line[:, 0])]


def _listed(chart: Chart, lines: Iterable[FloatArray]) -> list[Any]:
    return [[chart.listed(values) for values in line.T] for line in lines]
