"""Lines along the bins' edges, in the style of each boundary's verdict."""

import numpy as np
import pandas as pd
import shapely
from matplotlib.collections import LineCollection
from matplotlib.legend import Legend
from matplotlib.patheffects import withStroke
from matplotlib.transforms import offset_copy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from xdrifter.common import BoolArray, FloatArray, IntArray, distinct_pairs, wrap
from xdrifter.counts import Bins
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import INK, MARKED
from xdrifter.plot.view import Frame
from xdrifter.result import Result
from xdrifter.result.summary import VERDICTS, sides

_SOLID = {"dash_offset": 0, "dash_list": None}
_CASING = [withStroke(linewidth=2.3, foreground="white", dashes=_SOLID)]  # For dark regions.
_STYLES: dict[str, dict[str, object]] = {
    "barrier": {"label": "barrier", "color": "black", "lw": 1.3, "path_effects": _CASING},
    "open": {"label": "open", "color": "white", "lw": 0.5, "zorder": 1.4},
    "tracks_end": {"label": "tracks end", "color": MARKED, "ls": "--", "path_effects": _CASING},
    "too_few": {"label": "too few drifters", "color": INK, "lw": 0.8, "ls": ":", "zorder": 1.4},
}
_LEGEND_GROUND = "#c5cad1"  # White lines must show on it.
_SPECK = 0.1  # A patch under this share of its region's largest gets no outline.
_LONGEST_PIECE = 0.5  # Degrees. Longer lines would not bend with the projection.
_DECIMALS = 7


def draw_boundaries(canvas: Canvas, result: Result, sheet: BoolArray, legend: bool) -> None:
    """Outline the regions of one sheet of bins."""
    by_verdict = verdict_paths(canvas.frame, result, sheet)
    drawn = []
    for verdict, style in _STYLES.items():
        if paths := by_verdict[verdict]:
            lines = LineCollection(paths, gid=verdict, lw=1, zorder=1.5, joinstyle="round")
            lines.update(style | {"in_layout": False})
            drawn.append(canvas.ax.add_collection(lines, autolim=False))
    if legend and drawn:
        ax, figure = canvas.ax, canvas.ax.figure.figure
        below = offset_copy(ax.transAxes, figure, y=-36 if ax.get_xlabel() else -21, units="points")
        key = Legend(
            ax,
            drawn,
            [str(lines.get_label()) for lines in drawn],
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=len(drawn),
            fontsize=8,
            facecolor=_LEGEND_GROUND,
            edgecolor="none",
            framealpha=1,
            borderaxespad=0,
        )
        ax.add_artist(key).set_clip_on(False)
        if canvas.own_figure:
            figure.set_figheight(figure.get_figheight() + 0.3)


def verdict_paths(frame: Frame, result: Result, sheet: BoolArray) -> dict[str, list[FloatArray]]:
    """Return the lines between the regions of one sheet of bins, by verdict."""
    bins, labels = result.bins[sheet], result["bin_cluster"][sheet]
    pairs = touching_bins(bins)
    is_large = in_large_patch(pairs, labels)
    pairs = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
    # Specks get no outline, unless their boundary would then have no line at all.
    is_main = pd.Series(is_large[pairs].all(axis=0))
    has_main = is_main.groupby(list(np.sort(labels[pairs], axis=0))).transform("any")
    pairs = pairs[:, (is_main | ~has_main).to_numpy(bool)]
    by_pair = sides(result).set_index(["cluster", "neighbour"]).verdict
    verdicts = by_pair.reindex(pd.MultiIndex.from_arrays(labels[pairs])).to_numpy()
    return {each: edge_paths(frame, bins, pairs[:, verdicts == each]) for each in VERDICTS}


def touching_bins(bins: Bins) -> IntArray:
    """Return the pairs that share any stretch of an edge, with the western or southern bin first.

    `Bins.neighbours` looks from the middle of each side, which would leave gaps in the lines
    between staggered bands.
    """
    west, east, south, north = bins.outlines
    dx, dy = 0.01 * (east - west), 0.01 * (north - south)
    own = np.arange(len(bins))

    def at(x: FloatArray, y: FloatArray) -> IntArray:
        return bins.find(Bins(bins.binning, bins.grid.keys(x, y), bins.sheets))

    found = [(own, at(east + dx, bins.centres[1]))]
    for x in (west + dx, east - dx):
        found += [(own, at(x, north + dy)), (at(x, south - dy), own)]
    pairs = np.hstack(found)
    first, second = pairs[:, (pairs.min(axis=0) >= 0) & (pairs[0] != pairs[1])]
    return distinct_pairs(first, second, len(bins))


def in_large_patch(pairs: IntArray, labels: IntArray) -> BoolArray:
    inside = pairs[:, labels[pairs[0]] == labels[pairs[1]]]
    links = coo_array((np.ones(inside.shape[1]), tuple(inside)), (len(labels),) * 2)
    _, patch = connected_components(links, directed=False)
    sizes = pd.Series(np.bincount(patch)[patch])
    return (sizes >= _SPECK * sizes.groupby(labels).transform("max")).to_numpy()


def edge_paths(frame: Frame, bins: Bins, pairs: IntArray) -> list[FloatArray]:
    """Join the edges between these pairs into long lines, along which dashes can run."""
    if not pairs.size:
        return []
    west, east, south, north = (edges[pairs] for edges in bins.outlines)
    in_row = south[0] == south[1]
    x = np.where(in_row, east[0], [west.max(axis=0), east.min(axis=0)])
    y = np.where(in_row, [south[0], north[0]], north[0])
    n_pieces = 1
    if bins.grid.sphere:
        n_pieces = int(np.clip(np.ptp([x, y], axis=1).max() / _LONGEST_PIECE, 1, 40))
    # Each piece is a start, a middle and an end.
    steps = 2 * np.arange(n_pieces) + np.arange(3)[:, None]
    x, y = (np.linspace(ends[0], ends[1], 2 * n_pieces + 1)[steps].ravel() for ends in (x, y))
    if bins.grid.sphere:
        x, y = wrap(x.round(_DECIMALS)), y.round(_DECIMALS)
    start, middle, end = np.column_stack(frame.project(x, y)).reshape(3, -1, 2)
    # A piece that leaps over the map's seam has its middle at one end.
    off_centre = np.hypot(*(middle - (start + end) / 2).T)
    pieces = np.stack([start, end], axis=1)[off_centre < np.hypot(*(end - start).T) / 4]
    if not len(pieces):
        return []
    joined = shapely.line_merge(shapely.multilinestrings(pieces))
    return [shapely.get_coordinates(line) for line in shapely.get_parts(joined)]
