"""The leading spectrum (Wichmann et al. 2020, Fig. 3a)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from xdrifter import spectral
from xdrifter.common import whole_number
from xdrifter.plot.colours import INK, MARKED
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result import Result


def spectrum(result: Result, n: int, ax: Axes | None) -> Axes:
    """Draw the singular values of R, or the eigenvalues of a graph of transitions or distances."""
    check_plain_axes(ax, "spectrum")
    n, xlabel = whole_number("n", n), "Mode"
    by_distance = "gap_eigenvalue" in result.dataset
    if by_distance:
        values = result["gap_eigenvalue"][:n]
    elif result.dataset.sizes.get("mode_number", 0) >= n:
        values = result["eigenvalue"][:n]
        if np.isnan(result["bin_embedding" if result.on_bins else "segment_embedding"]).any():
            xlabel = "Mode, without the nodes set aside"
    else:
        seed = result.parameters["method"]["random_state"]
        values = spectral.spectrum(result.graph, n, random_state=seed).values

    ax = ax or new_axes((5, 3.4))
    plain = result.on_bins or by_distance
    ax.plot(values if plain else np.sqrt(values), "o", color=INK, markersize=4)
    ax.set(xlabel=xlabel, ylabel="Eigenvalue" if plain else "Singular value of R")
    if by_distance and (k := result.dataset.sizes["mode_number"]) < len(values):
        _mark_gap(ax, k, values[k - 1], values[k], float(result["gap_confidence"]))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.3, linewidth=0.4)
    return ax


def _mark_gap(ax: Axes, k: int, above: float, below: float, confidence: float) -> None:
    label = f"Gap after {k} value{'s' * (k > 1)}, confidence {confidence:.3g}"
    ax.axhspan(below, above, color=MARKED, alpha=0.12, linewidth=0, label=label)
    ax.axvline(k - 0.5, color=MARKED, linewidth=0.8)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, frameon=False, fontsize=8)
