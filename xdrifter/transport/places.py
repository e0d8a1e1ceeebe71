"""Turn the user's places into weights on a model's bins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
lazy import shapely

from xdrifter import land
from xdrifter.common import FloatArray, warn, wrap
from xdrifter.counts import Bins
from xdrifter.counts.grids import OUTSIDE
from xdrifter.result.leavers import Area
from xdrifter.tracks.regions import Region, read_region
from xdrifter.transport.model import Model

NEGLIGIBLE = 1e-6  # Bins blur the flow, so that a trace of water gets everywhere.

_MOST = 0.75
_MOST_CUT_OFF = 0.1
_MESH = 40  # Points along each side of a place, to find how much of it is cut off.
_PROBES = 8  # Along each side of a bin that a polygon may cover in part.


@dataclass(frozen=True)
class Place:
    """`cover` is the share of each known bin that belongs to it, and `shares` its water there."""

    cover: FloatArray
    shares: FloatArray
    shape: Region | FloatArray | None = None  # A region or a point, if it was given as one.

    @classmethod
    def of(cls, name: str, given: Any, model: Model) -> Place:
        """Read a region, a point, ``"everywhere"`` or values on the bins."""
        bins, known = model.bins, model.chain.known
        is_values = isinstance(given, xr.DataArray) or np.shape(given) == (len(bins),)
        shape = None
        if is_values and not isinstance(given, tuple):
            water = _values(name, given, bins)
            cover = water / water.max() if water.any() else water
        else:
            try:
                shape = _shape(given, bins.grid.sphere)
                cover = _cover(shape, bins)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            if isinstance(shape, Region):
                _check_whole(name, shape, model)
            water = cover * bins.areas
        if not np.any(water * known):
            raise ValueError(
                f"{name} lies where the model has too few drifters to follow water."
                + _nearest(given, bins[known])
            )
        if not is_values and (share := water[known].sum() / water.sum()) < _MOST:
            warn(
                f"The model knows only {share:.0%} of the water in {name} that drifters visited, "
                "and the answer is for that part. Larger bins would cover more."
            )
        # The user's own amounts are kept whole, so that the part which cannot be followed is lost.
        total = water.sum() if is_values else water[known].sum()
        return cls(cover * known, water * known / total, shape)

    def inside(self, other: Place, bins: Bins) -> FloatArray:
        """Return, for each bin, the share of this place's water that lies in the other place."""
        found = other.cover.copy()
        # Two places that share a bin need not overlap.
        shared = np.flatnonzero((self.cover > 0) & (found > 0) & (found < 1))
        if len(shared) and isinstance(other.shape, Region):
            if isinstance(self.shape, Region):
                both = _share_inside(self.shape, bins[shared], other.shape)
                found[shared] = (both / self.cover[shared]).clip(max=1)
            elif self.shape is not None:
                found[shared] = other.shape.contains(self.shape[:1], self.shape[1:2])
        elif self.shape is None and np.array_equal(self.cover, other.cover):
            found[shared] = 1
        return found

    @property
    def touched(self) -> FloatArray:
        """The chance that water which visits each bin touches the place.

        A track meets a place that is smaller than a bin by its width, and not by its area.
        """
        return self.cover / np.sqrt(self.cover.max())


def _check_whole(name: str, region: Region, model: Model) -> None:
    """Refuse a place whose water lies in good part beyond the selection or the bin edges."""
    if not np.isfinite(region.box).all():
        return
    steps, grid = (np.arange(_MESH) + 0.5) / _MESH, model.bins.grid
    sides = (low + steps * (high - low) for low, high in np.reshape(region.box, (2, 2)))
    x, y = (each.ravel() for each in np.meshgrid(*sides))
    area = Area.of(model.record.selection, grid.sphere)
    is_beyond, is_water = area.lacks(x, y) | (grid.keys(x, y) == OUTSIDE), region.contains(x, y)
    if grid.sphere and is_beyond.any():
        is_water &= ~shapely.contains_xy(shapely.multipolygons(land.polygons()), wrap(x), y)
    if (share := np.sum(is_beyond & is_water) / max(is_water.sum(), 1)) > _MOST_CUT_OFF:
        raise ValueError(
            f"{name}: about {share:.0%} lies outside the model's area, which select(within=...) "
            "or the bin edges set. Make the place smaller, or build the model on a wider area."
        )


