"""Maps coloured by cluster."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from xdrifter.common import BoolArray, IntArray, one_of
from xdrifter.plot.boundaries import draw_boundaries
from xdrifter.plot.canvas import Canvas, add_legend, first_sheet, layer_title
from xdrifter.plot.colours import BACKGROUND, cluster_colours, number_regions
from xdrifter.result import Result
from xdrifter.result.legend import Legend, captions
from xdrifter.result.regions import bins_at
from xdrifter.result.summary import chosen_by
from xdrifter.spectral import Status
from xdrifter.tracks.sources import stored

_FAINTEST = 0.1  # A bin that was sampled must not look like one that was not.


def regions(
    result: Result,
    time: Any,
    depth: float | None,
    ax: Axes | None,
    coast: str | None,
    legend: bool,
    numbers: bool,
    boundaries: bool,
) -> Axes:
    """Paint each bin of one window in the colour of its cluster."""
    one_of("numbers", numbers, True, False)
    one_of("boundaries", boundaries, True, False)
    bins, title = sheet_at(result, time, depth)
    if result.n_clusters == 1 and chosen_by(result) == "evidence":
        title = "\n".join(filter(None, [title, "One region: no barrier was found"]))
    if chosen_by(result) == "comovement":
        title = "\n".join(filter(None, [title, "No vortices were found"]))
    canvas, labels = Canvas.of(result, ax, coast), bin_shades(result)[bins]
    key = Legend.of(result)
    canvas.paint(result.bins.keys[bins], cluster_colours(key, labels))
    if title:
        canvas.ax.set_title(title, size="medium", parse_math=False)
    if boundaries and result.has("boundary_verdict"):
        draw_boundaries(canvas, result, bins, legend)
    if numbers:
        x, y = result.bins.centres
        number_regions(canvas.ax, *canvas.frame.project(x[bins], y[bins]), labels, key)
    if legend:
        cluster_legend(canvas, result, key, np.union1d(np.arange(result.n_clusters), labels))
    return canvas.ax


def segments(
    result: Result, when: str, ax: Axes | None, coast: str | None, legend: bool, size: float | None
) -> Axes:
    """Mark the ``"start"`` or the ``"end"`` of each segment."""
    canvas, labels = Canvas.of(result, ax, coast), segment_shades(result)
    key = Legend.of(result)
    canvas.scatter(*result.segments.positions(when), cluster_colours(key, labels), size)
    if legend:
        cluster_legend(canvas, result, key, np.union1d(np.arange(result.n_clusters), labels))
    return canvas.ax


def segment_shades(result: Result) -> IntArray:
    """Return the segments' labels, with `BACKGROUND` set apart from the other -1."""
    return np.where(result["segment_status"] == Status.BACKGROUND, BACKGROUND, result.labels)


def bin_shades(result: Result) -> IntArray:
    # The background is the only -1 that votes, so it won every unlabelled bin that it visits.
    visited = result.counts.matrix[segment_shades(result) == BACKGROUND].sum(axis=0) > 0
    return np.where(visited & (result["bin_cluster"] < 0), BACKGROUND, result["bin_cluster"])


def cluster_legend(canvas: Canvas, result: Result, key: Legend, listed: IntArray) -> None:
    """List these labels, with the background and -1 last."""
    labels = sorted(listed.tolist(), key=lambda label: label < 0)
    special = {BACKGROUND: "background", -1: result.method.unlabelled}
    names = captions(result.dataset, [special.get(label, label) for label in labels])
    add_legend(canvas, names, cluster_colours(key, np.array(labels)), "Cluster")


def stability(
    result: Result, depth: float | None, ax: Axes | None, coast: str | None, legend: bool
) -> Axes:
    """Paint each bin in its cluster's colour, the paler the lower its confidence."""
    if "bin_confidence" not in result.dataset:
        raise ValueError(
            "This result has no bin_confidence. Call out = out.itinerary.stability() first."
        )
    bins, window = sheet_at(result, None, depth)
    canvas, labels = Canvas.of(result, ax, coast), result["bin_cluster"][bins]
    key = Legend.of(result)
    colours = cluster_colours(key, labels)
    # Squared, because a toss-up between two regions still scores a half.
    colours[:, 3] = _FAINTEST + (1 - _FAINTEST) * result["bin_confidence"][bins] ** 2
    canvas.paint(result.bins.keys[bins], colours)
    title = "Pale where halves of the drifters disagree"
    canvas.ax.set_title(f"{window}\n{title}" if window else title, size="medium", parse_math=False)
    x, y = result.bins.centres
    number_regions(canvas.ax, *canvas.frame.project(x[bins], y[bins]), labels, key)
    if legend:
        regions = captions(result.dataset, range(result.n_clusters))
        scores = zip(regions, result["cluster_stability"], strict=True)
        names = [f"{region}: {score:.2f}" for region, score in scores]
        add_legend(canvas, names, cluster_colours(key, np.arange(len(names))), "Stability")
    return canvas.ax


def sheet_at(result: Result, time: Any, depth: float | None) -> tuple[BoolArray, str]:
    """Return the bins of one window and layer, by default the first, and a title if any."""
    bins = first_sheet(result.bins, bins_at(result, time, depth))
    titles = [layer_title(result.bins[bins])]
    if "bin_time" in result.recipe.coords:
        start = stored(result.dataset.variables["bin_time"])[int(bins.argmax())]
        titles.insert(0, f"Window from {_spell(start)}")
    return bins, ", ".join(filter(None, titles))


def _spell(variable: xr.Variable) -> str:
    time = xr.decode_cf(xr.Dataset({"start": variable}), decode_timedelta=True)["start"].values[()]
    if isinstance(time, np.datetime64):
        time = pd.Timestamp(time).round("s")
    elif isinstance(time, np.timedelta64):
        time = pd.Timedelta(time).round("s")
    elif isinstance(time, np.number):
        return f"time {time:.{np.finfo(np.result_type(time, 1.0)).precision}g}"
    return str(time).removesuffix(" 00:00:00")
