"""Two results in matched colours, and the bins that changed."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_rgba_array
lazy import matplotlib.pyplot as plt

from xdrifter.analysis.comparison import is_comparison
from xdrifter.common import Array
from xdrifter.counts import Binning, Bins
from xdrifter.counts.grids import Bounds
from xdrifter.plot.canvas import Canvas, add_legend, first_sheet, layer_title
from xdrifter.plot.colours import MARKED, PALE, cluster_colours, number_regions
from xdrifter.plot.view import View
from xdrifter.result import Recipe
from xdrifter.result.legend import Legend, captions

_PANEL_INCHES = np.array([6.0, 3.4])
_LEGEND_INCHES = 0.9
_DOUBTFUL = "#f3c58f"
_WIDE = 1.5  # Maps that are wider than this, for their height, are stacked.


def comparison(table: xr.Dataset, depth: float | None, axes: Any, coast: str | None) -> Array:
    """Draw three maps. With ``time_bins`` they show the first window."""
    if not is_comparison(table):
        raise ValueError(
            "This Dataset is no comparison. Call this on what a.itinerary.compare(b) returns."
        )
    bins = Bins.read(
        Binning.of(Recipe.counting_in(table.bin_changed.attrs["parameters"])), table.variables
    )
    shown = first_sheet(bins, bins.at(depth=depth))
    table, bins = table.isel(bin=shown), bins[shown]
    grid, keys, (x, y), labels = bins.grid, bins.keys, bins.centres, table.bin_cluster.values
    if axes is None:
        axes = _new_panels(grid.bounds(keys), grid.sphere)
    axes = np.ravel(axes)
    if len(axes) != 3:
        raise ValueError(
            f"A comparison has 3 panels, but axes holds {len(axes)}. Pass those of "
            "plt.subplots(1, 3)."
        )

    window = "earliest window" if bins.binning.window_length else ""
    *maps, change = (Canvas(grid, keys, ax, coast) for ax in axes)
    legend = Legend.stored_in(table).resized(labels.max() + 1).coloured()
    for side, canvas in enumerate(maps):
        seen = table.bin_samples.values[side] > 0
        canvas.paint(keys[seen], cluster_colours(legend, labels[side])[seen])
        number_regions(canvas.ax, *canvas.frame.project(x, y), labels[side], legend)
        name = str(table.result.values[side])
        canvas.ax.set_title(
            ", ".join(filter(None, [name[:1].upper() + name[1:], window, layer_title(bins)])),
            size="medium",
            parse_math=False,
        )

    if len(named := np.flatnonzero(legend.names)):
        add_legend(maps[0], captions(table, named), cluster_colours(legend, named), "Cluster")

    names, colours = ["same", "changed"], to_rgba_array([PALE, MARKED])
    kinds = table.bin_changed.values.astype(int)
    if "bin_change_supported" in table:
        names = ["same", "differs, not supported", "changed, p ≤ 0.05"]
        colours = to_rgba_array([PALE, _DOUBTFUL, MARKED])
        kinds += table.bin_change_supported.values
    shades = colours[kinds]
    shades[:, 3] = (labels >= 0).all(axis=0)
    change.paint(keys, shades)
    title = f"Adjusted Rand index {float(table.adjusted_rand):.2f}"
    if "p_value" in table:
        title += f", p = {float(table.p_value):.2g}"
    if bins.binning.has_sheets:
        title += f"\nover all {'windows' if window else 'layers'}"
    change.ax.set_title(title, size="medium")
    add_legend(change, names, colours, "Bins")
    return axes


def _new_panels(bounds: Bounds, sphere: bool) -> Array:
    west, east, south, north = bounds
    ratio, projection = (east.max() - west.min()) / (north.max() - south.min()), None
    if sphere:
        view = View.around(bounds)
        ratio = 1 if view.polar else view.width / (view.north - view.south)
        projection = view.projection()
    rows, columns = (3, 1) if ratio > _WIDE else (1, 3)
    panel = np.maximum(np.array([ratio, 1]) * np.min(_PANEL_INCHES / [ratio, 1]), 1.5) + 0.6
    inches = panel * [columns, rows] + [_LEGEND_INCHES, 0]
    figure = plt.figure(figsize=tuple(inches), dpi=150, layout="compressed")
    return np.ravel(figure.subplots(rows, columns, subplot_kw={"projection": projection}))
