"""How a clustering depends on its settings."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator, PercentFormatter

from xdrifter.common import Array
from xdrifter.plot.colours import INK, MARKED, OUTLIER
from xdrifter.plot.figures import panels

_POINTS: dict[str, Any] = {"marker": "o", "markersize": 4, "linewidth": 1, "color": INK}


def sensitivity(table: xr.Dataset, axes: Any) -> Array:
    """Choose the diagram by the table's dimensions."""
    if "radius" in table.dims:
        return _by_radius(table, panels(axes, (2, 2), "plot of sensitivity"))
    raise ValueError(
        f"This Dataset, on {tuple(table.dims)}, is no table of sensitivity. Make one with "
        "table = ds.itinerary.sensitivity(radius=[...]), and call this on table."
    )


def _by_radius(table: xr.Dataset, axes: Array) -> Array:
    spectrum, structures, confidence, pairs = axes
    radius, found = table["radius"].values, table["n_clusters"].values
    values = table["gap_eigenvalue"].transpose("radius", ...).values
    spectrum.plot(radius, values, **_POINTS | {"color": OUTLIER, "markersize": 2, "linewidth": 0.5})
    ends = np.take_along_axis(values, np.column_stack([found - 1, found]), axis=1)
    spectrum.vlines(radius, *ends.T, color=MARKED, zorder=3, label="Chosen gap")
    spectrum.legend(frameon=False, fontsize="small")
    spectrum.set_ylabel("Eigenvalues")

    structures.plot(radius, found, **_POINTS)
    structures.set(ylabel="Structures", ylim=(0, found.max() + 1))
    structures.yaxis.set_major_locator(MaxNLocator("auto", integer=True))

    confidence.plot(radius, table["gap_confidence"].values, **_POINTS)
    confidence.axhline(1, color=OUTLIER, linestyle="--", linewidth=0.8)  # Another gap is as wide.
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
