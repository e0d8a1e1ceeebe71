"""Maps coloured by cluster."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from xdrifter.common import IntArray, one_of
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import BACKGROUND, cluster_colours
from xdrifter.plot.legend import add_legend
from xdrifter.plot.numbers import number_regions
from xdrifter.plot.window import window_at
from xdrifter.result import Result
from xdrifter.spectral import Status


def regions(
    result: Result, time: Any, ax: Axes | None, coast: str | None, legend: bool, numbers: bool
) -> Axes:
    """Paint each bin of one window in the colour of its cluster."""
    one_of("numbers", numbers, True, False)
    bins, title = window_at(result, time)
    canvas, labels = Canvas.of(result, ax, coast), _bin_shades(result)[bins]
    canvas.paint(result.counts.keys[bins], cluster_colours(labels))
    if title:
        canvas.ax.set_title(title, size="medium", parse_math=False)
    if numbers:
        x, y = result.positions("bin")
        number_regions(canvas.ax, *canvas.frame.project(x[bins], y[bins]), labels)
    if legend:
        cluster_legend(canvas, result, np.union1d(range(result.n_clusters), labels))
    return canvas.ax


def segments(
    result: Result, when: str, ax: Axes | None, coast: str | None, legend: bool, size: float | None
) -> Axes:
    """Mark the ``"start"`` or the ``"end"`` of each segment."""
    canvas, labels = Canvas.of(result, ax, coast), segment_shades(result)
    canvas.scatter(*result.positions(f"segment_{when}"), cluster_colours(labels), size)
    if legend:
        cluster_legend(canvas, result, np.union1d(range(result.n_clusters), labels))
    return canvas.ax


def segment_shades(result: Result) -> IntArray:
    """Return the segments' labels, with `BACKGROUND` set apart from the other -1."""
    return np.where(result["segment_status"] == Status.BACKGROUND, BACKGROUND, result.labels)


def _bin_shades(result: Result) -> IntArray:
    # The background is the only -1 that votes, so it won every unlabelled bin that it visits.
    visited = result.counts.matrix[segment_shades(result) == BACKGROUND].sum(axis=0) > 0
    return np.where(visited & (result["bin_cluster"] < 0), BACKGROUND, result["bin_cluster"])


def cluster_legend(canvas: Canvas, result: Result, listed: IntArray) -> None:
    """List these labels, with the background and -1 last."""
    labels = sorted(listed.tolist(), key=lambda label: label < 0)
    by_distance = "radius" in result.parameters["method"]
    special = {BACKGROUND: "background", -1: "too little overlap" if by_distance else "none"}
    names = [special.get(label, str(label)) for label in labels]
    add_legend(canvas, names, cluster_colours(np.array(labels)), "Cluster")
