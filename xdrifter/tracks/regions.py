"""Boxes and polygons, on the sphere or the plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import shapely
lazy from scipy.ndimage import binary_dilation

from xdrifter.common import EDGE_TOLERANCE, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel

# 0-80N and 100W-20E. The border runs over land, past the Baltic, Mediterranean and Pacific.
NORTH_ATLANTIC = (
    "POLYGON ((-100 80, 20 80, 20 68.5, 14 64, 12.5 60, 12.3 57.75, 10.4 57.6, 9.3 56, 9.5 53.5, "
    "5 47, 0 43, -3 41, -5.6 36.6, -5.6 35.2, -4 33, 0 28, 20 25, 20 0, -75 0, -76.5 6, -77.3 8.2, "
    "-78.3 9.15, -79.3 9.3, -80 8.95, -80.8 8.5, -82 8.6, -83.5 9.7, -85 11, -86 13, -87.5 14.3, "
    "-91 15.3, -94.5 17.2, -100 19, -100 80))"
)

_CELLS = 512
_OUTSIDE, _INSIDE, _BORDER = 0, 1, 2


@dataclass(frozen=True)
class Region:
    """A box, and a raster over it that leaves shapely only the points near a polygon's border."""

    record: Any
    box: tuple[float, float, float, float]
    sphere: bool
    raster: IntArray
    polygon: Any = None

    def contains(self, x: FloatArray, y: FloatArray) -> BoolArray:
        """Say which positions lie in the region or on its edge."""
        west, east, south, north = self.box
        # Lets float32 positions lie on an edge that has no exact float32 value.
        margin = (
            EDGE_TOLERANCE
            if self.sphere
            else 1e-7 * max(np.abs(self.box)[np.isfinite(self.box)], default=0)
        )
        frame = west - margin, east + margin, south - margin, north + margin
        found = np.empty(len(x), np.uint8)
        _classify(x, y, *frame, self.sphere, self.raster, found)
        if self.polygon is not None:
            near = np.flatnonzero(found == _BORDER)
            lon = x[near] - 360 * np.floor((x[near] - west) / 360) if self.sphere else x[near]
            # Each call prepares its own copy, because threads cannot share a prepared geometry.
            polygon = shapely.from_wkb(self.polygon)
            shapely.prepare(polygon)
            found[near] = shapely.intersects_xy(polygon, lon, y[near])
        return found.view(bool)


def read_region(value: Any, sphere: bool) -> Region:
    """Check a box ``(west, east, south, north)``, a polygon, its WKT, or a region's name."""
    if isinstance(value, str) or hasattr(value, "geom_type"):
        return _polygon(value, sphere)
    box = np.asarray(value)
    if box.shape != (4,) or box.dtype.kind not in "iuf" or np.isnan(box).any():
        raise _not_a_region(value)
    west, east, south, north = record = box.astype(float).tolist()
    if south > north or (max(-south, north) > 90 if sphere else west > east):
        raise ValueError(f"The box {tuple(record)} is not in the order (west, east, south, north).")
    if sphere:
        if not np.isfinite([west, east]).all():
            raise _not_a_region(value)
        east = west + (east - west) % 360 if east < west else east
    return Region(record, (west, east, south, north), sphere, np.full((1, 1), _INSIDE, np.uint8))


def _polygon(value: Any, sphere: bool) -> Region:
    polygon, named = value, isinstance(value, str) and value == "north_atlantic"
    if named and not sphere:
        raise ValueError("'north_atlantic' is on the sphere. For degrees, pass geometry='sphere'.")
    if isinstance(value, str):
        polygon = shapely.from_wkt(NORTH_ATLANTIC if named else value, on_invalid="ignore")
    if polygon is None or polygon.geom_type not in ("Polygon", "MultiPolygon") or polygon.is_empty:
        raise _not_a_region(value)
    if not polygon.is_valid:
        raise ValueError(
            f"Invalid polygon: {shapely.is_valid_reason(polygon)}. Mend it with shapely.make_valid."
        )
    west, south, east, north = polygon.bounds
    if sphere and (east - west > 360 or max(-south, north) > 90):
        raise ValueError(
            f"The polygon spans {polygon.bounds}, which are not (lon, lat) in degrees."
        )

    rings = shapely.get_rings(shapely.get_parts(polygon))
    jumps = np.abs(np.concatenate([np.diff(shapely.get_coordinates(ring)[:, 0]) for ring in rings]))
    if sphere and np.any((jumps > 180) & (jumps < 360)):
        raise ValueError(
            "An edge of the polygon spans over 180° of longitude, and could go either way round. "
            "To cross the date line write 190 for -170; otherwise pass polygon.segmentize(90)."
        )

    wkb, size = polygon.wkb, np.array([east - west, north - south]) / _CELLS
    in_cells = shapely.transform(polygon, lambda points: (points - (west, south)) / size)
    shapely.prepare(in_cells)
    raster = shapely.contains_xy(in_cells, *np.indices((_CELLS, _CELLS)) + 0.5).astype(np.uint8)
    border = np.zeros(raster.shape, bool)
    points = shapely.get_coordinates(shapely.segmentize(in_cells.boundary, 0.5))
    border[tuple(points.astype(int).clip(0, _CELLS - 1).T)] = True
    raster[binary_dilation(border, np.ones((3, 3), bool))] = _BORDER
    record = value if named else shapely.to_wkt(polygon, rounding_precision=-1)
    return Region(record, (west, east, south, north), sphere, raster, wkb)


def _not_a_region(value: Any) -> ValueError:
    return ValueError(
        "A region is a box (west, east, south, north), a shapely polygon or 'north_atlantic', "
        f"not {str(value)[:80]!r}."
    )


@kernel
def _classify(
    x: FloatArray,
    y: FloatArray,
    west: float,
    east: float,
    south: float,
    north: float,
    sphere: bool,
    raster: IntArray,
    found: IntArray,
) -> None:
    last = len(raster) - 1
    per_x, per_y = len(raster) / (east - west), len(raster) / (north - south)
    for i in range(len(x)):
        lon = x[i] - 360 * np.floor((x[i] - west) * (1 / 360)) if sphere else x[i]
        if not (west <= lon <= east and south <= y[i] <= north):
            found[i] = _OUTSIDE
        elif last == 0:
            found[i] = raster[0, 0]
        else:
            found[i] = raster[
                min(int((lon - west) * per_x), last), min(int((y[i] - south) * per_y), last)
            ]
