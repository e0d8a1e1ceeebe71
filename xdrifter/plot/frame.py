"""Convert between a result's positions and the coordinates of an Axes."""

from dataclasses import dataclass

import cartopy.crs as ccrs
import numpy as np

from xdrifter.bins import wrap
from xdrifter.common import FloatArray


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


def _transform(
    source: ccrs.CRS, target: ccrs.CRS, x: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray]:
    points = target.transform_points(source, x, y)
    points[~np.isfinite(points)] = np.nan
    return points[:, 0], points[:, 1]
