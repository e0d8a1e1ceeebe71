"""A map of some bins, on which every kind of map is drawn."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import cartopy.crs as ccrs
import numpy as np
from cartopy.mpl.geoaxes import GeoAxes
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox, TransformedPath

from xdrifter.common import Array, BoolArray, FloatArray, IntArray, one_of
from xdrifter.counts import Bins
from xdrifter.counts.grids import Grid
from xdrifter.options import AUTO
from xdrifter.plot.basemap import draw_graticule, draw_land, fitting_scale
from xdrifter.plot.figures import check_axes, new_axes
from xdrifter.plot.view import Frame, View
from xdrifter.result import Result

_MARGIN = 0.02
_LARGEST_INCHES = np.array([7.5, 5.5])
_BASEMAP = "xdrifter-basemap"

_ROW_POINTS = 13.5
_GAP_INCHES = 0.15


class Canvas:
    """Axes that show all of the bins `keys`, with land and a graticule on the sphere.

    Attributes
    ----------
    ax : matplotlib.axes.Axes
    frame : Frame
        Turns positions into the coordinates of `ax`.
    own_figure : bool
        Whether the figure was made here, and so may be resized.
    """

    def __init__(self, grid: Grid, keys: IntArray, ax: Axes | None, coast: str | None) -> None:
        one_of("coast", coast, AUTO, "110m", "50m", "10m", None)
        check_axes(ax)
        self._grid, self._keys = grid, keys
        view = View.around(self._grid.bounds(self._keys)) if self._grid.sphere else None
        if view is None and isinstance(ax, GeoAxes):
            raise ValueError(
                "These tracks lie on the plane, so ax cannot be a map projection. Pass a plain "
                "Axes, or count with geometry='sphere'."
            )
        self.own_figure = ax is None
        self.ax = ax or new_axes((8, 6), view.projection() if view else None)
        if isinstance(self.ax, GeoAxes):
            self.frame = Frame(self.ax.projection)
        elif view and not self.ax.get_autoscalex_on():
            self.frame = Frame(centre=float(np.mean(self.ax.get_xlim())))
        else:
            self.frame = Frame(centre=view.centre if view else None)

        self._set_limits(view)
        if self.ax.patch.get_gid() != _BASEMAP:
            self._draw_basemap(view, coast)
        if self.own_figure:
            shape = np.multiply(self.ax.viewLim.size, [1, float(self.ax.get_aspect())])
            inches = np.maximum(shape * np.min(_LARGEST_INCHES / shape), 2.2) + 0.7
            self.ax.figure.figure.set_size_inches(*inches)

    @classmethod
    def of(cls, result: Result, ax: Axes | None, coast: str | None) -> Canvas:
        """Show all of a result's bins."""
        return cls(result.bins.grid, np.unique(result.bins.keys), ax, coast)

    @cached_property
    def plane_extent(self) -> FloatArray | None:
        return plane_extent(self._grid, self._keys)

    def paint(self, keys: IntArray, rgba: FloatArray) -> None:
        """Fill the bins `keys`, which rise and so are of one window. Colours may be translucent."""
        self.ax.add_artist(BinImage(self.frame, self._grid, keys, rgba)).set_zorder(1)

    def scatter(self, x: FloatArray, y: FloatArray, rgba: FloatArray, size: float | None) -> None:
        """Draw points in a fixed random order, so that no colour lies on top of another."""
        order = np.random.default_rng(0).permutation(len(x))
        size = float(np.clip(25_000 / len(x), 1.5, 20)) if size is None else size
        self.ax.scatter(
            *self.frame.project(x[order], y[order]),
            size,
            rgba[order],
            linewidths=0,
            zorder=2.2,
            rasterized=len(x) > 10_000,
        )

    def _set_limits(self, view: View | None) -> None:
        """Frame the bins, along each axis whose limits the user has not set."""
        ax = self.ax
        west, east, south, north = self._grid.bounds(self._keys)
        inset = (east - west) * 1e-6  # An edge on the map's seam must stay on its bin's side.
        x = np.concatenate([west + inset, east - inset] * 2)
        corners = np.array(self.frame.project(x, np.concatenate([south, south, north, north])))
        corners = corners[:, np.isfinite(corners).all(axis=0)]
        if not corners.size:
            raise ValueError("No bin is visible in the projection of ax. Centre it on the data.")
        margin = _MARGIN * np.ptp(corners, axis=1) if view else 0
        limits = np.column_stack([corners.min(axis=1) - margin, corners.max(axis=1) + margin])
        if view:
            whole = np.array([[view.centre - 180, view.centre + 180], [-90, 90]])
            if isinstance(ax, GeoAxes):
                whole = np.array([ax.projection.x_limits, ax.projection.y_limits])
            limits = whole if view.world else limits.clip(whole[:, :1], whole[:, 1:])
        if ax.get_autoscalex_on():
            ax.set_xlim(*limits[0])
        if ax.get_autoscaley_on():
            ax.set_ylim(*limits[1])

    def _draw_basemap(self, view: View | None, coast: str | None) -> None:
        ax = self.ax
        if view is None:
            ax.set(aspect="equal", xlabel="x", ylabel="y")
        else:
            if coast == AUTO:
                coast = fitting_scale(self.frame.degrees_across(ax.viewLim))
            if coast is not None:
                draw_land(ax, coast)
            draw_graticule(ax, view)
            regional = self.own_figure and isinstance(self.frame.projection, ccrs.PlateCarree)
            if regional or self.frame.projection is None:
                ax.set_aspect(view.aspect)
        ax.patch.set_gid(_BASEMAP)


