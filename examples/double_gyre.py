"""Redraw Figs. 3-5 and B1-B7 of Wichmann et al. (2020) from the simulated double gyre.

python examples/double_gyre.py FOLDER [--figures 3 B5] [--nx 200] [--draws 100]
"""

import argparse
import warnings
from functools import cache, partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from paper_figures import PAPER_RULES, PAPER_WEIGHTS, Drawings, add_output_arguments, save
from scipy.optimize import linear_sum_assignment

import xdrifter
from xdrifter.datasets import double_gyre

FINE = 0.04
N_SCARCE = 500
DELETED = 0.8

Options = argparse.Namespace


@cache
def flow(nx: int, **variant: Any) -> xr.Dataset:
    return double_gyre(nx, nx // 2, **variant)


def kway(particles: xr.Dataset, k: int, bins: Any) -> xr.Dataset:
    # All components are kept, as the autonomous flow has two.
    return particles.itinerary.cluster(
        k, method="kway", rounding="paper", bins=bins, min_cluster_size=1, **PAPER_WEIGHTS
    )


def scarce(particles: xr.Dataset, seed: int) -> tuple[np.ndarray, xr.Dataset]:
    """Keep a few particles and delete most of their fixes. Return their rows too."""
    rng, x = np.random.default_rng(seed), particles["x"]
    rows = np.sort(rng.choice(len(x), N_SCARCE, replace=False))
    few = particles.isel({x.dims[0]: rows})
    return rows, few.assign(x=few["x"].where(rng.random(few["x"].shape) >= DELETED))


def draw_starts(out: xr.Dataset, ax: Axes, title: str) -> None:
    out.itinerary.plot.start(ax=ax, legend=False, size=90_000 / out.sizes["segment"])
    ax.set(xlim=(0, 2), ylim=(0, 1))
    ax.set_title(title, loc="left")


def panels(n_maps: int, out: xr.Dataset) -> tuple[Figure, list[Axes]]:
    """Make two columns of panels. The first shows the spectrum; return the others."""
    rows = (n_maps + 1) // 2
    figure, axes = plt.subplots(rows, 2, figsize=(9, 2.5 * rows), layout="constrained")
    out.itinerary.plot.spectrum(ax=axes[0, 0]).set_title("Spectrum", loc="left")
    return figure, list(axes.flat[1:])


def simultaneous(options: Options, bins: Any, last: int = 8, **variant: Any) -> Figure:
    results = [kway(flow(options.nx, **variant), k, bins) for k in range(2, last + 1)]
    figure, axes = panels(len(results), results[0])
    for k, (out, ax) in enumerate(zip(results, axes, strict=True), 2):
        draw_starts(out, ax, f"K = {k}")
    return figure


def incomplete(options: Options) -> Figure:
    particles = flow(options.nx)
    rows, few = scarce(particles, 0)
    figure, axes = panels(3, kway(few, 2, 0.4))
    for k, ax in enumerate(axes, 2):
        full, out = kway(particles, k, FINE), kway(few, k, 0.4)
        draw_starts(full, ax, f"K = {k}")
        ax.collections[0].set_alpha(0.25)
        # Each cluster takes the colour of the full data's cluster that it overlaps most.
        colours = np.array([*full.itinerary.plot.colours(), "grey"])[matched(out, full, rows)]
        x, y = (few[name].values[:, 0] for name in "xy")
        ax.scatter(x, y, 22, colours, edgecolors="black", linewidths=0.5, zorder=3)
    return figure


def matched(out: xr.Dataset, full: xr.Dataset, rows: np.ndarray) -> np.ndarray:
    """Renumber the labels of the scarce particles to agree best with those of the full data."""
    labels, truth = out["cluster"].values, full["cluster"].values[rows]
    overlap = np.zeros((truth.max() + 1,) * 2)
    np.add.at(overlap, (labels[labels >= 0], truth[labels >= 0]), 1)
    return np.append(linear_sum_assignment(overlap, maximize=True)[1], -1)[labels]


def wrong_labels(options: Options) -> Figure:
    particles, sizes = flow(options.nx), np.arange(1, 10) / 20
    full, wrong = kway(particles, 2, FINE), np.empty((options.draws, len(sizes)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xdrifter.XdrifterWarning)  # Small bins are meant to fail.
        for seed, shares in enumerate(wrong):
            rows, few = scarce(particles, seed)
            found = [matched(kway(few, 2, bins), full, rows) for bins in sizes]
            shares[:] = 100 * np.mean(found != full["cluster"].values[rows], axis=1)
    figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    mean, spread = wrong.mean(axis=0), wrong.std(axis=0)
    ax.fill_between(sizes, wrong.min(axis=0), wrong.max(axis=0), color="0.88", label="Range")
    ax.fill_between(sizes, mean - spread, mean + spread, color="0.7", label="Standard deviation")
    ax.plot(sizes, mean, "ko-", label=f"Mean of {options.draws} draws")
    ax.set(xlabel="Bin size", ylabel="Wrong labels (%)", ylim=(0, None))
    ax.legend()
    return figure


def hierarchy(options: Options, bins: float) -> Figure:
    out = flow(options.nx).itinerary.cluster(6, bins=bins, **PAPER_RULES)
    figure, axes = plt.subplots(
        1, 3, figsize=(13, 3.2), width_ratios=(1, 1.4, 1), layout="constrained"
    )
    out.itinerary.plot.sweep(1, ax=axes[0]).set_title("First split", loc="left")
    draw_starts(out, axes[1], f"Bins of {bins}")
    out.itinerary.plot.dendrogram(ax=axes[2]).set_title("Hierarchy of splits", loc="left")
    return figure


DRAWINGS: Drawings = {
    "3": partial(simultaneous, bins=FINE),
    "4": partial(simultaneous, bins=(2 / 3, 1 / 3), last=4),
    "5": incomplete,
    "B1": partial(simultaneous, bins=0.1, autonomous=True),
    "B2": partial(simultaneous, bins=0.15, autonomous=True),
    "B3": wrong_labels,
    "B4": partial(simultaneous, bins=FINE, periods=10),
    "B5": partial(hierarchy, bins=FINE),
    "B6": partial(hierarchy, bins=0.1),
    "B7": partial(hierarchy, bins=0.2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Cluster the simulated double gyre.")
    add_output_arguments(parser, DRAWINGS)
    parser.add_argument("--nx", type=int, default=200, help="particles along x; at least 32")
    parser.add_argument("--draws", type=int, default=100, help="incomplete data sets in Fig. B3")
    options = parser.parse_args()
    if options.nx < 32 or options.draws < 1:
        parser.error(f"--nx must be at least 32, for {N_SCARCE} particles, and --draws at least 1")
    save(DRAWINGS, options, options)


if __name__ == "__main__":
    main()
