"""Set three methods side by side on the simulated Bickley jet, whose six vortices move.

python examples/moving_vortices.py FOLDER [--figures methods radius] [--nx 120]
"""

import argparse

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.figure import Figure
from paper_figures import Drawings, add_output_arguments, save

from xdrifter.datasets import bickley_jet


def methods(jet: xr.Dataset) -> Figure:
    period = jet.attrs["period"], None
    results = {
        "cluster": jet.itinerary.cluster(9, bins=1, method="kway"),
        "cluster_by_distance": jet.itinerary.cluster_by_distance(2, period=period),
        "cluster with time_bins": jet.itinerary.cluster(9, time_bins=0.5, bins=1, method="kway"),
    }
    figure, axes = plt.subplots(
        3, 2, figsize=(9.6, 5.4), sharex=True, sharey=True, layout="compressed"
    )
    size = 33_000 / jet.sizes["trajectory"]
    for (name, out), (start, end) in zip(results.items(), axes, strict=True):
        out.itinerary.plot.start(ax=start, size=size, legend=False)
        out.itinerary.plot.end(ax=end, size=size)
        start.set_title(f"{name}: day 0", loc="left")
        end.set_title(f"{name}: day 40", loc="left")
    for ax in axes.flat:
        ax.set_xlim(0, jet.attrs["period"])
        ax.label_outer()
    return figure


def radius(jet: xr.Dataset) -> Figure:
    table = jet.itinerary.sensitivity(radius=[1, 2, 3, 4, 5], period=(jet.attrs["period"], None))
    return table.itinerary.plot.sensitivity()[0].figure


DRAWINGS: Drawings = {"methods": methods, "radius": radius}


def main() -> None:
    parser = argparse.ArgumentParser(description="Cluster the simulated Bickley jet.")
    add_output_arguments(parser, DRAWINGS)
    parser.add_argument("--nx", type=int, default=120, help="particles along x; at least 40")
    options = parser.parse_args()
    if options.nx < 40:
        parser.error("--nx must be at least 40, or the vortices hold too few particles")
    save(DRAWINGS, options, bickley_jet(options.nx, options.nx * 3 // 10))


if __name__ == "__main__":
    main()
