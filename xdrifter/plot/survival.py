"""The share of each region's water that has not yet left."""

import math

import xarray as xr
from matplotlib.axes import Axes

from xdrifter.analysis.exchange import checked_exchange, legend_of
from xdrifter.plot.colours import INK
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result.legend import captions

_LEGEND_ROWS = 16


def survival(dataset: xr.Dataset, ax: Axes | None) -> Axes:
    """Draw each region's curve with its interval, and a dot where half has left."""
    dataset = checked_exchange(dataset)
    if "survival" not in dataset:
        raise ValueError(
            "This exchange holds no survival curves, as none of format 1 does. Run exchange again."
        )
    check_plain_axes(ax, "survival curve")
    n_columns = math.ceil(dataset.sizes["cluster_number"] / _LEGEND_ROWS)
    regions = captions(dataset, dataset["cluster_number"].values)
    ax = ax or new_axes((5.5 + (1.4 + 0.06 * max(map(len, regions))) * n_columns, 4))
    elapsed, lines, names = dataset["elapsed"], [], []
    for index, colour in enumerate(legend_of(dataset).colours):
        region = dataset.isel(cluster_number=index)
        band = region["survival_low"], region["survival_high"]
        ax.fill_between(elapsed, *band, color=colour, alpha=0.15, linewidth=0)
        lines += ax.plot(elapsed, region["survival"], color=colour)
        name, median = regions[index], region["residence_time"].item()
        if math.isnan(median):
            names.append(f"{name}: too few drifters")
        elif region["residence_time_is_lower_bound"]:
            names.append(f"{name}: over {float(f'{median:.3g}'):g}")
        else:
            names.append(f"{name}: {float(f'{median:.3g}'):g}")
            ax.scatter(median, 0.5, 20, color=colour, edgecolor=INK, linewidth=0.6, zorder=3)
    ax.axhline(0.5, color=INK, linewidth=0.6, linestyle=":")
    unit = " (days)" * ("units" in elapsed.attrs)
    ax.set(xlabel=f"Time{unit}", ylabel="Share that has not yet left", ylim=(0, 1))
    ax.set_xlim(left=0)
    legend = ax.legend(
        lines,
        ["-"] * len(lines),  # Matplotlib would skip a name that starts with an underscore.
        title=f"Residence time{unit}",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=n_columns,
        frameon=False,
        fontsize=8,
        title_fontsize=9,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return ax
