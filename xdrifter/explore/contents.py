"""All that the page shows, as JSON. The page draws it, and computes no figure of its own."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_hex

from xdrifter.common import FloatArray, IntArray
from xdrifter.explore.chart import Chart, edges_of
from xdrifter.explore.levels import MOST_LEVELS, levels, run_lengths
from xdrifter.plot.boundaries import edge_paths, in_large_patch, touching_bins
from xdrifter.plot.colours import BACKGROUND, cluster_colours, ink_on
from xdrifter.plot.lines import track_line
from xdrifter.plot.tracks import choose_segments, gather_segments
from xdrifter.result import Result
from xdrifter.result.archive import can_select
from xdrifter.result.summary import VERDICTS, sides

_MOST_POINTS = 400  # Of one track.


def contents(result: Result, chart: Chart, n_tracks: int, seed: int) -> dict[str, Any]:
    """Return the data that explorer.js reads."""
    bins, has_fixes = result.bins, can_select(result.dataset, result.recipe)
    tracked = np.empty(0, int)
    if n_tracks and has_fixes:
        tracked = choose_segments(result.labels, np.unique(result.labels), n_tracks, seed)
    found = levels(result, tracked)
    sizes = [len(level["figures"]) for level in found]
    labels = np.arange(BACKGROUND, max(sizes))
    land = chart.land()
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
        "colours": {
            label: [to_hex(colour), ink_on(colour)]
            for label, colour in zip(labels.tolist(), cluster_colours(labels), strict=True)
        },
        "land": [_rings(polygon) for polygon in land],
        "lines": _verdict_lines(result, chart) if result.has("boundary_verdict") else {},
        "tracks": _tracks(result, chart, tracked) if len(tracked) else [],
        "notes": _notes(result, chart, n_tracks > 0 and not has_fixes),
    }


def _notes(result: Result, chart: Chart, lacks_tracks: bool) -> list[str]:
    notes = []
    if lacks_tracks:
        notes.append(
            "Tracks are left out, because this result lacks the fixes that it was made from. "
            "archive.itinerary.attach(result) joins them."
        )
    if chart.view and not chart.shows_land:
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
    if not result.has("bin_time"):
        return [(0, "")]
    windows, first = np.unique(result.bins.windows, return_index=True)
    starts = result.clock.variable("time", result.clock.seconds(result["bin_time"][first]))
    decoded = xr.decode_cf(xr.Dataset({"start": starts}), decode_timedelta=False).start.values
    spelled = (f"{t:.10g}" if isinstance(t, int | float) else str(t) for t in pd.Index(decoded))
    captions = (f"Window from {text.removesuffix(' 00:00:00')}" for text in spelled)
    return list(zip(windows.tolist(), captions, strict=True))


def _layers(result: Result) -> list[str]:
    binning = result.bins.binning
    if (edges := binning.depth_edges) is None:
        return [""]
    units = binning.depth_units or ""
    return [f"Depth {top:g} to {bottom:g} {units}".strip() for top, bottom in pairwise(edges)]


def _rings(polygon: shapely.Polygon) -> list[list[list[float]]]:
    """Return the shore and any lakes, which run the other way and so stay unfilled."""
    rings = shapely.get_rings(shapely.orient_polygons(polygon))
    return [shapely.get_coordinates(ring).T.round(3).tolist() for ring in rings]


def _verdict_lines(result: Result, chart: Chart) -> dict[int, dict[str, list[Any]]]:
    """Return the boundaries by sheet and verdict, as the static map draws them."""
    by_pair = sides(result).set_index(["cluster", "neighbour"]).verdict
    lines = {}
    for sheet in np.unique(result.bins.sheets).tolist():
        chosen = result.bins.sheets == sheet
        bins, labels = result.bins[chosen], result["bin_cluster"][chosen]
        pairs = touching_bins(bins)
        pairs = pairs[:, in_large_patch(pairs, labels)[pairs].all(axis=0)]
        verdicts = by_pair.reindex(pd.MultiIndex.from_arrays(labels[pairs])).to_numpy()
        lines[sheet] = {
            verdict: _listed(chart, edge_paths(chart.frame, bins, pairs[:, verdicts == verdict]))
            for verdict in VERDICTS
        }
    return lines


def _tracks(result: Result, chart: Chart, segments: IntArray) -> list[Any]:
    west, east, south, north = result.bins.outlines
    extent = np.array([east.max() - west.min(), north.max() - south.min()])
    plane = None if result.bins.grid.sphere else extent
    lines = (track_line(chart.frame, plane, track) for track in gather_segments(result, segments))
    return _listed(chart, map(_thinned, lines))


def _thinned(line: FloatArray) -> FloatArray:
    """Keep at most about `_MOST_POINTS` points, and every gap."""
    stride = 1 + len(line) // _MOST_POINTS
    return line[(np.arange(len(line)) % stride == 0) | np.isnan(line[:, 0])]


def _listed(chart: Chart, lines: Iterable[FloatArray]) -> list[Any]:
    return [[chart.listed(values) for values in line.T] for line in lines]
