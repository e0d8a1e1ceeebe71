"""The regions, faded where replicates disagree."""

import numpy as np
from matplotlib.axes import Axes

from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import cluster_colours
from xdrifter.plot.legend import add_legend
from xdrifter.plot.numbers import number_regions
from xdrifter.plot.window import window_at
from xdrifter.result import Result

_FAINTEST = 0.1  # A bin that was sampled must not look like one that was not.


def stability(result: Result, ax: Axes | None, coast: str | None, legend: bool) -> Axes:
    """Paint each bin in its cluster's colour, the paler the lower its confidence."""
    if "bin_confidence" not in result.dataset:
        raise ValueError(
            "This result has no bin_confidence. Call out = out.itinerary.stability() first."
        )
    bins, window = window_at(result, None)
    canvas, labels = Canvas.of(result, ax, coast), result["bin_cluster"][bins]
    colours = cluster_colours(labels)
    # Squared, because a toss-up between two regions still scores a half.
    colours[:, 3] = _FAINTEST + (1 - _FAINTEST) * result["bin_confidence"][bins] ** 2
    canvas.paint(result.counts.keys[bins], colours)
    title = "Pale where halves of the drifters disagree"
    canvas.ax.set_title(f"{window}\n{title}" if window else title, size="medium", parse_math=False)
    x, y = result.positions("bin")
    number_regions(canvas.ax, *canvas.frame.project(x[bins], y[bins]), labels)
    if legend:
        names = [f"{i}: {score:.2f}" for i, score in enumerate(result["cluster_stability"])]
        add_legend(canvas, names, cluster_colours(np.arange(len(names))), "Stability")
    return canvas.ax
