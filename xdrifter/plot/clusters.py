"""Maps coloured by cluster."""

import numpy as np
from matplotlib.axes import Axes

from xdrifter.common import IntArray
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import cluster_colours
from xdrifter.plot.legend import add_legend
from xdrifter.plot.numbers import number_regions
from xdrifter.result import Result


def regions(
    result: Result, ax: Axes | None, coast: str | None, legend: bool, numbers: bool
) -> Axes:
    """Paint each bin in the colour of its cluster."""
    canvas, labels = Canvas.of(result, ax, coast), result["bin_cluster"]
    canvas.paint(cluster_colours(labels))
    if numbers:
        number_regions(canvas.ax, *canvas.frame.project(*result.positions("bin")), labels)
    if legend:
        cluster_legend(canvas, np.union1d(range(result.n_clusters), labels))
    return canvas.ax


def segments(
    result: Result, when: str, ax: Axes | None, coast: str | None, legend: bool, size: float | None
) -> Axes:
    """Mark the ``"start"`` or the ``"end"`` of each segment."""
    canvas = Canvas.of(result, ax, coast)
    canvas.scatter(*result.positions(f"segment_{when}"), cluster_colours(result.labels), size)
    if legend:
        cluster_legend(canvas, np.union1d(range(result.n_clusters), result.labels))
    return canvas.ax


def cluster_legend(canvas: Canvas, listed: IntArray) -> None:
    """List these labels, with grey for -1 last."""
    labels = sorted(listed.tolist(), key=lambda label: label < 0)
    names = [str(label) if label >= 0 else "none" for label in labels]
    add_legend(canvas, names, cluster_colours(np.array(labels)), "Cluster")
