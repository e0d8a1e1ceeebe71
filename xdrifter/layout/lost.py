"""Refuse a Zarr store that has lost a chunk of times, positions or ids.

Writers omit a chunk that holds only the fill value, so absence alone proves nothing. An absent
chunk is accepted if the store makes sense with the fill value in its place. That is judged when a
read meets the chunk, from the stored arrays alone, so what Dask computes from them does not matter.
"""

import base64
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from xdrifter.common import Array, BoolArray, XdrifterWarning, warn
from xdrifter.layout.chunks import ChunkReader, Index, overlaps
from xdrifter.layout.detect import Layout
from xdrifter.layout.roles import plain_name
from xdrifter.layout.sources import readers, undasked, with_readers

Role = Literal["time", "x", "y", "owner"]
Region = tuple[slice, ...]

_ENOUGH = 20  # Fewer fixes in a row than this may share a position by chance.
_NAMED = 6
_ADVICE = (
    " If the chunk did hold only the fill value, write the store with write_empty_chunks=True, or "
    "call ds.load() first."
)


def watched_variables(dataset: xr.Dataset, layout: Layout) -> dict[str, xr.Variable]:
    """Return the times, positions and ids by name. They fail to read if a chunk is lost."""
    named: list[tuple[str | None, Role]] = [(layout.time, "time"), (layout.x, "x"), (layout.y, "y")]
    named += [(layout.id, "owner"), (layout.index, "owner")]
    roles = {name: role for name, role in named if name is not None}
    variables = {name: undasked(dataset.variables[name]) for name in roles}
    origins = {name: _origins(name, variable) for name, variable in variables.items()}
    everyone = [(roles[name], reader) for name in roles for reader in origins[name]]

    def watch(name: str, reader: ChunkReader) -> ChunkReader:
        own = next((r for r in origins[name] if r.get_array() is reader.get_array()), None)
        if own is None:
            return reader
        beside = {role: other for role, other in everyone if _are_beside(own, other)}
        axis = _obs_axis(own, variables[name], layout)
        watched = copy(own)
        watched.judge = _Judge(roles[name], beside | {roles[name]: own}, axis, layout)
        return watched

    return {
        name: with_readers(variable, partial(watch, name))
        if origins[name]
        else dataset.variables[name]
        for name, variable in variables.items()
    }


def _origins(name: str, variable: xr.Variable) -> list[ChunkReader]:
    """Return the arrays that hold a variable's values, and not those that mask or correct them."""
    found = [reader for reader in readers(variable) if reader.shape]
    names = [plain_name(reader.get_array().basename) for reader in found]
    if len(set(names)) == 1:
        return found
    stem = plain_name(name)[:3]  # Enough for lon and longitude to agree.
    return [reader for reader, own in zip(found, names, strict=True) if own[:3] == stem]


def _are_beside(one: ChunkReader, other: ChunkReader) -> bool:
    """Say whether two arrays are in one group of one store, and hold the same fixes."""

    def place(array: Any) -> tuple[Any, ...]:
        store = getattr(array, "chunk_store", array.store)
        return id(store), array.path.rpartition("/")[0], array.shape, _stored_dims(array)

    return place(one.get_array()) == place(other.get_array())


def _stored_dims(array: Any) -> list[str]:
    in_format_3 = getattr(getattr(array, "metadata", None), "dimension_names", None)
    return list(in_format_3 or array.attrs.get("_ARRAY_DIMENSIONS", ()))


def _obs_axis(reader: ChunkReader, variable: xr.Variable, layout: Layout) -> int | None:
    """Return the stored axis along which fixes follow each other, or None if there is none."""
    if layout.obs_dim not in variable.dims:
        return None
    for dims in (_stored_dims(reader.get_array()), list(variable.dims)):
        if layout.obs_dim in dims and len(dims) == len(reader.shape):
            return dims.index(layout.obs_dim)
    return len(reader.shape) - 1


