"""A Dataset's observations, lazily, in a form that no longer depends on the layout."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, IntArray
from xdrifter.tasks import Input, Plan, Ref, compute
from xdrifter.tracks.block import Block, StoredBlock, Validity
from xdrifter.tracks.columns import read_column, read_times
from xdrifter.tracks.detect import Layout
from xdrifter.tracks.flags import mark_flagged
from xdrifter.tracks.ids import read_ids
from xdrifter.tracks.lost import watched_variables
from xdrifter.tracks.roles import SELECTED

_IN_THIS_PROCESS = None, "threads", "threading", "sync", "synchronous", "single-threaded"


class Planned(NamedTuple):
    """A `StoredBlock` still to be computed: its trajectories, and the chunks it draws on."""

    block: Input
    rows: range
    chunks: range


class Fixes(ABC):
    """Time, position, trajectory row and selection of every fix, as like-chunked Dask arrays.

    Each layout's subclass says which row a fix is in, and how chunks become blocks.
    """

    def __init__(self, dataset: xr.Dataset, layout: Layout, drop_bad_fixes: bool) -> None:
        self.dataset, self.layout, self.drop_bad_fixes = dataset, layout, drop_bad_fixes
        self._held: list[da.Array] | None = None
        self._held_blocks: dict[int, Block] = {}

    @property
    @abstractmethod
    def offsets(self) -> IntArray:
        """The number of fixes before each trajectory, and after the last."""

    @property
    @abstractmethod
    def row(self) -> da.Array:
        """Each fix's trajectory, or -1."""

    @abstractmethod
    def plan_blocks(self, plan: Plan, columns: Sequence[da.Array]) -> list[Planned]:
        """Add the tasks that gather whole trajectories, in row order."""

    @cached_property
    def ids(self) -> Array:
        """Each trajectory's id; its row number if the Dataset has none."""
        if self.layout.id is None:
            return np.arange(self.dataset.sizes.get(self.layout.trajectory_dim, 1))
        return read_ids(self.watched[self.layout.id])

    @cached_property
    def x(self) -> da.Array:
        return self._chunked(read_column(self.watched[self.layout.x], self.layout.dims, np.float64))

    @cached_property
    def y(self) -> da.Array:
        return self.column(self.watched[self.layout.y], np.float64)

    @cached_property
    def t(self) -> da.Array:
        if self.layout.time is None:
            return self._aligned(
                da.arange(self.x.shape[-1], chunks=self.x.chunks[-1:], dtype=float)
            )
        return self.times(self.watched[self.layout.time])

    @cached_property
    def columns(self) -> list[da.Array]:
        """The arrays that make up a `Block`: the coordinates and any selection."""
        return self.coordinates if self.selected is None else [*self.coordinates, self.selected]

    @cached_property
    def coordinates(self) -> list[da.Array]:
        """Time, x, y and, if the layout has it, depth."""
        y = self.y
        if self.drop_bad_fixes:
            y = mark_flagged(y, self.dataset, self.layout, partial(self.column, dtype=None))
        if (depth := self.layout.depth) is None:
            return [self.t, self.x, y]
        values = self.column(self.watched[depth.name], np.float64)
        return [self.t, self.x, y, -values if depth.rises else values]

    @cached_property
    def selected(self) -> da.Array | None:
        mask = self.dataset.variables.get(SELECTED)
        return None if mask is None else self.column(mask, bool)

    @cached_property
    def validity(self) -> Validity:
        layout = self.layout
        # A table is often just sorted newest first.
        is_ordered = layout.kind in ("contiguous ragged", "padded") or any(
            str(name).startswith("parcels") for name in self.dataset.attrs
        )
        n_positions = len(self.coordinates) - 1
        return Validity(layout.sphere, layout.clock, n_positions, is_ordered, self.drop_bad_fixes)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids and of the fixes that each of them owns."""
        ids = self.ids.astype("<i8" if self.ids.dtype.kind == "i" else "<U")
        return hashlib.sha256(
            ids.tobytes() + self._ownership().astype("<i8").tobytes()
        ).hexdigest()[:32]

    def column(self, variable: xr.Variable, dtype: Any) -> da.Array:
        """Read a variable for every fix, chunked as the positions are."""
        return self._per_fix(variable, read_column(variable, self._dims_of(variable), dtype))

    def times(self, variable: xr.Variable) -> da.Array:
        """Like `column`, for times, which come on the clock's common scale."""
        return self._per_fix(variable, read_times(variable, self._dims_of(variable)))

    def variable(self, values: da.Array) -> xr.Variable:
        """Put per-fix values on the dimensions of the Dataset's own positions."""
        own = self.dataset.variables[self.layout.x].dims
        return xr.Variable(self.layout.dims, values).transpose(*map(str, own))

    def map_chunks(
        self, function: Callable[..., Array], shared: Any, columns: Sequence[da.Array], dtype: Any
    ) -> da.Array:
        """Apply ``function(shared, *chunks)`` lazily. `shared` enters the task graph once."""
        plan = Plan(function.__name__.strip("_"))
        common, chunks = plan.share(shared), zip(*map(plan.chunks, columns), strict=True)
        parts = [plan.add(function, common, *chunk) for chunk in chunks]
        return plan.array(parts, self.x.chunks, dtype)

    def map_tracks(self, function: Callable[[Block], Array]) -> da.Array:
        """Lazily give each fix the boolean that `function` finds for its trajectory."""
        return self._back_to_chunks(partial(_with_first_row, function), _spread, [self.row])

    @cached_property
    def is_bad(self) -> da.Array:
        """Whether each fix is one that its own track contradicts."""
        return self._back_to_chunks(_bad_fixes, _among, [self.row, self.t, self.x, self.y])

    def _back_to_chunks[T](
        self, find: Callable[[Block], T], apply: Callable[..., Array], columns: list[da.Array]
    ) -> da.Array:
        """Call ``apply(found, *chunks)`` with what `find` gives for the blocks of each chunk."""
        plan = Plan("by-track")
        chunks = list(zip(*map(plan.chunks, columns), strict=True))
        sources: list[list[Ref]] = [[] for _ in chunks]
        for planned in self.plan_blocks(plan, self.coordinates):
            found = plan.add(self._on_block(find), planned.block)
            for chunk in planned.chunks:
                sources[chunk].append(found)
        pairs = zip(sources, chunks, strict=True)
        parts = [plan.add(apply, plan.add(_listed, *found), *chunk) for found, chunk in pairs]
        return plan.array(parts, self.x.chunks, bool)

    def map_blocks[T](self, function: Callable[[Block], T]) -> list[T]:
        """Apply a function to blocks of whole trajectories, in one pass and in row order."""
        return self.map_stored(self.on_columns(function))

    def on_columns[T](self, function: Callable[[Block], T]) -> Callable[[StoredBlock], T]:
        """Adapt a function to the planned blocks of `columns`. Held ones are judged only once."""
        if self._held is None:
            return self._on_block(function)
        return partial(_on_held_block, self.validity, self._held_blocks, function)

    def map_stored[T](
        self, function: Callable[[StoredBlock], T], rows: IntArray | None = None
    ) -> list[T]:
        """Like `map_blocks`, before sorting and masking, and sparing blocks that lack `rows`."""
        if not self.x.size:
            raise ValueError("The Dataset holds no fixes.")
        plan = Plan("Reading the fixes")
        blocks = self.plan_blocks(plan, self._held or self.columns)
        if rows is not None:
            blocks = [
                each
                for each in blocks
                if np.any((rows >= each.rows.start) & (rows < each.rows.stop))
            ]
        return plan.run([plan.add(function, planned.block) for planned in blocks])

    def hold(self) -> list[da.Array]:
        """Return `columns`, and keep them for the passes to come unless workers read them."""
        if self._held is None and dask.config.get("scheduler", None) in _IN_THIS_PROCESS:
            plan = Plan("Reading the fixes")
            chunks = iter(plan.run([ref for each in self.columns for ref in plan.chunks(each)]))
            self._held = []
            for column in self.columns:
                kept = Plan("held")
                parts = [kept.share(next(chunks)) for _ in range(column.npartitions)]
                self._held.append(kept.array(parts, column.chunks, column.dtype))
        return self._held or self.columns

    def on_first_block[T](self, function: Callable[[Block], T]) -> T:
        """Apply a function to the first few trajectories alone."""
        plan = Plan("Checking the fixes")
        first = self.plan_blocks(plan, self.coordinates)[0]
        return plan.run([plan.add(self._on_block(function), first.block)])[0]

    def _on_block[T](self, function: Callable[[Block], T]) -> Callable[[StoredBlock], T]:
        return partial(_on_block, self.validity, function)

    @cached_property
    def watched(self) -> dict[str, xr.Variable]:
        """The times, positions and ids by name. They fail to read if a chunk is lost."""
        return watched_variables(self.dataset, self.layout)

    def _chunked(self, x: da.Array) -> da.Array:
        return x

    def _ownership(self) -> IntArray:
        return self.offsets

    def _aligned(self, array: da.Array) -> da.Array:
        array = array.rechunk(self.x.chunks[-array.ndim :])
        return da.broadcast_to(array, self.x.shape, self.x.chunks)

    def _dims_of(self, variable: xr.Variable) -> tuple[str, ...]:
        layout = self.layout
        dims = layout.dims if layout.obs_dim in variable.dims else (layout.trajectory_dim,)
        if not set(variable.dims) <= set(dims):
            raise ValueError(
                f"Expected one value for each fix {layout.dims} or for each trajectory "
                f"({layout.trajectory_dim!r}), but got dimensions {variable.dims}."
            )
        return dims

    def _per_fix(self, variable: xr.Variable, array: da.Array) -> da.Array:
        if self.layout.obs_dim in variable.dims:
            return self._aligned(array)
        by_row = np.broadcast_to(compute(array), len(self.ids))
        return self.map_chunks(np.take, by_row, [self.row], array.dtype)


