"""The arrival curve with its route, and the matrix of connectivity."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm, to_hex, to_rgba

from xdrifter.analysis.exchange import FEW_DRIFTERS
from xdrifter.common import DAY, Array
from xdrifter.plot.answers import (
    Answer,
    colour_bar,
    curve_and_map,
    log_scale,
    outline_places,
    paint_density,
)
from xdrifter.plot.colours import CURVES, GREY, INK, PALE
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result.palette import ink_on
from xdrifter.spelling import percent
from xdrifter.tracks.clock import spelled_length

_MOST_FIGURES = 16  # Regions. Beyond this the figures could not be read.


def arrival(dataset: xr.Dataset, coast: str | None) -> Array:
    """Draw the share that has arrived against time, and map where that water lingered."""
    answer = Answer.of(dataset, "arrival", "travel_time")
    cells, density = answer.cells, answer.density(answer["route"])
    scale, coloured = log_scale(density[None], cells.areas)
    framed = coloured | answer.place("source") | answer.place("target")
    ax, canvas = curve_and_map(cells[framed], coast)
    _curve(ax, answer)
    if lines := outline_places(canvas, answer):
        canvas.ax.legend(handles=lines, loc="upper left", fontsize=8)
    if density.any():
        paint_density(canvas, cells, density, scale)
        what = "Days" if answer.record.clock.has_unit else "Time"
        colour_bar([canvas.ax], scale, f"{what} spent per {answer.area_unit}")
    title = "Route of the water that arrives" if density.any() else "No route"
    canvas.ax.set_title(title, size="medium")
    return np.array([ax, canvas.ax])


def _curve(ax: Axes, answer: Answer) -> None:
    elapsed, arrived = answer.elapsed("time"), answer["arrived"]
    length, unit = answer.unit_for(elapsed[-1])
    times, colour = elapsed / length, CURVES[0]
    ax.plot(times, 100 * arrived, color=colour, label="Arrived")
    if has_intervals := "arrived_low" in answer.dataset:
        band = 100 * answer["arrived_low"], 100 * answer["arrived_high"]
        ax.fill_between(times, *band, color=colour, alpha=0.2, linewidth=0, label="95% interval")
    ax.plot(times, 100 * answer["lost"], color=GREY, linestyle="--", label="Lost on the way")
    if np.isfinite(median := float(answer["median_time"])):
        height, label = 100 * np.interp(median, elapsed, arrived), f"Median: {median / length:.3g}"
        if has_intervals:
            ends = np.array([answer["median_time_low"], answer["median_time_high"]]) / length
            if np.isfinite(ends).all():
                ax.plot(ends, [height] * 2, color=INK, linewidth=1, marker="|")
                label += f" ({ends[0]:.3g} to {ends[1]:.3g})"
        ax.plot(median / length, height, "o", color=INK, markersize=4, label=f"{label} {unit}")
    ax.set_xlabel("Time since the release" + f" ({unit})" * bool(unit))
    ax.set(ylabel="Share of the source's water (%)", xlim=(0, times[-1]))
    ax.set_ylim(0, min(1.35 * ax.get_ylim()[1], 102))
    title = f"{percent(arrived[-1], 0)} arrives within {answer.spell(elapsed[-1])}"
    ax.set_title(title + _doubt(float(answer.dataset.get("drifters", np.inf))), size="medium")
    ax.legend(loc="best", fontsize=8, frameon=False)


def _doubt(drifters: float) -> str:
    if drifters >= FEW_DRIFTERS:
        return ""
    return f"\n(only {drifters:.0f} drifter{'' if drifters == 1 else 's'})"


def connectivity(dataset: xr.Dataset, ax: Axes | None) -> Axes:
    """Draw a row for each origin, with a last column for its lost water."""
    answer = Answer.of(dataset, "connectivity", "connectivity")
    check_plain_axes(ax, "connectivity matrix")
    dataset = dataset.transpose("origin", "destination")
    shares = np.column_stack([dataset["probability"], dataset["lost"]])
    names = [[str(name) for name in answer[dim]] for dim in ("origin", "destination")]
    rows, columns = shares.shape
    margin = 0.07 * min(max(map(len, names[0])), 60)
    ax = ax or new_axes(
        (min(0.95 * columns, 14) + 1.8 + margin, min(0.6 * rows, 10) + 1.2 + margin)
    )
    scale = ScalarMappable(PowerNorm(0.5, 0, 100 * shares[:, :-1].max() or 100), "Blues")
    colours = scale.to_rgba(100 * shares)
    colours[:, -1] = to_rgba(PALE)
    ax.imshow(colours, aspect="auto", interpolation="nearest")
    for row, column in np.ndindex(shares.shape) if rows <= _MOST_FIGURES else ():
        text = percent(float(shares[row, column]), 0)
        if "probability_low" in dataset and column < columns - 1:
            ends = (dataset[f"probability_{end}"].values[row, column] for end in ("low", "high"))
            text += "\n({} to {})".format(*(percent(float(end), 0).rstrip("%") for end in ends))
        ink = ink_on(to_hex(tuple(colours[row, column])))
        ax.text(column, row, text, ha="center", va="center", size=8, color=ink)
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(columns), [*names[1], "(lost)"], parse_math=False, **slanted)
    doubts = map(_doubt, np.ravel(dataset.get("drifters", np.full(rows, np.inf))))
    origins = [name + doubt for name, doubt in zip(names[0], doubts, strict=True)]
    ax.set_yticks(range(rows), origins, parse_math=False)
    ax.set(xlabel="Destination", ylabel="Origin")
    duration = float(spelled_length(dataset.attrs["duration"]) or 0)
    time = answer.spell(duration / (DAY if answer.record.clock.has_unit else 1))
    note = " (95% interval)" * ("probability_low" in dataset and rows <= _MOST_FIGURES)
    ax.set_title(f"Where the water is after {time}{note}", size="medium")
    colour_bar([ax], scale, "Share of the origin's water (%)")
    return ax