@dataclass(frozen=True)
class _Judge:
    """Decides on the absent chunks of `arrays[role]`, with the other arrays as witnesses."""

    role: Role
    arrays: dict[Role, ChunkReader]
    axis: int | None
    layout: Layout

    def __call__(self, chunks: list[Index]) -> None:
        own = self.arrays[self.role]
        regions = {chunk: _region(own, chunk) for chunk in chunks}
        witnesses = [role for role in ("x", "y") if role != self.role and role in self.arrays][:1]
        # One batch of requests settles the usual case, which is padding.
        bare = _absent_too(self.arrays[witnesses[0]], regions) if witnesses else set()
        doubtful = []
        for chunk, region in regions.items():
            if chunk in bare and self._is_padded and self._fill_is_blank:
                continue
            if contradiction := self._contradiction(region):
                raise own.missing(chunk, f", so {contradiction}", _ADVICE)
            if chunk in bare and self.role == "x" and self._fill_is_blank:
                doubtful.append(chunk)
        if doubtful:
            _warn_of_gaps([own.key(chunk) for chunk in doubtful])

    @property
    def _is_padded(self) -> bool:
        return len(self.arrays[self.role].shape) > 1

    @property
    def _fill_is_blank(self) -> bool:
        own = self.arrays[self.role]
        return not _has_value(own, np.array([own.fill], own.dtype))[0]

    def _contradiction(self, region: Region) -> str | None:
        """Say what cannot be true of a region if it holds only the fill value."""
        size = int(np.prod([part.stop - part.start for part in region]))
        if self.axis is None:
            is_lost = size > 1 or self._fill_is_blank
            return f"{size:,} trajectories have no id of their own" if is_lost else None
        if self._fill_is_blank:
            return self._against_blanks(region, size)
        return self._against_constant(region)

    def _against_blanks(self, region: Region, size: int) -> str | None:
        if n_placed := int(self._placed(region, otherwise=False).sum()):
            return f"{n_placed:,} fixes have no value for it"
        # Padding holds no fixes, nor do the unused places of an index.
        if self._is_padded or (self.layout.kind in ("table", "indexed ragged") and self._has_xy):
            return None
        everywhere = all(_absent_too(reader, {(): region}) for reader in self.arrays.values())
        return f"nothing is left of {size:,} fixes" if everywhere else None

    def _against_constant(self, region: Region) -> str | None:
        placed = self._placed(region, otherwise=True)
        if self.role != "time" and "time" in self.arrays:
            placed &= self._valid("time", region)
        in_a_row = int(placed.sum(axis=-1).max())
        if not in_a_row:
            return None
        if self.role == "time":
            is_lost = self._repeats_a_trajectory(region, in_a_row)
        elif self.role == "owner":
            is_lost = self._holds_several_tracks(region)
        else:  # An idealised flow may well keep particles on an axis.
            is_lost = self.layout.sphere and in_a_row >= _ENOUGH
        if is_lost or self._breaks_off(region):
            return f"{int(placed.sum()):,} fixes have the same value for it"
        return None

    @property
    def _has_xy(self) -> bool:
        return "x" in self.arrays and "y" in self.arrays

    def _values(self, role: Role, region: Region) -> Array:
        """Read a region, with consecutive fixes along the last axis."""
        return np.moveaxis(self.arrays[role].read(region), self.axis or 0, -1)

    def _valid(self, role: Role, region: Region) -> BoolArray:
        return _has_value(self.arrays[role], self._values(role, region))

    def _placed(self, region: Region, otherwise: bool) -> BoolArray:
        """Say where the other arrays hold a position, or `otherwise` if none of them can tell."""
        positions: list[Role] = ["x", "y"]
        witnesses = [role for role in positions if role != self.role and role in self.arrays]
        placed = np.full(self._values(self.role, region).shape, otherwise or bool(witnesses))
        for role in witnesses:
            values = self._values(role, region)
            placed &= _has_value(self.arrays[role], values)
            if not otherwise:  # A witness that was itself omitted proves nothing.
                placed &= values != self.arrays[role].fill
        return placed

    def _repeats_a_trajectory(self, region: Region, in_a_row: int) -> bool:
        if "owner" not in self.arrays:
            return in_a_row > 1 and (self._is_padded or self.layout.kind != "table")
        owners = self._values("owner", region)
        return len(np.unique(owners)) < owners.size / 2

    def _holds_several_tracks(self, region: Region) -> bool:
        if "time" not in self.arrays:
            return False
        times = self._values("time", region)[self._valid("time", region)]
        forward, backward = np.sum(times[1:] > times[:-1]), np.sum(times[1:] < times[:-1])
        return bool(forward and backward) or forward + backward < (len(times) - 1) / 2

    def _breaks_off(self, region: Region) -> bool:
        """Say whether a trajectory runs across the chunk's edge, and changes its value there."""
        own = self.arrays[self.role]
        for edge, outside in self._edges(region):
            neighbours = self._values(self.role, edge)[..., outside]
            changes = _has_value(own, neighbours) & (neighbours != own.fill)
            if np.any(changes & self._runs_on(edge, outside)):
                return True
        return False

    def _edges(self, region: Region) -> Iterator[tuple[Region, int]]:
        """Yield three places across each edge of a region, and which end lies outside it."""
        axis = self.axis or 0
        start, stop = region[axis].start, region[axis].stop
        for first, outside in ((start - 1, 0), (stop - 2, -1)):
            # All tracks may begin at one value, so a lone first column has no edge to test.
            if first >= 0 and first + 3 <= self.arrays[self.role].shape[axis]:
                yield (*region[:axis], slice(first, first + 3), *region[axis + 1 :]), outside

    def _runs_on(self, edge: Region, outside: int) -> Any:
        if self.role == "time":  # Nothing precedes the first instant, however many share it.
            return outside == 0 and self._placed(edge, otherwise=True)[..., 1]
        if "time" not in self.arrays:
            return self._is_padded
        steps = np.diff(self._values("time", edge).astype(float))
        with np.errstate(all="ignore"):
            pace = steps[..., outside] / steps[..., -1 - outside]
        return self._valid("time", edge).all(axis=-1) & (pace > 0) & (pace <= 3)


