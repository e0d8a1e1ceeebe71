"""The leading spectrum (Wichmann et al. 2020, Fig. 3a)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from xdrifter import spectral
from xdrifter.common import whole_number
from xdrifter.plot.colours import INK
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result import Result


def spectrum(result: Result, n: int, ax: Axes | None) -> Axes:
    """Draw the singular values of R, or the eigenvalues of a graph of transitions."""
    check_plain_axes(ax, "spectrum")
    n, xlabel = whole_number("n", n), "Mode"
    if result.dataset.sizes.get("mode_number", 0) >= n:
        values = result["eigenvalue"][:n]
        if np.isnan(result["bin_embedding" if result.on_bins else "segment_embedding"]).any():
            xlabel = "Mode, without the nodes set aside"
    else:
        seed = result.parameters["method"]["random_state"]
        values = spectral.spectrum(result.graph, n, random_state=seed).values

    ax = ax or new_axes((5, 3.4))
    ax.plot(values if result.on_bins else np.sqrt(values), "o", color=INK, markersize=4)
    ax.set(xlabel=xlabel, ylabel="Eigenvalue" if result.on_bins else "Singular value of R")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.3, linewidth=0.4)
    return ax
