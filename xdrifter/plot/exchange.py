"""The regions, with arrows for the drifters that pass between them."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from xdrifter.analysis.exchange import (
    FEW_DRIFTERS,
    binning_of,
    checked_exchange,
    legend_of,
    main_flows,
    named_regions_of,
)
from xdrifter.analysis.named_regions import NamedRegions
from xdrifter.common import Array, BoolArray, FloatArray, wrap
from xdrifter.counts import Bins
from xdrifter.counts.grids import RegularGrid
from xdrifter.options import is_auto
from xdrifter.plot.canvas import BinImage, Canvas, first_sheet, layer_title
from xdrifter.plot.colours import BACKGROUND, INK, badge, cluster_colours
from xdrifter.plot.spreading import in_points, spread
from xdrifter.plot.view import Frame
from xdrifter.result.legend import Legend
from xdrifter.spelling import percent

_TINT = np.array([1, 1, 1, 0.6])
_WIDEST_POINTS = 5.0
_LEGEND_INCHES = 1.3
_FEW_POINTS = 1.2
_LETTER_POINTS, _BADGE_POINTS = 5, 12
_BULGE_POINTS = 9  # At most, so that long arrows stay on the map.


def exchange(
    dataset: xr.Dataset, depth: float | None, ax: Axes | None, coast: str | None, minimum: Any
) -> Axes:
    """Draw an arrow for each main flow, or for each with a probability of `minimum` or more."""
    dataset = checked_exchange(dataset)
    if not is_auto(minimum) and not (isinstance(minimum, Real) and 0 <= float(minimum) <= 1):
        raise ValueError(f"minimum must be 'auto' or a probability from 0 to 1, not {minimum!r}.")
    binning, named, legend = binning_of(dataset), named_regions_of(dataset), legend_of(dataset)
    grid, labels = binning.grid, dataset["cluster_number"].values
    if named is None:
        bins = Bins.read(binning, dataset.variables)
        layer = first_sheet(bins, bins.at(depth=depth))
        keys, painted = bins.keys[layer], dataset["bin_cluster"].values[layer]
        canvas, subtitle = Canvas(grid, keys, ax, coast), layer_title(bins[layer])
        canvas.paint(keys, _tints(legend, labels, painted))
    elif depth is not None:
        raise ValueError("Named regions have no layers. Leave depth= out.")
    else:
        tints = _tints(legend, labels, list(named.regions))
        canvas, subtitle, painted = _named_canvas(named, tints, grid.sphere, ax, coast), "", labels

    middles = np.column_stack([dataset[f"region_{axis}"].values for axis in grid.axes])
    places = np.column_stack(canvas.frame.project(*middles.T))
    shown = np.isfinite(places).all(axis=1) & np.isin(labels, painted)
    flows, few = _flows(dataset)
    drawn = (main_flows(flows) if is_auto(minimum) else flows >= minimum) & (flows > 0)
    drawn &= np.outer(shown, [*shown, True])
    left_out = _left_out(flows, drawn)
    texts = [name or str(label) for name, label in zip(legend.names, labels, strict=True)]
    notes = [
        f"{percent(share, 0)}{'?' if is_unsure else ''} elsewhere" if is_drawn else ""
        for share, is_unsure, is_drawn in zip(flows[:, -1], few[:, -1], drawn[:, -1], strict=True)
    ]
    sizes = np.array([_size(text, note) for text, note in zip(texts, notes, strict=True)])
    homes, badges = places.copy(), {}
    places[shown] = spread(canvas.ax, places[shown], sizes[shown])
    for index in np.flatnonzero(shown).tolist():
        x, y = places[index]
        badges[index] = badge(canvas.ax, x, y, texts[index], legend.colours[index])
        if notes[index]:
            _note(canvas.ax, x, y, notes[index])
        # A dot, which the badge hides unless it had to move, marks where the region is.
        leader = Line2D(*np.transpose([homes[index], places[index]]), lw=0.6, color=INK, ls=":")
        leader.set(marker="o", markersize=2.5, markevery=[0], zorder=3, in_layout=False)
        canvas.ax.add_artist(leader)

    flows, few, drawn = flows[:, :-1], few[:, :-1], drawn[:, :-1]
    if drawn.any():
        canvas.ax.add_artist(_BadgeEdges(list(badges.values())))
        # A small region's chance crossing would set the scale, and leave real flows as hairlines.
        measured = flows[drawn & ~few]
        for origin, destination in np.argwhere(drawn):
            share = flows[origin, destination]
            width = None if few[origin, destination] else _width(share, measured.max())
            start, leaves = places[origin], badges.get(origin)
            if grid.sphere and (seam := _seam(canvas, middles[origin], middles[destination])):
                _arrow(canvas.ax, start, seam[0], width, leaves, None)
                start, leaves = seam[1], None
            _arrow(canvas.ax, start, places[destination], width, leaves, badges[destination])
        _legend(canvas, measured, bool(few[drawn].any()))
    lag = dataset.attrs["lag"]
    subject = "Each region's main flows" if is_auto(minimum) else "Exchange"
    title = f"{subject} after {lag if isinstance(lag, str) else format(lag, 'g')}"
    title = f"{', '.join(filter(None, [title, subtitle]))}\n{left_out}"
    canvas.ax.set_title(title, size="medium", parse_math=False, wrap=True)
    return canvas.ax


def _flows(dataset: xr.Dataset) -> tuple[FloatArray, BoolArray]:
    """Return what each region passes to each other and, last, elsewhere; and which are unsure."""

    def with_elsewhere(name: str, rest: str) -> Array:
        between = dataset[name].transpose("origin", "destination").values
        return np.column_stack([between, dataset.get(rest, np.zeros(len(between)))])

    flows = np.nan_to_num(with_elsewhere("probability", "elsewhere"))
    np.fill_diagonal(flows, 0)
    return flows, with_elsewhere("drifters", "elsewhere_drifters") < FEW_DRIFTERS


def _size(text: str, note: str) -> tuple[float, float]:
    width = _LETTER_POINTS * max(len(text) + 1, 0.7 * len(note))
    return width, _BADGE_POINTS * (2.2 if note else 1)


def _note(ax: Axes, x: float, y: float, text: str) -> None:
    """Write under a badge."""
    note = ax.annotate(text, (x, y), (0, -9), textcoords="offset points", ha="center", va="top")
    note.set(size=6.5, color=INK, zorder=4, in_layout=False)
    note.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0})


def _left_out(flows: FloatArray, drawn: BoolArray) -> str:
    n, rest = np.count_nonzero(flows), flows[(flows > 0) & ~drawn]
    if not n:
        return "No drifter passed between the regions"
    if not len(rest):
        return "Every flow is drawn"
    return f"{len(rest):,} of {n:,} flows left out, with probabilities up to {rest.max():.2g}"


def _tints(legend: Legend, labels: Array, wanted: Any) -> FloatArray:
    """Return the pale colours of the `wanted` labels. Those selected away are the palest."""
    places = pd.Index(labels).get_indexer(wanted)
    places[(places < 0) & (pd.Index(wanted) != -1)] = BACKGROUND
    return cluster_colours(legend, places) * _TINT


class _RegionImage(BinImage):
    """Named regions, with their own edges in place of those of bins."""

    def __init__(
        self, frame: Frame, grid: RegularGrid, named: NamedRegions, rgba: FloatArray
    ) -> None:
        super().__init__(frame, grid, np.arange(len(rgba)), rgba)
        self._named = named

    def _colours_at(self, x: FloatArray, y: FloatArray) -> Array:
        return self._rgba.take(self._named.at(x, y), axis=0)


class _BadgeEdges(Artist):
    """Finds the edges at which arrows stop, since the badges are drawn after those."""

    def __init__(self, badges: list[Text]) -> None:
        super().__init__()
        self._badges = badges
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        for text in self._badges:
            text.update_bbox_position_size(renderer)


def _named_canvas(
    named: NamedRegions, rgba: FloatArray, sphere: bool, ax: Axes | None, coast: str | None
) -> Canvas:
    """Frame the regions by small bins that are spread over them, and paint them."""
    boxes = np.array([region.box for region in named.regions.values()])
    size = np.max(boxes[:, 1::2] - boxes[:, ::2]) / 50
    grid = RegularGrid(np.clip(size, 1e-4, 1) if sphere else size, sphere)
    meshes = [np.meshgrid(np.linspace(*box[:2]), np.linspace(*box[2:])) for box in boxes]
    keys = np.unique([grid.keys(x.ravel(), y.ravel()) for x, y in meshes])
    canvas = Canvas(grid, keys, ax, coast)
    canvas.ax.add_artist(_RegionImage(canvas.frame, grid, named, rgba)).set_zorder(1)
    return canvas


def _seam(canvas: Canvas, start: FloatArray, end: FloatArray) -> list[FloatArray]:
    """Return where the short way between two positions leaves the map and re-enters, if it does."""
    way = np.linspace(start, [start[0] + wrap(end[0] - start[0]), end[1]], 200)
    points = np.column_stack(canvas.frame.project(*way.T))
    steps = np.nan_to_num(np.linalg.norm(np.diff(points, axis=0), axis=1))
    jump = steps.argmax()
    return list(points[jump : jump + 2]) if steps[jump] > steps.sum() / 4 else []


def _width(probability: float, largest: float) -> float:
    # Small regions empty fastest, so widths in proportion would leave the gyres hairlines.
    return max(_WIDEST_POINTS * (probability / largest) ** 0.5, 0.6)


def _arrow(
    ax: Axes,
    start: FloatArray,
    end: FloatArray,
    width: float | None,
    leaves: Text | None,
    reaches: Text | None,
) -> None:
    """Every arrow bends to its own right, so that the way back lies beside the way there.

    One without a `width` rests on too few drifters, and is hollow.
    """
    colour, rim = ("white", INK) if width is None else (INK, "white")
    width = width or _FEW_POINTS
    head = 2 * width + 3.5
    length = np.linalg.norm(np.subtract(*in_points(ax, np.array([start, end]))))
    arrow = FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle=f"simple,tail_width={width},head_width={head},head_length={head}",
        connectionstyle=f"arc3,rad={2 * _BULGE_POINTS / max(length, 10 * _BULGE_POINTS):.3f}",
        patchA=leaves.get_bbox_patch() if leaves else None,
        patchB=reaches.get_bbox_patch() if reaches else None,
        shrinkA=1,
        shrinkB=2,
        facecolor=colour,
        linewidth=0,
        path_effects=[withStroke(linewidth=1, foreground=rim)],
        zorder=3.5 - width / 100,
    )
    ax.add_artist(arrow).set_in_layout(False)


def _legend(canvas: Canvas, measured: FloatArray, has_few: bool) -> None:
    keys = {}
    if len(measured):
        for level in np.geomspace(measured.max(), measured.min(), 3):
            width = _width(level, measured.max())
            keys[f"{level:.2g}"] = Line2D([], [], lw=width, color=INK, solid_capstyle="butt")
    if has_few:
        rim = withStroke(linewidth=3.4, foreground=INK)
        keys[f"unsure: under\n{FEW_DRIFTERS} drifters"] = Line2D(
            [], [], lw=2, color="white", snap=False, path_effects=[rim]
        )
    canvas.ax.legend(
        list(keys.values()),
        list(keys),
        title="Probability",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize=8,
        title_fontsize=9,
    )
    if canvas.own_figure:
        figure = canvas.ax.figure.figure
        figure.set_figwidth(figure.get_figwidth() + _LEGEND_INCHES)
