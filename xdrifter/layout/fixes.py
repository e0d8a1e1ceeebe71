"""A Dataset's observations, lazily, in a form that no longer depends on the layout."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, IntArray
from xdrifter.layout import damage
from xdrifter.layout.block import Block
from xdrifter.layout.columns import read_column, read_times
from xdrifter.layout.detect import Layout, find_layout
from xdrifter.layout.ragged import ragged_blocks, ragged_rows
from xdrifter.layout.roles import SELECTED, plain_name, user_variables
from xdrifter.layout.sources import stored
from xdrifter.tasks import Plan

T = TypeVar("T")


@dataclass
class Fixes:
    """Time, position, trajectory row and selection of every fix, as like-chunked Dask arrays."""

    dataset: xr.Dataset
    layout: Layout
    ids: Array
    offsets: IntArray

    @cached_property
    def x(self) -> da.Array:
        return read_column(self.dataset.variables[self.layout.x], self.layout.dims, np.float64)

    @cached_property
    def y(self) -> da.Array:
        return self.column(self.dataset.variables[self.layout.y], np.float64)

    @cached_property
    def t(self) -> da.Array:
        if self.layout.time is None:
            return self._aligned(
                da.arange(self.x.shape[-1], chunks=self.x.chunks[-1:], dtype=float)
            )
        return self.times(self.dataset.variables[self.layout.time])

    @cached_property
    def row(self) -> da.Array:
        return ragged_rows(self.offsets, self.x)

    @cached_property
    def selected(self) -> da.Array | None:
        mask = self.dataset.variables.get(SELECTED)
        return None if mask is None else self.column(mask, bool)

    @property
    def columns(self) -> list[da.Array]:
        """The arrays that make up a `Block`."""
        return [self.t, self.x, self.y] + ([] if self.selected is None else [self.selected])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids and row sizes, in their order."""
        ids = self.ids.astype("<i8") if self.ids.dtype.kind == "i" else self.ids.astype("<U")
        return hashlib.sha256(ids.tobytes() + self.offsets.astype("<i8").tobytes()).hexdigest()[:32]

    def column(self, variable: xr.Variable, dtype: Any) -> da.Array:
        """Read another per-fix variable, chunked as the positions are."""
        return self._aligned(read_column(variable, self.layout.dims, dtype))

    def times(self, variable: xr.Variable) -> da.Array:
        """Read per-fix times, on the clock's common scale and chunked as the positions are."""
        return self._aligned(read_times(variable, self.layout.dims))

    def variable(self, values: da.Array) -> xr.Variable:
        """Put per-fix values on the dimensions of the Dataset's own positions."""
        return xr.Variable(self.layout.dims, values).transpose(*self.dataset[self.layout.x].dims)

    def map_chunks(
        self, function: Callable[..., Array], shared: Any, columns: list[da.Array], dtype: Any
    ) -> da.Array:
        """Apply ``function(shared, *chunks)`` lazily. `shared` enters the task graph once."""
        plan = Plan(function.__name__.strip("_"))
        common, chunks = plan.share(shared), zip(*map(plan.chunks, columns), strict=True)
        parts = [plan.add(function, common, *chunk) for chunk in chunks]
        return plan.array(parts, self.x.chunks, dtype)

    def map_blocks(self, function: Callable[[Block], T]) -> list[T]:
        """Apply a function to blocks of whole trajectories, in one pass and in row order."""
        if not self.x.size:
            raise ValueError("The Dataset holds no fixes.")
        self._check_fix_ids()
        plan = Plan("pass")
        blocks = ragged_blocks(plan, self.columns, self.offsets)
        results = plan.run([plan.add(_examine, function, block) for block in blocks])
        damage.check_seams([seams for _, seams in results])
        return [result for result, _ in results]

    def first_block(self) -> Block:
        """Read the first few trajectories."""
        plan = Plan("probe")
        return plan.run(ragged_blocks(plan, self.columns[:3], self.offsets)[:1])[0]

    def _aligned(self, array: da.Array) -> da.Array:
        return array.rechunk(self.x.chunks)

    def _check_fix_ids(self) -> None:
        if self.layout.id is None or self.ids.dtype.kind != "i":
            return
        for name, variable in user_variables(self.dataset).items():
            per_fix = variable.dims == self.layout.dims and variable.dtype.kind in "iu"
            if per_fix and plain_name(name) == "ids":
                fix_ids = read_column(variable, self.layout.dims, np.int64)
                damage.check_fix_ids(fix_ids, self.ids, self.offsets, name)


def _examine(function: Callable[[Block], T], block: Block) -> tuple[T, damage.Seams]:
    return function(block), damage.seams(block)


def read_fixes(dataset: xr.Dataset, geometry: str = "auto") -> Fixes:
    """Find a Dataset's layout and read its ids and row sizes. The observations stay unread."""
    layout = find_layout(dataset, geometry)
    assert layout.rowsize is not None
    n_fixes = dataset.sizes[layout.obs_dim]
    offsets = damage.row_offsets(
        dataset.variables[layout.rowsize], layout.rowsize, layout.obs_dim, n_fixes
    )
    ids = (
        np.arange(len(offsets) - 1) if layout.id is None else read_ids(dataset[layout.id].variable)
    )
    return Fixes(dataset, layout, ids, offsets)


def read_ids(variable: xr.Variable) -> Array:
    """Return ids as int64 or str, so that they compare equal however a file was decoded."""
    ids = stored(variable).values
    if ids.dtype == "S1" and ids.ndim == 2:
        ids = np.ascontiguousarray(ids).view(f"S{ids.shape[1]}")
    ids = ids.ravel()
    if ids.dtype.kind == "f" and np.all(np.isnan(ids) | (ids == np.floor(ids))):
        ids = np.nan_to_num(ids, nan=-1).astype(np.int64)
    if ids.dtype.kind in "iu":
        return ids.astype(np.int64)
    texts = (id.decode(errors="replace") if isinstance(id, bytes) else str(id) for id in ids)
    return np.array([text.strip() for text in texts], dtype=str)
