"""The regions, with arrows for the drifters that pass between them."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke

from xdrifter.analysis.exchange import read_exchange
from xdrifter.common import FloatArray, wrap
from xdrifter.plot.canvas import Canvas, first_sheet, layer_title
from xdrifter.plot.colours import INK, badge, cluster_colours

_WIDEST_POINTS = 5.0
_LEGEND_INCHES = 1.0


def exchange(
    dataset: xr.Dataset, depth: float | None, ax: Axes | None, coast: str | None, minimum: Any
) -> Axes:
    """Draw an arrow for each passage to another region with a probability of `minimum` or more."""
    bins = read_exchange(dataset)
    layer = first_sheet(bins, bins.at(depth=depth))
    grid, keys, painted = bins.grid, bins.keys[layer], dataset["bin_cluster"].values[layer]
    if not isinstance(minimum, Real) or not 0 <= float(minimum) <= 1:
        raise ValueError(f"minimum must be a probability from 0 to 1, not {minimum!r}.")
    canvas = Canvas(grid, keys, ax, coast)
    canvas.paint(keys, cluster_colours(painted) * [1, 1, 1, 0.45])

    middles = np.column_stack([dataset[f"region_{axis}"].values for axis in grid.axes])
    places, labels = np.column_stack(canvas.frame.project(*middles.T)), dataset["origin"].values
    shown = np.isfinite(places).all(axis=1) & np.isin(labels, painted)
    for label, (x, y) in zip(labels[shown], places[shown], strict=True):
        badge(canvas.ax, x, y, label)

    probability = dataset["probability"].transpose("origin", "destination").values
    drawn = (probability >= minimum) & (probability > 0) & np.outer(shown, shown)
    np.fill_diagonal(drawn, False)
    lag = dataset.attrs["lag"]
    title = f"Exchange after {lag if isinstance(lag, str) else format(lag, 'g')}"
    title = ", ".join(filter(None, [title, layer_title(bins[layer])]))
    if drawn.any():
        largest = probability[drawn].max()
        for origin, destination in np.argwhere(drawn):
            width = _width(probability[origin, destination], largest)
            start = places[origin]
            if grid.sphere and (seam := _seam(canvas, middles[origin], middles[destination])):
                _arrow(canvas.ax, start, seam[0], width)
                start = seam[1]
            _arrow(canvas.ax, start, places[destination], width)
        _legend(canvas, probability[drawn].min(), largest)
    else:
        title += f": none reaches a probability of {minimum:g}" if minimum else ": none"
    canvas.ax.set_title(title, size="medium", parse_math=False)
    return canvas.ax


def _seam(canvas: Canvas, start: FloatArray, end: FloatArray) -> list[FloatArray]:
    """Return where the short way between two positions leaves the map and re-enters, if it does."""
    way = np.linspace(start, [start[0] + wrap(end[0] - start[0]), end[1]], 200)
    points = np.column_stack(canvas.frame.project(*way.T))
    steps = np.nan_to_num(np.linalg.norm(np.diff(points, axis=0), axis=1))
    jump = steps.argmax()
    return list(points[jump : jump + 2]) if steps[jump] > steps.sum() / 4 else []


def _width(probability: float, largest: float) -> float:
    return max(_WIDEST_POINTS * probability / largest, 0.4)


def _arrow(ax: Axes, start: FloatArray, end: FloatArray, width: float) -> None:
    """Every arrow bends to its own right, so that the way back lies beside the way there."""
    head = 2 * width + 3.5
    arrow = FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle=f"simple,tail_width={width},head_width={head},head_length={head}",
        connectionstyle="arc3,rad=0.2",
        shrinkA=7,
        shrinkB=8,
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