class BinImage(Artist):
    """An image that is made when drawn, so it stays sharp at any zoom and resolution."""

    def __init__(self, frame: Frame, grid: Grid, keys: IntArray, rgba: FloatArray) -> None:
        super().__init__()
        self._frame, self._grid, self._keys = frame, grid, keys
        self._rgba = np.round(255 * np.vstack([rgba, np.zeros(4)])).astype(np.uint8)
        self._last: tuple[FloatArray, FloatArray, Array] | None = None
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        if self.axes is None or not self.get_visible():
            return
        box = Bbox(np.round(self.axes.bbox.get_points()))
        scale = renderer.get_image_magnification()
        columns, rows = (
            np.arange(low + 0.5 / scale, high, 1 / scale) for low, high in box.get_points().T
        )
        to_data = self.axes.transData.inverted().transform
        x = to_data(np.column_stack([columns, np.full(len(columns), box.y0)]))[:, 0]
        y = to_data(np.column_stack([np.full(len(rows), box.x0), rows]))[:, 1]
        # A figure is drawn once for its layout, and again for good.
        if self._last is None or not all(map(np.array_equal, (x, y), self._last[:2], strict=True)):
            colours = self._colours_at(*self._frame.unproject_mesh(x, y))
            self._last = x, y, colours.reshape(len(y), len(x), 4)
        context = renderer.new_gc()
        context.set_clip_path(cast(TransformedPath | None, self.get_clip_path()))
        renderer.draw_image(context, box.x0, box.y0, self._last[2])
        context.restore()

    def _colours_at(self, x: FloatArray, y: FloatArray) -> Array:
        real = np.isfinite(x) & np.isfinite(y)
        keys = self._grid.keys(x[real], y[real])
        place = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        bins = np.full(len(x), -1)
        bins[real] = np.where(self._keys[place] == keys, place, -1)
        return self._rgba.take(bins, axis=0)


def plane_extent(grid: Grid, keys: IntArray) -> FloatArray | None:
    """Return the width and height of the box around some bins, or None on the sphere."""
    if grid.sphere:
        return None
    west, east, south, north = grid.bounds(keys)
    return np.array([east.max() - west.min(), north.max() - south.min()])


def add_legend(canvas: Canvas, names: Sequence[str], rgba: FloatArray, title: str) -> None:
    """List named colours to the right of the map, in as many columns as its height asks for."""
    ax, figure = canvas.ax, canvas.ax.figure.figure
    rows = max(int(ax.bbox.height / figure.dpi * 72 / _ROW_POINTS) - 1, 5)
    legend = ax.legend(
        [Patch(facecolor=colour) for colour in rgba],
        names,
        title=title,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=math.ceil(len(names) / rows),
        frameon=False,
        alignment="left",
        fontsize=8,
        title_fontsize=9,
        handlelength=1.1,
        handleheight=1.1,
        handletextpad=0.5,
        labelspacing=0.35,
        columnspacing=0.9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    inches = legend.get_window_extent().width / figure.dpi + _GAP_INCHES
    if canvas.own_figure:
        figure.set_figwidth(figure.get_figwidth() + inches)
    elif figure.get_layout_engine() is None:
        box = ax.get_position(original=True)
        width = max(box.width - inches * figure.dpi / ax.figure.bbox.width, box.width / 4)
        ax.set_position((box.x0, box.y0, width, box.height))
        ax.set_in_layout(True)  # set_position opts out of a later tight_layout.


def first_sheet(bins: Bins, chosen: BoolArray) -> BoolArray:
    """Narrow the chosen bins to their first window and layer, which is what one map can show."""
    return chosen & (bins.sheets == bins.sheets[chosen][0])


def layer_title(bins: Bins) -> str:
    """Name the layer of the first bin, if there are layers."""
    if (ranges := bins.depth_ranges) is None:
        return ""
    return f"Depth {ranges[0, 0]:g} to {ranges[1, 0]:g} {bins.binning.depth_units or ''}".strip()
