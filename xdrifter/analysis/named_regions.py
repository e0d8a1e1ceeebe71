"""The user's own regions, by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
lazy import shapely
lazy from shapely.affinity import translate
lazy from shapely.geometry.base import BaseGeometry

from xdrifter.common import FloatArray, IntArray, wrap
from xdrifter.tracks.regions import Region, read_region

_SLIVER = 1e-9  # The width of an overlap that is only rounding along a shared edge.


@dataclass(frozen=True)
class NamedRegions:
    """Boxes and polygons that do not overlap. A shared edge belongs to the first."""

    regions: dict[str, Region]

    @classmethod
    def of(cls, given: object, sphere: bool) -> NamedRegions:
        if not isinstance(given, Mapping) or not given:
            raise ValueError(
                "regions must map names to boxes or polygons, as in {'gulf': (-98, -81, 18, 31)}, "
                f"not {str(given)[:80]!r}."
            )
        regions = {str(name): _checked(name, value, sphere) for name, value in given.items()}
        for first, second in combinations(regions, 2):
            if _overlap(regions[first], regions[second]):
                raise ValueError(
                    f"The regions {first!r} and {second!r} overlap, so water could be in both at "
                    "once. Cut one out of the other, as with shapely's difference, or give each "
                    "its own call."
                )
        return cls(regions)

    def records(self) -> dict[str, object]:
        """Return the regions in a form that JSON can hold and `of` can read."""
        return {name: region.record for name, region in self.regions.items()}

    def at(self, x: FloatArray, y: FloatArray) -> IntArray:
        """Return the region of each position. The number after the last is all other water."""
        places = np.full(len(x), len(self.regions), np.int32)
        for number, region in reversed(list(enumerate(self.regions.values()))):
            places[region.contains(x, y)] = number
        return places

    def middles(self) -> FloatArray:
        """Return a point inside each region, as rows."""
        points = [_shape(region).representative_point() for region in self.regions.values()]
        x, y = np.array([point.coords[0] for point in points]).T[:2]
        return np.column_stack([wrap(x) if next(iter(self.regions.values())).sphere else x, y])


def _checked(name: object, value: object, sphere: bool) -> Region:
    if not isinstance(name, str) or not name or not name.isprintable():
        raise ValueError(f"A region's name must be printable text, not {name!r}.")
    try:
        region = read_region(value, sphere)
    except ValueError as error:
        raise ValueError(f"Region {name!r}: {error}") from None
    west, east, south, north = region.box
    if not (np.isfinite(region.box).all() and west < east and south < north):
        raise ValueError(f"Region {name!r} spans {region.box}. Give it a finite width and height.")
    return region


def _shape(region: Region) -> BaseGeometry:
    west, east, south, north = region.box
    if region.polygon is None:
        return shapely.box(west, south, east, north)
    return shapely.from_wkb(region.polygon)


def _overlap(first: Region, second: Region) -> bool:
    turns = (first.box[0] - second.box[0]) // 360
    shifts = [360 * turns, 360 * (turns + 1)] if first.sphere else [0]
    shared = (_shape(first) & translate(_shape(second), shift) for shift in shifts)
    return any(each.area > _SLIVER * each.length for each in shared)