def _region(reader: ChunkReader, chunk: Index) -> Region:
    extents = zip(chunk, reader.widths, reader.shape, strict=True)
    return tuple(slice(i * width, min((i + 1) * width, length)) for i, width, length in extents)


def _absent_too(reader: ChunkReader, regions: dict[Index, Region]) -> set[Index]:
    """Return the keys of the regions in which an array has no chunk at all."""
    under = {
        key: {p.chunk for p in overlaps([range(s.start, s.stop) for s in region], reader.widths)}
        for key, region in regions.items()
    }
    absent = reader.absent(sorted(set().union(*under.values())))
    return {key for key, chunks in under.items() if chunks <= absent}


def _has_value(reader: ChunkReader, raw: Array) -> BoolArray:
    """Say which stored values are neither declared missing nor one of the usual marks for that."""
    if raw.dtype.kind in "Mm":
        return ~np.isnat(raw)
    if raw.dtype.kind not in "iuf":
        return np.asarray((raw != "") & (raw != b"") if raw.dtype.kind == "O" else raw.astype(bool))
    largest = 1e30 if raw.dtype.kind == "f" else 2.0**62
    usable = np.abs(raw.astype(float)) < largest
    return usable & ~np.isin(raw, [-(2**31) + 1, *_declared_fills(reader.get_array())])


def _declared_fills(array: Any) -> list[float]:
    fills = [array.attrs.get("_FillValue"), *np.ravel(array.attrs.get("missing_value", []))]
    if isinstance(fills[0], str):  # How xarray writes a float in format 3.
        with suppress(ValueError, struct.error):
            (fills[0],) = struct.unpack("<d", base64.b64decode(fills[0]))
    if "_ARRAY_DIMENSIONS" in array.attrs:  # In format 2, xarray masks the array's own fill value.
        fills.append(array.fill_value)
    return [fill for fill in fills if isinstance(fill, int | float | np.number)]


def _warn_of_gaps(keys: list[str]) -> None:
    more = f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else ""
    message = (
        f"The store has no chunks {', '.join(map(repr, keys[:_NAMED]))}{more}, nor those of the "
        "other coordinate, so their fixes have no position and are left out. Writers omit chunks "
        "that hold only missing values; if these held more, copy or write the store again."
    )
    if "distributed" in sys.modules:
        import distributed

        with suppress(ValueError):  # Raised anywhere but on a worker.
            distributed.get_worker()
            return distributed.warn(message, XdrifterWarning)
    return warn(message)
