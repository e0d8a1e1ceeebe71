"""Make the reads of times, positions and ids refuse a Zarr store that has lost a chunk.

Writers omit a chunk that holds only the fill value, so absence alone proves nothing. An absent
chunk is judged when a read meets it: does the store make sense with the fill value in its place?
"""

import base64
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
lazy import distributed
lazy import zarr

from xdrifter.common import Array, BoolArray, XdrifterWarning, warn
from xdrifter.tracks.chunks import ChunkReader, Index, overlaps
from xdrifter.tracks.detect import Layout
from xdrifter.tracks.roles import plain_name
from xdrifter.tracks.sources import can_look_inside, in_memory, readers, undasked, with_readers

Role = Literal["time", "x", "y", "depth", "owner"]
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
    named += [(layout.depth.name, "depth")] if layout.depth else []
    roles = {name: role for name, role in named if name is not None}
    variables = {name: undasked(dataset.variables[name]) for name in roles}
    origins = _origins(dataset, variables)
    everyone = [(roles[name], reader) for name in roles for reader in origins[name]]

    def judge(name: str, own: ChunkReader) -> Judge:
        beside = {role: other for role, other in everyone if _are_beside(own, other)}
        axis = _obs_axis(own, variables[name], layout)
        return Judge(roles[name], beside | {roles[name]: own}, axis, layout)

    watched = {}
    for name in roles:
        for origin in origins[name]:
            watched[id(origin.get_array())] = reader = copy(origin)
            reader.judge = judge(name, origin)
            # No read will pass through this reader, so its chunks are judged now.
            if not can_look_inside(variables[name]) and (absent := _absent_chunks(origin)):
                reader.judge(absent)

    def watch(reader: ChunkReader) -> ChunkReader:
        return watched.get(id(reader.get_array()), reader)

    # xarray reads an index as it opens a store, so no later read would meet its absent chunks.
    for name in roles.keys() & dataset.xindexes.keys() if origins[layout.x] else ():
        suspects = _suspect_chunks(variables[name])
        own = origins[layout.x][0].sibling(name, variables[name].shape) if suspects else None
        if own and (absent := sorted(own.absent(suspects))):
            judge(name, own)(absent)

    return {
        name: with_readers(variable, watch) if origins[name] else dataset.variables[name]
        for name, variable in variables.items()
    }


def refuse_lost_sizes(dataset: xr.Dataset, name: str) -> None:
    """Name the absent chunk, if there is one, of row sizes that were found not to fit the fixes."""
    sizes = dataset.variables[name]
    for reader in _origins(dataset, {name: sizes})[name]:
        if reader.shape == sizes.shape and (absent := _absent_chunks(reader)):
            raise reader.missing(absent[0], ", so the rows do not add up to the fixes") from None


def _absent_chunks(reader: ChunkReader) -> list[Index]:
    everything = tuple(slice(0, length) for length in reader.shape)
    return sorted(reader.absent(sorted(_chunks_under(reader, everything))))


def _origins(
    dataset: xr.Dataset, variables: dict[str, xr.Variable]
) -> dict[str, list[ChunkReader]]:
    """Return the stored arrays of each variable."""
    if all(map(can_look_inside, variables.values())):
        return {name: _arrays_behind(name, variable) for name, variable in variables.items()}
    origins: dict[str, list[ChunkReader]] = {name: [] for name in variables}
    # Only xarray's Zarr backend notes "chunks".
    from_zarr = [n for n, v in variables.items() if "chunks" in v.encoding and not in_memory(v)]
    if from_zarr:
        try:
            group: Any = zarr.open_group(dataset.encoding["source"], mode="r")
            origins |= {name: [ChunkReader(group[name], group[name].dtype)] for name in from_zarr}
        except Exception:  # Each store has its own exceptions.
            warn(
                f"With xarray {version('xarray')}, this store cannot be checked for lost chunks, "
                "which would read as fill values. Upgrade xdrifter, or install an earlier xarray."
            )
    return origins


def _arrays_behind(name: str, variable: xr.Variable) -> list[ChunkReader]:
    """Return the arrays that hold a variable's values, and not those that mask or correct them."""
    found = [reader for reader in readers(variable) if reader.shape]
    names = [plain_name(reader.get_array().basename) for reader in found]
    if len(set(names)) == 1:
        return found
    stem = plain_name(name)[:3]  # Enough for lon and longitude to agree.
    return [reader for reader, own in zip(found, names, strict=True) if own[:3] == stem]