def _on_block[T](validity: Validity, function: Callable[[Block], T], stored: StoredBlock) -> T:
    return function(validity.block(stored))


def _on_held_block[T](
    validity: Validity, known: dict[int, Block], function: Callable[[Block], T], stored: StoredBlock
) -> T:
    if stored.first_row not in known:
        known[stored.first_row] = validity.block(stored)
    return function(known[stored.first_row])


def _listed[T](*found: T) -> list[T]:
    return list(found)


def _with_first_row(function: Callable[[Block], Array], block: Block) -> tuple[int, Array]:
    return block.first_row, function(block)


def _spread(found: list[tuple[int, Array]], row: IntArray) -> Array:
    if not found:
        return np.zeros(row.shape, bool)
    lowest = found[0][0]
    table = np.zeros(found[-1][0] + len(found[-1][1]) - lowest, bool)
    for first, values in found:
        table[first - lowest :][: len(values)] = values
    return table.take(row - lowest, mode="clip")


def _bad_fixes(block: Block) -> list[tuple[float, ...]]:
    """Name fixes by row, time and position, since a block is not in the stored order."""
    places = np.concatenate(block.bad)
    rows = block.first_row + np.searchsorted(block.offsets, places, "right") - 1
    return list(zip(rows, block.t[places], block.x[places], block.y[places], strict=True))


def _among(found: list[list[tuple[float, ...]]], row: IntArray, *columns: Array) -> Array:
    bad = set(chain.from_iterable(found))
    is_bad = np.isin(row, [fix[0] for fix in bad])
    is_bad[is_bad] = np.isin(columns[0][is_bad], [fix[1] for fix in bad])
    candidates = zip(*(column[is_bad] for column in (row, *columns)), strict=True)
    is_bad[is_bad] = [fix in bad for fix in candidates]
    return is_bad
