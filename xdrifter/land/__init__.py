"""Natural Earth's 1:110m land, shipped with the package so that nothing is downloaded."""

from functools import cache
from importlib.resources import files

lazy import shapely
lazy from shapely import Polygon


@cache
def polygons() -> tuple[Polygon, ...]:
    """Return the land as shapely polygons.

    Returns
    -------
    tuple of shapely.Polygon
        Valid polygons in degrees, with longitudes from -180 to 180, cut at the date line.
    """
    return tuple(shapely.from_wkb((files(__name__) / "ne_110m_land.wkb").read_bytes()).geoms)