def _suspect_chunks(index: xr.Variable) -> list[Index]:
    """Return the stored chunks of an index that look as if they had been absent."""
    widths = index.encoding.get("shards") or index.encoding.get("chunks")
    if not widths or not index.size:
        return []
    codes, _ = pd.factorize(index.values)
    starts = np.arange(0, index.size, widths[0])
    if version("zarr").startswith("2.") and not index.to_index().is_monotonic_increasing:
        # Without a fill value, zarr 2 leaves whatever was in memory.
        return [(i,) for i in range(len(starts))]
    lowest, highest = np.minimum.reduceat(codes, starts), np.maximum.reduceat(codes, starts)
    repeated = np.bincount(codes + 1)[lowest + 1] > 1
    return [(int(i),) for i in np.flatnonzero((lowest == highest) & (repeated | (lowest < 0)))]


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
class Judge:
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
        for chunk, region in regions.items():
            is_padding = chunk in bare and self._is_padded and self._fill_is_blank
            if not is_padding and (contradiction := self._contradiction(region)):
                raise own.missing(chunk, f", so {contradiction}", _ADVICE)
        doubtful = sorted(bare) if self.role == "x" and self._fill_is_blank else []
        if self._is_padded:
            doubtful = self._amid_tracks(doubtful)
        if doubtful:
            y = self.arrays["y"]
            beside = {each for chunk in doubtful for each in _chunks_under(y, regions[chunk])}
            _warn_of_gaps([*map(own.key, doubtful), *map(y.key, sorted(beside))])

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
        if self.axis is None and self.role == "depth":
            return f"{size:,} trajectories have no depth" if self._fill_is_blank else None
        if self.axis is None:
            is_lost = size > 1 or self._fill_is_blank
            return f"{size:,} trajectories have no id of their own" if is_lost else None
        if self._fill_is_blank:
            return self._against_blanks(region, size)
        return self._against_constant(region)

    def _against_blanks(self, region: Region, size: int) -> str | None:
        if n_placed := int(self._placed(region, otherwise=False).sum()):
            return f"{n_placed:,} fixes have no value for it"
        if self._is_padded:
            return None
        gone = {role for role, reader in self.arrays.items() if _absent_too(reader, {(): region})}
        # An index may have unused places, but then it is blank there too.
        if gone - {"depth"} == self.arrays.keys() - {"owner", "depth"}:
            return f"nothing is left of {size:,} fixes"
        return None

    def _amid_tracks(self, chunks: list[Index]) -> list[Index]:
        """Return those chunks of a rectangle that some track both precedes and follows."""
        own, axis = self.arrays[self.role], self.axis or 0

        def has_fixes(region: Region, place: int) -> BoolArray:
            return self._valid(self.role, _along(region, axis, place, place + 1))

        def run(item: tuple[int, Index]) -> tuple[Any, ...]:
            number, chunk = item
            return chunk[1 - axis], chunk[axis] - number

        found = []
        for _, items in groupby(enumerate(sorted(chunks, key=lambda c: c[1 - axis])), run):
            gap = [chunk for _, chunk in items]
            region = _region(own, gap[0])
            start, stop = region[axis].start, _region(own, gap[-1])[axis].stop
            is_inside = start > 0 and stop < own.shape[axis]
            if is_inside and np.any(has_fixes(region, start - 1) & has_fixes(region, stop)):
                found += gap
        return found

    def _against_constant(self, region: Region) -> str | None:
        placed = self._placed(region, otherwise=True)
        if self.role != "time" and "time" in self.arrays:
            placed &= self._valid("time", region)
        in_a_row = int(placed.sum(axis=-1).max())
        if not in_a_row:
            return None
        if self.role == "time":
            is_lost = self._repeats_a_trajectory(region, in_a_row) or self._stands_apart(region)
        elif self.role == "owner":
            is_lost = self._holds_several_tracks(region)
        else:  # Particles may well keep to the surface or, in an idealised flow, to an axis.
            is_lost = self.role != "depth" and self.layout.sphere and in_a_row >= _ENOUGH
        if is_lost or self._breaks_off(region):
            return f"{int(placed.sum()):,} fixes have the same value for it"
        return None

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

    def _stands_apart(self, region: Region) -> bool:
        """Say whether the fill value is farther from the later times than they are spread."""
        own, axis = self.arrays["time"], self.axis or 0
        stop, length = region[axis].stop, own.shape[axis]
        samples = [
            _along(region, axis, stop, stop + _ENOUGH),
            _along(region, axis, length - 1, length),
        ]
        later = np.concatenate([own.read(sample).ravel() for sample in samples])
        later = later[_has_value(own, later) & (later != own.fill)]
        return len(np.unique(later)) > 2 and bool(np.abs(later - own.fill).min() > np.ptp(later))

    def _holds_several_tracks(self, region: Region) -> bool:
        if "time" not in self.arrays:
            return False
        times = self._values("time", region)[self._valid("time", region)]
        forward, backward = np.sum(times[1:] > times[:-1]), np.sum(times[1:] < times[:-1])
        return bool((forward and backward) or forward + backward < (len(times) - 1) / 2)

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
            # A lone first column has no edge to test: all tracks may begin at one value.
            if first >= 0 and first + 3 <= self.arrays[self.role].shape[axis]:
                yield _along(region, axis, first, first + 3), outside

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


def _along(region: Region, axis: int, start: int, stop: int) -> Region:
    return (*region[:axis], slice(start, stop), *region[axis + 1 :])


def _chunks_under(reader: ChunkReader, region: Region) -> set[Index]:
    spans = [range(part.start, part.stop) for part in region]
    return {overlap.chunk for overlap in overlaps(spans, reader.widths)}


def _absent_too(reader: ChunkReader, regions: dict[Index, Region]) -> set[Index]:
    """Return the keys of the regions in which an array has no chunk at all."""
    under = {key: _chunks_under(reader, region) for key, region in regions.items()}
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


def _declared_fills(array: Any) -> list[Any]:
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
        f"The store has no chunks {', '.join(map(repr, keys[:_NAMED]))}{more}, so their fixes "
        "have no position and are left out. Writers omit chunks that hold only missing values; "
        "if these held more, copy or write the store again."
    )
    if "distributed" in sys.modules:
        with suppress(ValueError):  # Raised anywhere but on a worker.
            distributed.get_worker()
            return distributed.warn(message, XdrifterWarning)
    return warn(message)
