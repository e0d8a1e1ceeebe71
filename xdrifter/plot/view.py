"""Choose the part of the globe to show, and convert between positions and an Axes."""

from dataclasses import dataclass

import cartopy.crs as ccrs
import numpy as np
from matplotlib.transforms import Bbox

from xdrifter.common import FloatArray, wrap
from xdrifter.counts.grids import Bounds

# A world map is cut at 30°E, which runs over land for most of its length.
_WORLD_CENTRE = -150.0


@dataclass(frozen=True)
class View:
    """The smallest box around some bins, in degrees. It may reach across the date line."""

    centre: float
    width: float
    south: float
    north: float

    @classmethod
    def around(cls, bounds: Bounds) -> View:
        """Leave out the widest range of longitudes that holds no bin."""
        order = np.argsort(bounds[0])
        west, east = bounds[0][order], np.maximum.accumulate(bounds[1][order])
        gaps = np.append(west[1:], west[0] + 360) - east
        widest = gaps.argmax()
        centre = float(wrap(east[widest] + gaps[widest] / 2 + 180))
        width = 360 - gaps[widest]
        if width >= 350:
            # A few strays can circle the globe while the data fill one ocean.
            pull = np.mean(np.exp(1j * np.radians(west)))
            centre = (
                10 * np.round(np.angle(pull, deg=True) / 10) if abs(pull) > 0.5 else _WORLD_CENTRE
            )
        return cls(
            float(centre),
            float(width),
            float(bounds[2].min()),
            float(bounds[3].max()),
        )

    @property
    def polar(self) -> bool:
        nearest, farthest = sorted((abs(self.south), abs(self.north)))
        circles_pole = nearest >= 25 and self.width > 240
        high = nearest >= 45 and (self.width > 90 or farthest > 85)
        return self.south * self.north > 0 and (circles_pole or high)

    @property
    def world(self) -> bool:
        return not self.polar and self.width > 240 and self.north - self.south > 90

    @property
    def aspect(self) -> float:
        """The stretch of latitude that keeps shapes true in the middle of the box."""
        return 1 / max(np.cos(np.radians((self.south + self.north) / 2)), 0.2)

    def projection(self) -> ccrs.Projection:
        """Return a polar, a world or a regional projection."""
        if self.polar:
            polar = ccrs.NorthPolarStereo if self.north > 0 else ccrs.SouthPolarStereo
            return polar(10 * round(self.centre / 10) if self.width < 240 else 0)
        return (ccrs.Robinson if self.world else ccrs.PlateCarree)(self.centre)


@dataclass(frozen=True)
class Frame:
    """A GeoAxes has a `projection`, plain axes of longitude a `centre`, and the plane neither."""

    projection: ccrs.Projection | None = None
    centre: float | None = None

    def project(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return axes coordinates, which are NaN where the projection cannot show a position."""
        if self.projection is not None:
            return _transform(self.projection.as_geodetic(), self.projection, x, y)
        return (x if self.centre is None else self.centre + wrap(x - self.centre)), y

    def unproject(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return positions, which are NaN off the globe."""
        if self.projection is not None:
            x, y = _transform(self.projection, self.projection.as_geodetic(), x, y)
        elif self.centre is None:
            return x, y
        return x, np.where(np.abs(y) <= 90, y, np.nan)

    def degrees_across(self, box: Bbox) -> float:
        """Return the longer side of a box on the axes as an arc, at the scale of its middle."""
        step = 0.01
        steps = step * np.array([[0, 0], [box.width, 0], [0, box.height]])
        points = box.get_points().mean(axis=0) + steps
        lon, lat = np.radians(self.unproject(*points.T))
        unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        across = np.degrees(np.linalg.norm(unit[1:] - unit[0], axis=1).max()) / step
        return float(np.nan_to_num(across, nan=360))

    def unproject_mesh(self, x: FloatArray, y: FloatArray) -> list[FloatArray]:
        """Return the positions of all columns `x` in each of the rows `y`."""
        if is_straight(self.projection):
            x, y = self.unproject(x, np.zeros(len(x)))[0], self.unproject(np.zeros(len(y)), y)[1]
            return [each.ravel() for each in np.meshgrid(x, y)]
        return list(self.unproject(*(each.ravel() for each in np.meshgrid(x, y))))


def is_straight(projection: ccrs.Projection | None) -> bool:
    """Say whether x depends on longitude alone, and y on latitude alone, both in proportion."""
    return projection is None or isinstance(projection, ccrs.PlateCarree)


def _transform(
    source: ccrs.CRS, target: ccrs.CRS, x: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray]:
    points = target.transform_points(source, x, y)
    points[~np.isfinite(points)] = np.nan
    return points[:, 0], points[:, 1]