def _values(name: str, given: Any, bins: Bins) -> FloatArray:
    values = np.asarray(given)
    if values.shape != (len(bins),) or values.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must have one number for each of the model's {len(bins):,} bins, but has "
            f"the shape {values.shape}."
        )
    if isinstance(given, xr.DataArray):
        for label, own in bins.variables().items():
            if label in given.coords and not np.array_equal(given[label], own):
                raise ValueError(
                    f"{name} lies on other bins than the model's, or in another order."
                )
    if not np.all(np.isfinite(values) & (values >= 0)) or not values.any():
        raise ValueError(f"{name} must be finite and not negative, and somewhere positive.")
    return values.astype(float)


def _shape(given: Any, sphere: bool) -> Region | FloatArray | None:
    if isinstance(given, str) and given == "everywhere":
        return None
    if (point := _point(given)) is None:
        try:
            return read_region(given, sphere)
        except ValueError as error:
            others = "a point (lon, lat), 'everywhere', or values on the model's bins"
            raise ValueError(f"{error} A place may also be {others}.") from None
    if sphere and abs(point[1]) > 90:
        raise ValueError(f"The point {tuple(point.tolist())} is not in the order (lon, lat).")
    return point


def _cover(shape: Region | FloatArray | None, bins: Bins) -> FloatArray:
    if shape is None:
        return np.ones(len(bins))
    if isinstance(shape, Region):
        return _share_inside(shape, bins)
    is_there = bins.keys == bins.grid.keys(shape[:1], shape[1:2])
    return (is_there & bins.at(depth=shape[2]) if len(shape) == 3 else is_there).astype(float)


def _point(given: Any) -> FloatArray | None:
    if getattr(given, "geom_type", None) == "Point":
        given = given.coords[0]
    point = np.asarray(given)
    is_point = point.shape in ((2,), (3,)) and point.dtype.kind in "iuf"
    return point.astype(float) if is_point and np.isfinite(point).all() else None


def _share_inside(region: Region, bins: Bins, also: Region | None = None) -> FloatArray:
    west, east, south, north = bins.outlines
    box_west, box_east, box_south, box_north = region.box
    low, high = np.maximum(south, box_south), np.minimum(north, box_north)
    shifts = [np.zeros(1)]
    if region.sphere:
        turn = 360 * np.floor((box_west - west) / 360)
        shifts = [turn, turn + 360]
    shares = np.zeros(len(bins))
    for shift in shifts:
        left, right = np.maximum(west + shift, box_west), np.minimum(east + shift, box_east)
        share = ((right - left) / (east - west)).clip(0) * ((high - low) / (north - south)).clip(0)
        if region.polygon is not None or also is not None:
            near, steps = np.flatnonzero(share), (np.arange(_PROBES) + 0.5) / _PROBES
            x = left[near, None] + (right - left)[near, None] * np.tile(steps, _PROBES)
            y = low[near, None] + (high - low)[near, None] * np.repeat(steps, _PROBES)
            is_in = region.contains(x.ravel(), y.ravel())
            if also is not None:
                is_in &= also.contains(x.ravel(), y.ravel())
            share[near] *= is_in.reshape(x.shape).mean(axis=1)
        shares += share
    return np.where(shares > 1e-12, shares.clip(max=1), 0)


def _nearest(given: Any, known: Bins) -> str:
    """Suggest a place that would do."""
    point = _point(given)
    if point is None and np.shape(given) == (4,):
        point = np.reshape(np.asarray(given, float), (2, 2)).mean(axis=1)
    if point is None or not np.isfinite(point).all():
        return " Its variable 'bin_known' shows where it has enough."
    x, y = known.centres
    east = x - point[0]
    if known.grid.sphere:
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(point[1]))
    nearest = np.hypot(east, y - point[1]).argmin()
    return f" The nearest bin with enough is at ({x[nearest]:g}, {y[nearest]:g})."
