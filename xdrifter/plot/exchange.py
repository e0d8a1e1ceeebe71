"""The regions, with arrows for the drifters that pass between them."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from xdrifter.analysis.exchange import binning_of, checked_exchange, named_regions_of
from xdrifter.analysis.named_regions import NamedRegions
from xdrifter.common import Array, FloatArray, IntArray, wrap
from xdrifter.counts import Bins
from xdrifter.counts.grids import RegularGrid
from xdrifter.plot.canvas import BinImage, Canvas, first_sheet, layer_title
from xdrifter.plot.colours import INK, badge, cluster_colours
from xdrifter.plot.view import Frame

_TINT = np.array([1, 1, 1, 0.45])
_WIDEST_POINTS = 5.0
_LEGEND_INCHES = 1.0


def exchange(
    dataset: xr.Dataset, depth: float | None, ax: Axes | None, coast: str | None, minimum: Any
) -> Axes:
    """Draw an arrow for each passage to another region with a probability of `minimum` or more."""
    dataset = checked_exchange(dataset)
    if not isinstance(minimum, Real) or not 0 <= float(minimum) <= 1:
        raise ValueError(f"minimum must be a probability from 0 to 1, not {minimum!r}.")
    binning, named, labels = binning_of(dataset), named_regions_of(dataset), colour_numbers(dataset)
    grid = binning.grid
    if named is None:
        bins = Bins.read(binning, dataset.variables)
        layer = first_sheet(bins, bins.at(depth=depth))
        keys, painted = bins.keys[layer], dataset["bin_cluster"].values[layer]
        canvas, subtitle = Canvas(grid, keys, ax, coast), layer_title(bins[layer])
        canvas.paint(keys, cluster_colours(painted) * _TINT)
    elif depth is not None:
        raise ValueError("Named regions have no layers. Leave depth= out.")
    else:
        canvas, subtitle, painted = _named_canvas(named, grid.sphere, ax, coast), "", labels

    middles = np.column_stack([dataset[f"region_{axis}"].values for axis in grid.axes])
    places = np.column_stack(canvas.frame.project(*middles.T))
    shown = np.isfinite(places).all(axis=1) & np.isin(labels, painted)
    names = dataset["origin"].values[shown]
    badges = {}
    for index, label, name in zip(np.flatnonzero(shown), labels[shown], names, strict=True):
        badge(canvas.ax, places[index, 0], places[index, 1], label)
        badges[index] = canvas.ax.texts[-1]
        badges[index].set(text=str(name), parse_math=False)

    probability = dataset["probability"].transpose("origin", "destination").values
    drawn = (probability >= minimum) & (probability > 0) & np.outer(shown, shown)
    np.fill_diagonal(drawn, False)
    lag = dataset.attrs["lag"]
    title = f"Exchange after {lag if isinstance(lag, str) else format(lag, 'g')}"
    title = ", ".join(filter(None, [title, subtitle]))
    if drawn.any():
        canvas.ax.add_artist(_BadgeEdges(list(badges.values())))
        largest = probability[drawn].max()
        for origin, destination in np.argwhere(drawn):
            width = _width(probability[origin, destination], largest)
            start, leaves = places[origin], badges.get(origin)
            if grid.sphere and (seam := _seam(canvas, middles[origin], middles[destination])):
                _arrow(canvas.ax, start, seam[0], width, leaves, None)
                start, leaves = seam[1], None
            _arrow(canvas.ax, start, places[destination], width, leaves, badges[destination])
        _legend(canvas, probability[drawn].min(), largest)
    else:
        title += f": none reaches a probability of {minimum:g}" if minimum else ": none"
    canvas.ax.set_title(title, size="medium", parse_math=False)
    return canvas.ax


def colour_numbers(dataset: xr.Dataset) -> IntArray:
    """Return the number that gives each region of an exchange its colour."""
    labels, named = dataset["cluster_number"].values, named_regions_of(dataset)
    if named is None:
        return labels
    numbers = {name: number for number, name in enumerate(named.regions)}
    return np.array([numbers.get(label, -1) for label in labels])


class _RegionImage(BinImage):
    """Named regions, with their own edges in place of those of bins."""

    def __init__(self, frame: Frame, grid: RegularGrid, named: NamedRegions) -> None:
        numbers = np.arange(len(named.regions))
        super().__init__(frame, grid, numbers, cluster_colours(numbers) * _TINT)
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


def _named_canvas(named: NamedRegions, sphere: bool, ax: Axes | None, coast: str | None) -> Canvas:
    """Frame the regions by small bins that are spread over them, and paint them."""
    boxes = np.array([region.box for region in named.regions.values()])
    size = np.max(boxes[:, 1::2] - boxes[:, ::2]) / 50
    grid = RegularGrid(np.clip(size, 1e-4, 1) if sphere else size, sphere)
    meshes = [np.meshgrid(np.linspace(*box[:2]), np.linspace(*box[2:])) for box in boxes]
    keys = np.unique([grid.keys(x.ravel(), y.ravel()) for x, y in meshes])
    canvas = Canvas(grid, keys, ax, coast)
    canvas.ax.add_artist(_RegionImage(canvas.frame, grid, named)).set_zorder(1)
    return canvas


def _seam(canvas: Canvas, start: FloatArray, end: FloatArray) -> list[FloatArray]:
    """Return where the short way between two positions leaves the map and re-enters, if it does."""
    way = np.linspace(start, [start[0] + wrap(end[0] - start[0]), end[1]], 200)
    points = np.column_stack(canvas.frame.project(*way.T))
    steps = np.nan_to_num(np.linalg.norm(np.diff(points, axis=0), axis=1))
    jump = steps.argmax()
    return list(points[jump : jump + 2]) if steps[jump] > steps.sum() / 4 else []


def _width(probability: float, largest: float) -> float:
    return max(_WIDEST_POINTS * probability / largest, 0.4)


def _arrow(
    ax: Axes,
    start: FloatArray,
    end: FloatArray,
    width: float,
    leaves: Text | None,
    reaches: Text | None,
) -> None:
    """Every arrow bends to its own right, so that the way back lies beside the way there."""
    head = 2 * width + 3.5
    arrow = FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle=f"simple,tail_width={width},head_width={head},head_length={head}",
        connectionstyle="arc3,rad=0.2",
        patchA=leaves.get_bbox_patch() if leaves else None,
        patchB=reaches.get_bbox_patch() if reaches else None,
        shrinkA=1,
        shrinkB=2,
        facecolor=INK,
        linewidth=0,
        path_effects=[withStroke(linewidth=1, foreground="white")],
        zorder=3.5 - width / 100,
    )
    ax.add_artist(arrow).set_in_layout(False)


def _legend(canvas: Canvas, smallest: float, largest: float) -> None:
    levels = sorted({float(f"{p:.2g}") for p in np.geomspace(smallest, largest, 3)}, reverse=True)
    canvas.ax.legend(
        [
            Line2D([], [], linewidth=_width(level, largest), color=INK, solid_capstyle="butt")
            for level in levels
        ],
        [f"{level:g}" for level in levels],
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
