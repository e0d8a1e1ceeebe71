"""What the pictures of a transport model's answers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cartopy.crs as ccrs
import numpy as np
import shapely
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
lazy import matplotlib.pyplot as plt

from xdrifter.common import DAY, TRANSPORT, Array, BoolArray, FloatArray, IntArray, wrap
from xdrifter.counts import Bins
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.colours import INK, MARKED
from xdrifter.plot.view import View
from xdrifter.transport.model import Record

PLACE_COLOURS = {"source": INK, "target": MARKED}

_SHOWN = 0.99  # Of each map's total. The rest is a thin film that would fill the frame.
_YEAR = 365.25


@dataclass(frozen=True)
class Answer:
    """A checked answer. Its maps lie on `cells`, which are its bins without their layers."""

    dataset: xr.Dataset
    record: Record

    @classmethod
    def of(cls, dataset: xr.Dataset, plot: str, *questions: str) -> Answer:
        if TRANSPORT not in dataset.attrs or dataset.attrs.get("question") not in questions:
            calls = " or ".join(f"model.itinerary.{question}(...)" for question in questions)
            raise ValueError(
                f"plot.{plot} draws what {calls} returns, and this Dataset is not that. Make the "
                "model with ds.itinerary.transport(), ask it, and plot the answer."
            )
        return cls(dataset, Record.of(dataset))

    def __getitem__(self, name: str) -> Array:
        return self.dataset[name].values

    @cached_property
    def _flattened(self) -> tuple[Bins, IntArray]:
        bins = self.record.bins(self.dataset)
        keys, places = np.unique(bins.keys, return_inverse=True)
        return Bins(bins.binning, keys, np.zeros(len(keys), np.int64)), places

    @property
    def cells(self) -> Bins:
        return self._flattened[0]

    def summed(self, values: Array) -> FloatArray:
        """Add up the layers."""
        return np.bincount(self._flattened[1], values).astype(float)

    def density(self, values: Array) -> FloatArray:
        """Return amounts in each of `area_unit`, so that small bins look no emptier."""
        return self.summed(values) / self.cells.areas * (1e4 if self.cells.grid.sphere else 1)

    @property
    def area_unit(self) -> str:
        return "10,000 km²" if self.cells.grid.sphere else "unit area"

    def place(self, name: str) -> BoolArray:
        """Say which cells lie mostly in the source or the target."""
        cover = np.zeros(len(self.cells))
        np.maximum.at(cover, self._flattened[1], self[name])
        return (cover > 0) & (cover >= cover.max() / 2)

    def elapsed(self, name: str) -> FloatArray:
        """Return durations in days, or as they are if time has no unit."""
        variable = self.dataset[name].variable
        if not self.record.clock.has_unit:
            return np.atleast_1d(variable.values)
        # A file may have been opened without decoding them.
        decoded = xr.decode_cf(
            xr.Dataset({"t": variable.to_base_variable()}), decode_timedelta=True
        )
        return np.atleast_1d(decoded["t"].values / np.timedelta64(int(DAY), "s"))

    def unit_for(self, longest: float) -> tuple[float, str]:
        """Return the length and the name of a unit that suits a time from `elapsed`."""
        if not self.record.clock.has_unit:
            return 1, ""
        if longest >= 1.9 * _YEAR:
            return _YEAR, "years"
        return (1 / 24, "hours") if 0 < longest < 2 else (1, "days")

    def spell(self, time: float) -> str:
        length, unit = self.unit_for(time)
        number = f"{time / length:.1f}" if unit == "years" else f"{time / length:.4g}"
        return f"{number} {unit.removesuffix('s') if number == '1' else unit}".strip()


def log_scale(densities: FloatArray, areas: FloatArray) -> tuple[ScalarMappable, BoolArray]:
    """Return one scale that shows nearly all of each row, and the cells that it ever colours."""
    floors = []
    for row in densities[densities.any(axis=1)]:
        order = np.argsort(-row)
        sums = np.cumsum((row * areas)[order])
        floors.append(row[order[np.searchsorted(sums, _SHOWN * sums[-1])]])
    top = densities.max() or 1
    floor = min([*floors, top / 10])
    return ScalarMappable(LogNorm(floor, top), "viridis_r"), densities.max(axis=0) >= floor


def paint_density(canvas: Canvas, cells: Bins, density: FloatArray, scale: ScalarMappable) -> None:
    """Paint the cells, and leave those below the scale blank."""
    canvas.paint(cells.keys, scale.to_rgba(np.ma.masked_less(density, scale.get_clim()[0])))


def new_figure(*inches: float) -> Figure:
    return plt.figure(figsize=inches, dpi=150, layout="compressed")


def new_map(figure: Figure, where: SubplotSpec, framed: Bins, coast: str | None) -> Canvas:
    """Add a map of some cells to a figure of several panels."""
    view = View.around(framed.outlines) if framed.grid.sphere else None
    ax = figure.add_subplot(where, projection=view.projection() if view else None)
    canvas = Canvas(framed.grid, framed.keys, ax, coast)
    if view and isinstance(canvas.frame.projection, ccrs.PlateCarree):
        ax.set_aspect(view.aspect)
    return canvas


def curve_and_map(framed: Bins, coast: str | None) -> tuple[Axes, Canvas]:
    """Make a figure of a diagram, and a map of the same height to its right."""
    figure = new_figure(10, 4)
    slots = figure.add_gridspec(1, 2)
    ax, canvas = figure.add_subplot(slots[0]), new_map(figure, slots[1], framed, coast)
    width, height = map_inches(canvas.ax, 5.8, 3)
    slots.set_width_ratios([3.4, width])
    figure.set_size_inches(width + 5.6, max(height, 2.4) + 0.85)
    return ax, canvas


def map_inches(ax: Axes, width: float, height: float) -> FloatArray:
    """Return the size of a map that just fits this room."""
    shape = np.multiply(ax.viewLim.size, [1, float(ax.get_aspect())])
    return np.maximum(shape * np.min([width, height] / shape), 1.5)


def colour_bar(axes: list[Axes], scale: ScalarMappable, label: str, **style: Any) -> None:
    bar = axes[0].figure.colorbar(scale, ax=axes, pad=0.02, aspect=25, **style)
    bar.set_label(label, size="small")
    bar.ax.tick_params(labelsize="small")


def outline(canvas: Canvas, cells: Bins, colour: str, label: str) -> Line2D:
    """Draw the edge of some cells."""
    west, east, south, north = cells.outlines
    sphere = cells.grid.sphere
    if sphere and len(cells):
        centre = View.around(cells.outlines).centre
        turns = 360 * np.round((centre - (west + east) / 2) / 360)
        west, east = west + turns, east + turns
    area = shapely.union_all(shapely.box(*np.round([west, south, east, north], 9)))
    pieces = [np.empty((2, 0))]
    for ring in shapely.get_rings(shapely.get_parts(area)):
        x, y = shapely.get_coordinates(shapely.segmentize(ring, 1) if sphere else ring).T
        points = np.array(canvas.frame.project(wrap(x) if sphere else x, y))
        if sphere:
            # Break the line at the map's seam, and at the cut through a band around the globe.
            steps = np.hypot(*np.diff(points))
            is_cut = np.abs(x - centre) > 180 - 1e-6
            is_leap = steps > 2 * np.abs(canvas.ax.viewLim.size).max() / 5
            is_leap &= steps > 20 * np.nanmin(steps)
            is_cut = is_cut[1:] & is_cut[:-1]
            points = np.insert(points, np.flatnonzero(is_leap | is_cut) + 1, np.nan, axis=1)
        pieces += [points, np.full((2, 1), np.nan)]
    x, y = np.hstack(pieces)
    halo = withStroke(linewidth=2.2, foreground="white")
    line = Line2D(x, y, color=colour, linewidth=1.1, label=label, zorder=3, path_effects=[halo])
    canvas.ax.add_artist(line).set_in_layout(False)
    return line


def outline_places(canvas: Canvas, answer: Answer) -> list[Line2D]:
    """Outline the source and the target, unless one is most of the sea."""
    places = {name: answer.place(name) for name in PLACE_COLOURS if name in answer.dataset}
    return [
        outline(canvas, answer.cells[inside], PLACE_COLOURS[name], name.capitalize())
        for name, inside in places.items()
        if inside.mean() <= 0.5
    ]
