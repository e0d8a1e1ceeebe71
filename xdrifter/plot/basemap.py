"""Land, coasts and the graticule."""

from functools import cache
from typing import Any

import cartopy.crs as ccrs
import numpy as np
import shapely
from cartopy import config
from cartopy.feature import NaturalEarthFeature
from cartopy.io import Downloader
from cartopy.mpl.geoaxes import GeoAxes
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from xdrifter import land
from xdrifter.common import wrap
from xdrifter.plot.colours import LAND
from xdrifter.plot.view import View, is_straight

# Data lies between land and coast, so that a coarse coast never hides it.
_LAND: dict[str, Any] = {"facecolor": LAND, "edgecolor": "none", "zorder": 0.5}
_COAST: dict[str, Any] = {"facecolor": "none", "edgecolor": "0.3", "linewidth": 0.4, "zorder": 2}
_GRATICULE: dict[str, Any] = {"color": "0.4", "alpha": 0.3, "linewidth": 0.4}
_DEGREE_STEPS = [1, 2, 3, 6, 10]
# On a map under this many degrees across, a scale puts land where drifters sail.
_NARROWEST = {"110m": 12, "50m": 3, "10m": 0.5}


def fitting_scale(degrees_across: float) -> str | None:
    """Return the coarsest scale that suits a map and needs no download, if there is one."""
    fitting = (scale for scale, least in _NARROWEST.items() if degrees_across >= least)
    return next((scale for scale in fitting if scale == "110m" or _is_on_disk(scale)), None)


def _is_on_disk(scale: str) -> bool:
    source = Downloader.from_config(("shapefiles", "natural_earth", scale, "physical", "land"))
    names = {"config": config, "category": "physical", "name": "land", "resolution": scale}
    paths = source.pre_downloaded_path(names), source.target_path(names)
    return any(path is not None and path.exists() for path in paths)


@cache
def land_and_coasts(scale: str) -> tuple[list[Any], list[Any]]:
    """Return the land's polygons, and their outlines without the cuts at 180° and the pole."""
    if scale == "110m":
        polygons = list(land.polygons())
    else:
        try:
            shapes = list(NaturalEarthFeature("physical", "land", scale).geometries())
        except OSError as error:
            raise OSError(
                f"cartopy could not download the land for coast={scale!r} ({error}). Use "
                "coast='110m', which needs no network."
            ) from error
        polygons = list(shapely.get_parts(shapes))
    coasts = shapely.clip_by_rect(shapely.boundary(polygons), -179.99, -89.9, 179.99, 89.9)
    return polygons, list(shapely.get_parts(coasts))


def draw_land(ax: Axes, scale: str) -> None:
    """Fill the land and outline it."""
    polygons, coasts = land_and_coasts(scale)
    # Cartopy leaves out what is not in view, which repays its slow projection only at fine scales.
    if isinstance(ax, GeoAxes) and (scale != "110m" or not is_straight(ax.projection)):
        ax.add_geometries(polygons, ccrs.PlateCarree(), **_LAND)
        ax.add_geometries(coasts, ccrs.PlateCarree(), **_COAST)
        return
    paths = [
        Path.make_compound_path(*map(Path, map(shapely.get_coordinates, shapely.get_rings(each))))
        for each in polygons
    ]
    lines, origin = [shapely.get_coordinates(coast) for coast in coasts], _origin(ax)
    for turn in (-360, 0, 360):
        moved = Affine2D().translate(turn - origin, 0) + ax.transData
        ax.add_collection(PathCollection(paths, transform=moved, **_LAND), autolim=False)
        ax.add_collection(LineCollection(lines, transform=moved, **_COAST), autolim=False)


def _origin(ax: Axes) -> float:
    """Return the longitude at zero on axes whose meridians are straight."""
    if isinstance(ax, GeoAxes):
        return float(ccrs.PlateCarree().transform_point(0, 0, ax.projection)[0])
    return 0.0


def draw_graticule(ax: Axes, view: View) -> None:
    """Draw and label meridians and parallels."""
    if isinstance(ax, GeoAxes) and not is_straight(ax.projection):
        polar = isinstance(ax.projection, ccrs.NorthPolarStereo | ccrs.SouthPolarStereo)
        lines = ax.gridlines(
            draw_labels={"bottom": "x", "left": "x" if polar else "y"},
            xlocs=np.arange(-180, 180, 60 if view.world else 30) if view.width > 90 else None,
            ylocs=np.arange(-60, 61, 30) if view.world else MaxNLocator(6, steps=[1, 2, 5, 10]),
            x_inline=False,
            y_inline=polar,
            rotate_labels=False,
            **_GRATICULE,
        )
        lines.xlabel_style = lines.ylabel_style = {"size": "small"}
        return
    # Where both are straight, ordinary ticks do the job far sooner than cartopy's gridlines.
    origin = _origin(ax)
    ax.xaxis.set_major_locator(_Meridians(origin))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=_DEGREE_STEPS))
    ax.xaxis.set_major_formatter(lambda x, _: _spell(wrap(np.add(x, origin)), "WE"))
    ax.yaxis.set_major_formatter(lambda y, _: _spell(y, "SN"))
    ax.xaxis.set_visible(True)
    ax.yaxis.set_visible(True)
    ax.tick_params(labelsize="small")
    ax.grid(**_GRATICULE)


class _Meridians(MaxNLocator):
    """Round longitudes, on an axis whose zero lies at the longitude `origin`."""

    def __init__(self, origin: float) -> None:
        super().__init__(7, steps=_DEGREE_STEPS)
        self._origin = origin

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks = super().tick_values(vmin + self._origin, vmax + self._origin)
        return np.asarray(ticks) - self._origin


def _spell(degrees: Any, sides: str) -> str:
    size = round(abs(degrees), 6)
    return f"{size:.9g}°{'' if size in (0, 180) else sides[bool(degrees > 0)]}"
