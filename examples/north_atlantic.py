"""Redraw Figs. 1, 6, C1 and C2 of Wichmann et al. (2020).

python examples/north_atlantic.py DRIFTERS FOLDER [--figures 1 6] [--paper-rules]

DRIFTERS is the path or URL of Global Drifter Program data. Those released in the North Atlantic
are used. The paper's figures cut the plain counts, as it does.
"""

import argparse
from typing import Any

import cartopy.crs as ccrs
import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from paper_figures import PAPER_RULES, PAPER_WEIGHTS, Drawings, add_output_arguments, save

import xdrifter

CREDIT = "Data: NOAA Global Drifter Program (Lumpkin and Centurioni 2019). Land: Natural Earth."
C1_NCUT = 3.8

Rules = dict[str, Any]


def panels(
    layout: str, titles: list[str], inches: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """Make a mosaic of maps, in which T is a plain Axes for a tree."""
    maps = {key: {"projection": ccrs.PlateCarree()} for key in set(layout) - set("T;")}
    figure, mosaic = plt.subplot_mosaic(
        layout, figsize=inches, layout="constrained", per_subplot_kw=maps
    )
    for ax, title in zip(mosaic.values(), titles, strict=True):
        ax.set_title(title, loc="left")
    figure.supxlabel(CREDIT, x=0.005, ha="left", size="small", color="0.35")
    return figure, list(mosaic.values())


def coverage(drifters: xr.Dataset, rules: Rules) -> Figure:
    figure, axes = panels(
        "abc", ["Samples, at most one in 6 h", "Releases", "Lifetimes"], (16, 3.3)
    )
    for ax, kind in zip(axes, ("samples", "releases", "lifetime"), strict=True):
        drifters.itinerary.plot.coverage(kind, ax=ax, step="6h", drop_aground=False)
    return figure


def clusters(drifters: xr.Dataset, rules: Rules) -> Figure:
    figure, (start, end, tree) = panels("ab;TT", ["Start", "End", "Hierarchy of splits"], (12, 8.5))
    plot = drifters.itinerary.cluster(20, **PAPER_WEIGHTS | rules).itinerary.plot
    plot.start(ax=start, legend=False, size=5)
    plot.end(ax=end, legend=False, size=5)
    plot.dendrogram(ax=tree)
    return figure


def whole_trajectories(drifters: xr.Dataset, rules: Rules) -> Figure:
    out = drifters.itinerary.cluster(max_ncut=C1_NCUT, segment=None, **PAPER_WEIGHTS | rules)
    figure, (ax,) = panels("a", [f"Whole trajectories, NCut {float(out['ncut']):.2f}"], (8.5, 5.5))
    out.itinerary.plot.start(ax=ax, size=8)
    return figure


def coarser_bins(drifters: xr.Dataset, rules: Rules) -> Figure:
    figure, axes = panels("ab", ["Bins of 2°", "Bins of 4°"], (12, 4.6))
    for ax, bins in zip(axes, (2, 4), strict=True):
        out = drifters.itinerary.cluster(20, bins=bins, **PAPER_WEIGHTS | rules)
        out.itinerary.plot.start(ax=ax, legend=False, size=5)
    return figure


DRAWINGS: Drawings = {
    "1": coverage,
    "6": clusters,
    "C1": whole_trajectories,
    "C2": coarser_bins,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Map the regions of the North Atlantic.")
    parser.add_argument("drifters", help="path or URL of Global Drifter Program data")
    add_output_arguments(parser, DRAWINGS)
    parser.add_argument(
        "--paper-rules", action="store_true", help="keep groundings and clusters of any size"
    )
    arguments = parser.parse_args()
    archive = xdrifter.open_dataset(arguments.drifters)
    drifters = archive.itinerary.select(released_in="north_atlantic")
    save(DRAWINGS, arguments, drifters, PAPER_RULES if arguments.paper_rules else {})


if __name__ == "__main__":
    main()
