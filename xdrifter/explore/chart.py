"""The part of the globe or plane to show, and an empty Bokeh figure of it."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np
import shapely
from bokeh.models import (
    AdaptiveTicker,
    ColumnDataSource,
    CustomJSTickFormatter,
    DataRange1d,
    WheelZoomTool,
)
from bokeh.plotting import figure
from matplotlib.transforms import Bbox

from xdrifter.common import Array, FloatArray
from xdrifter.counts import Bins
from xdrifter.plot.basemap import fitting_scale, land_and_coasts
from xdrifter.plot.colours import INK, LAND, MARKED
from xdrifter.plot.view import Frame, View

_LONGITUDE = """
const lon = +(tick - 360 * Math.floor((tick + 180) / 360)).toFixed(6)
return Math.abs(lon) + "°" + (lon % 180 == 0 ? "" : lon > 0 ? "E" : "W")
"""
_LATITUDE = """
const lat = +tick.toFixed(6)
return Math.abs(lat) > 90 ? "" : Math.abs(lat) + "°" + (lat == 0 ? "" : lat > 0 ? "N" : "S")
"""
# Colour, width and dashes.
_VERDICT_LINES = {
    "open": ("white", 1.2, "solid"),
    "too_few": (INK, 1.2, "dotted"),
    "tracks_end": (MARKED, 2, "dashed"),
    "barrier": ("black", 2, "solid"),
}


@dataclass(frozen=True)
class Chart:
    """The plane has no `view`. Around a pole, the radius is the distance from it in degrees."""

    bins: Bins
    view: View | None

    @classmethod
    def around(cls, bins: Bins) -> Chart:
        return cls(bins, View.around(bins.outlines) if bins.grid.sphere else None)

    @property
    def pole(self) -> int:
        """1 around the North Pole, -1 around the South Pole, and otherwise 0."""
        return int(np.sign(self.view.north)) if self.view and self.view.polar else 0

    @property
    def frame(self) -> Frame:
        """Where lines are cut. The page projects them."""
        return Frame(centre=self.view.centre if self.view else None)

    @cached_property
    def land_scale(self) -> str | None:
        """The scale of the coastline, by the rule of the static maps."""
        if self.view is None:
            return None
        box = Bbox(np.transpose(self._extent()))
        return fitting_scale(box.width if self.pole else self.frame.degrees_across(box))

    def land(self) -> tuple[Array, Array]:
        """Return the land and its coasts, with longitudes within half a turn of the centre."""
        if self.view is None or self.land_scale is None:
            return np.empty(0), np.empty(0)
        view, reach = self.view, 180.0
        south, north = {0: (-90.0, 90.0), 1: (0, 90), -1: (-90, 0)}[self.pole]
        if self.land_scale != "110m":  # The whole world at a fine scale would swell the page.
            margin = max(view.width / view.aspect, view.north - view.south)
            reach = reach if self.pole else min(reach, 1.5 * margin * view.aspect)
            south, north = max(south, view.south - margin), min(north, view.north + margin)
        window = shapely.box(view.centre - reach, south, view.centre + reach, north)
        land, coasts = (_within(window, shapes) for shapes in land_and_coasts(self.land_scale))
        return land[shapely.area(land) > 0], coasts[shapely.length(coasts) > 0]

    @cached_property
    def _decimals(self) -> int:
        west, east, south, north = self.bins.outlines
        return 2 - int(np.floor(np.log10(min(np.median(east - west), np.median(north - south)))))

    def listed(self, values: FloatArray) -> list[float | None]:
        """Round coordinates to about a hundredth of a bin. None marks a gap."""
        return [None if isnan(value) else value for value in values.round(self._decimals).tolist()]

    def _extent(self) -> tuple[list[float], list[float]]:
        """Return the ranges of x and y that are in view at first."""
        if (view := self.view) is None:
            west, east, south, north = self.bins.outlines
            return [west.min(), east.max()], [south.min(), north.max()]
        if self.pole:
            radius = 90 - min(abs(view.south), abs(view.north))
            return [-radius, radius], [-radius, radius]
        x = self.frame.project(*self.bins.centres)[0]
        half = (self.bins.outlines[1] - self.bins.outlines[0]) / 2
        return [np.min(x - half), np.max(x + half)], [view.south, view.north]

    def figure(self) -> figure:
        """Return a figure whose named sources the page fills."""
        view, zoom = self.view, WheelZoomTool(zoom_on_axis=False, maintain_focus=False)
        is_regional = view is not None and not (view.polar or view.world)
        plot = figure(
            name="map",
            sizing_mode="stretch_both",
            match_aspect=True,
            aspect_scale=1 / view.aspect if view and is_regional else 1,
            tools=["pan", zoom, "reset", "zoom_in", "zoom_out"],
            active_scroll=zoom,
            toolbar_location="above",
        )
        plot.toolbar.logo = None
        _add_layers(plot)
        corners = plot.scatter(*self._extent(), alpha=0)
        plot.x_range = DataRange1d(renderers=[corners], range_padding=0.03)
        plot.y_range = DataRange1d(renderers=[corners], range_padding=0.03)
        plot.grid.visible = False
        if self.pole:
            plot.axis.visible = False
        elif view:
            for axis, code in ((plot.xaxis, _LONGITUDE), (plot.yaxis, _LATITUDE)):
                axis.formatter = CustomJSTickFormatter(code=code)
                axis.ticker = AdaptiveTicker(mantissas=[1, 2, 3, 6], num_minor_ticks=0)
        else:
            plot.xaxis.axis_label, plot.yaxis.axis_label = self.bins.grid.axes
        return plot


def _within(window: shapely.Polygon, shapes: list[Any]) -> Array:
    """Return the parts of the shapes, laid down a turn to either side too, that lie in a window."""
    turns = [
        shapely.transform(shapes, lambda xy, east=east: xy + np.array([east, 0]))
        for east in (-360, 0, 360)
    ]
    parts = shapely.get_parts(shapely.intersection(np.concatenate(turns), window))
    return shapely.segmentize(parts, 2)


def edges_of(bins: Bins) -> list[list[float]]:
    """Return the west, east, south and north edges. Degrees lose their rounding errors."""
    return [(edges.round(9) if bins.grid.sphere else edges).tolist() for edges in bins.outlines]


def _add_layers(plot: figure) -> None:
    """Add the layers from the bottom up."""

    def source(name: str, *columns: str) -> ColumnDataSource:
        return ColumnDataSource({column: [] for column in ("x", "y", *columns)}, name=name)

    # Land lies under the bins, so that it hides none.
    plot.patches("x", "y", source=source("land"), fill_color=LAND, line_color=None)
    bins = source("bins", "colour", "alpha")
    plot.patches("x", "y", source=bins, fill_color="colour", fill_alpha="alpha", line_color=None)
    plot.multi_line("x", "y", source=source("coast"), color="#77736a", line_width=0.6)
    plot.multi_line("x", "y", source=source("graticule"), color=INK, alpha=0.2)
    plot.multi_line("x", "y", source=source("tracks", "colour"), color="colour", line_width=1.2)
    for verdict, (colour, width, dash) in _VERDICT_LINES.items():
        lines = source(verdict)
        if verdict in ("barrier", "tracks_end"):
            plot.multi_line("x", "y", source=lines, color="white", line_width=width + 1.5)
        plot.multi_line("x", "y", source=lines, color=colour, line_width=width, line_dash=dash)
    centred: dict[str, Any] = {
        "text_align": "center",
        "text_baseline": "middle",
        "text_font_size": "11px",
    }
    plot.text("x", "y", "text", source=source("degrees", "text"), text_color=INK, **centred)
    numbers = source("numbers", "text", "colour", "ink")
    plot.scatter("x", "y", source=numbers, size=19, fill_color="colour", line_color=INK)
    plot.text("x", "y", "text", source=numbers, text_color="ink", text_font_style="bold", **centred)
    start = source("start")
    plot.scatter("x", "y", source=start, marker="star", size=16, color="#00c8ff", line_color=INK)
