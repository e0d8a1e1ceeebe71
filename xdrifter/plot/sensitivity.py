"""How a clustering depends on its settings."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator, PercentFormatter

from xdrifter.common import Array
from xdrifter.plot.colours import GREY, INK, MARKED
from xdrifter.plot.figures import panels

_POINTS = {"marker": "o", "markersize": 4, "linewidth": 1, "color": INK}


def sensitivity(table: xr.Dataset, axes: Any) -> Array:
    """Choose the diagram by the table's dimensions."""
    if "radius" in table.dims:
        return _by_radius(table, panels(axes, (2, 2), "plot of sensitivity"))
    if "bins" in table.dims:
        return _by_resolution(table, panels(axes, (2, 2), "plot of sensitivity"))
    raise ValueError(
        f"This Dataset, on {tuple(table.dims)}, is no table of sensitivity. Make one with "
        "table = ds.itinerary.sensitivity(...), and call this on table."
    )


def _by_radius(table: xr.Dataset, axes: Array) -> Array:
    spectrum, structures, confidence, pairs = axes
    radius, found = table["radius"].values, table["n_clusters"].values
    values = table["gap_eigenvalue"].transpose("radius", ...).values
    spectrum.plot(radius, values, **_POINTS | {"color": GREY, "markersize": 2, "linewidth": 0.5})
    ends = np.take_along_axis(values, np.column_stack([found - 1, found]), axis=1)
    ends[found == 0] = np.nan
    spectrum.vlines(radius, *ends.T, color=MARKED, zorder=3, label="Chosen gap")
    spectrum.legend(frameon=False, fontsize="small")
    spectrum.set_ylabel("Eigenvalues")

    structures.plot(radius, found, **_POINTS)
    structures.set(ylabel="Structures", ylim=(0, found.max() + 1))
    structures.yaxis.set_major_locator(MaxNLocator("auto", integer=True))

    confidence.plot(radius, table["gap_confidence"].values, **_POINTS)
    confidence.axhline(1, color=GREY, linestyle="--", linewidth=0.8)  # Another gap is as wide.
    confidence.set(ylabel="Confidence of the gap", ylim=(0, None))

    pairs.plot(radius, table["pair_share"].values, **_POINTS)
    pairs.set(ylabel="Pairs within the radius", ylim=(0, None))
    pairs.yaxis.set_major_formatter(PercentFormatter(1))

    unit = table["radius"].attrs.get("units")
    for ax in axes:
        ax.set_xlabel(f"Radius ({unit})" if unit else "Radius")
        ax.tick_params(labelbottom=True)
        ax.grid(alpha=0.3, linewidth=0.4)
    return axes


def _by_resolution(table: xr.Dataset, axes: Array) -> Array:
    ncut, spectrum, labelled, agreement = axes
    names = [
        f"{name:g}" if isinstance(name, float) else name for name in table["bins"].values.tolist()
    ]
    colours = colormaps["viridis"](np.linspace(0, 0.8, len(names)))
    for place, (name, colour) in enumerate(zip(names, colours, strict=True)):
        row, style = table.isel(bins=place), _POINTS | {"color": colour, "markersize": 3}
        ncut.plot(row["n_found"], row["ncut"], label=name, **style)
        spectrum.plot(row["mode_number"], row["singular_value"], **style)
        labelled.plot(row["n_found"], row["labelled_share"], **style)
        if place:
            agreement.plot(
                row["n_found"],
                row["agreement_bins"],
                label=f"{names[place - 1]} and {name}",
                **style,
            )
        elif len(names) == 1:
            agreement.plot(
                row["n_found"], row["agreement_n_clusters"], label="one and the next", **style
            )

    ncut.legend(title="Bins", frameon=False, fontsize="small")
    agreement.legend(
        title="Between bins" if len(names) > 1 else "Between levels",
        frameon=False,
        fontsize="small",
    )
    ncut.set(ylabel="NCut", ylim=(0, None))
    spectrum.set_ylabel("Singular value")
    labelled.set_ylabel("Segments with a cluster")
    labelled.set_ylim(min(0.9, labelled.get_ylim()[0]), 1.005)
    labelled.yaxis.set_major_formatter(PercentFormatter(1))
    agreement.set(ylabel="Adjusted Rand index", ylim=(min(0, agreement.get_ylim()[0]), 1.02))
    for ax in axes:
        ax.set_xlabel("Rank" if ax is spectrum else "Clusters")
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        ax.tick_params(labelbottom=True)
        ax.grid(alpha=0.3, linewidth=0.4)
    return axes
