"""Trajectories whose fixes come in any order: indexed ragged arrays, and flat tables."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import dask.array as da
import numpy as np
import pandas as pd

from xdrifter.common import Array, IntArray
from xdrifter.jit import kernel
from xdrifter.tasks import Plan
from xdrifter.tracks.block import StoredBlock
from xdrifter.tracks.columns import fixes_per_task
from xdrifter.tracks.fixes import Fixes, Planned
from xdrifter.tracks.ids import joined_characters, plain_ids, sorted_ids
from xdrifter.tracks.ragged import ragged_blocks

_MAX_BLOCKS = 64  # Every chunk sends a piece to every block, so this bounds the task graph.


class _Census(NamedTuple):
    """The distinct keys of some fixes, with the number of fixes and sum of places of each."""

    keys: Array
    sizes: IntArray
    places: IntArray


class InterleavedFixes(Fixes):
    """Fixes that each name their trajectory. A first pass over those names sizes the rows."""

    @cached_property
    def ids(self) -> Array:
        if self.layout.kind != "table":
            return super().ids
        if not len(self._census.keys) and self.x.size:
            raise ValueError(f"Every value of the id column {self.layout.id!r} is missing.")
        return sorted_ids(self._census.keys)

    @cached_property
    def offsets(self) -> IntArray:
        sizes = self._by_row(self._census.sizes)
        sizes[:1] += self.x.size - sizes.sum()  # Fixes of no trajectory join the first, as invalid.
        return np.concatenate([[0], np.cumsum(sizes)])

    @cached_property
    def row(self) -> da.Array:
        return self.map_chunks(_rows, self._row_keys, [self._keys], np.int32)

    def plan_blocks(self, plan: Plan, columns: Sequence[da.Array]) -> list[Planned]:
        offsets, census = self.offsets, self._census
        starts, sizes = offsets[:-1], np.diff(offsets)
        # Places this low are possible only if each row's fixes lie together, in row order.
        if census.sizes.sum() == offsets[-1] and np.array_equal(
            self._by_row(census.places), starts * sizes + sizes * (sizes - 1) // 2
        ):
            return ragged_blocks(plan, columns, offsets)

        size = max(fixes_per_task(self.x.size), -(-self.x.size // _MAX_BLOCKS))
        cuts = np.flatnonzero(np.diff(starts // size, prepend=-1, append=-1))
        block_of = plan.share(np.repeat(np.arange(len(cuts) - 1, dtype=np.int32), np.diff(cuts)))
        chunks = zip(*map(plan.chunks, [self.row, *columns]), strict=True)
        dealt = [plan.add(_deal, block_of, *chunk) for chunk in chunks]
        blocks = []
        for i, (first, stop) in enumerate(pairwise(cuts.tolist())):
            pieces = [plan.add(list.__getitem__, hands, i) for hands in dealt]
            block = plan.add(_gather, first, offsets[first : stop + 1] - offsets[first], *pieces)
            blocks.append(Planned(block, range(first, stop), range(len(dealt))))
        return blocks

    @cached_property
    def _keys(self) -> da.Array:
        variable = joined_characters(self.watched[self.layout.index or str(self.layout.id)])
        return self.column(variable, None)

    @cached_property
    def _row_keys(self) -> Array:
        return self.ids if self.layout.kind == "table" else np.arange(len(self.ids))

    @cached_property
    def _census(self) -> _Census:
        plan, starts = Plan("Reading the ids"), np.cumsum([0, *self.x.chunks[0]])
        chunks = zip(plan.chunks(self._keys), starts, strict=False)
        parts = plan.run([plan.add(_take_census, keys, start) for keys, start in chunks])
        parts = [part for part in parts if len(part.keys)] or parts
        return _Census(*map(np.concatenate, zip(*parts, strict=True)))

    def _by_row(self, values: IntArray) -> IntArray:
        rows = pd.Index(self._row_keys).get_indexer(self._census.keys)
        if np.any(beyond := (rows < 0) & (self._census.keys != -1)):
            raise ValueError(
                f"{self.layout.index!r} points to trajectory {self._census.keys[beyond][0]}, but "
                f"they are numbered 0 to {len(self.ids) - 1}. This happens after ds.isel(...). "
                "Go back to the whole Dataset and use ds.itinerary.select(where=...) instead."
            )
        totals = np.zeros(len(self.ids), np.int64)
        np.add.at(totals, rows[rows >= 0], values[rows >= 0])
        return totals

    def _ownership(self) -> IntArray:
        return np.concatenate([self.offsets, self._by_row(self._census.places)])


def _factorize(keys: Array) -> tuple[IntArray, Array]:
    """Number a chunk's keys, with -1 for missing ones, and return the distinct keys too."""
    if keys.dtype.kind in "SUT":  # These are slow to hash, but usually come in runs.
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        codes, distinct = pd.factorize(keys[starts].astype(object))
        codes = np.repeat(codes, np.diff(starts, append=len(keys)))
    else:
        codes, distinct = pd.factorize(keys)
    return codes, plain_ids(distinct)


def _take_census(keys: Array, start: int) -> _Census:
    codes, distinct = _factorize(keys)
    sizes, places = _tally(codes, len(distinct), start)
    named = distinct != "" if distinct.dtype.kind == "U" else np.ones(len(distinct), bool)
    return _Census(distinct[named], sizes[named], places[named])


def _rows(row_keys: Array, keys: Array) -> IntArray:
    codes, distinct = _factorize(keys)
    return np.append(pd.Index(row_keys).get_indexer(distinct), -1).astype(np.int32).take(codes)


def _deal(block_of: IntArray, row: IntArray, t: Array, *others: Array) -> list[list[Array]]:
    """Split a chunk into one piece for each block."""
    if row.min(initial=0) < 0:
        row, t = row.clip(0), np.where(row < 0, np.nan, t)
    blocks = block_of.take(row)
    edges = np.concatenate([[0], np.cumsum(np.bincount(blocks, minlength=block_of[-1] + 1))])
    order = _counting_order(blocks, edges[:-1].copy())
    return [[column.take(order[a:b]) for column in (row, t, *others)] for a, b in pairwise(edges)]


def _gather(first_row: int, offsets: IntArray, *pieces: list[Array]) -> StoredBlock:
    row, *columns = map(np.concatenate, zip(*pieces, strict=True))
    order = _counting_order(row - np.int32(first_row), offsets[:-1].copy())
    return StoredBlock(first_row, offsets, [column.take(order) for column in columns])


@kernel
def _tally(codes: IntArray, n_codes: int, start: int) -> tuple[IntArray, IntArray]:
    sizes, places = np.zeros(n_codes, np.int64), np.zeros(n_codes, np.int64)
    for i in range(len(codes)):
        if codes[i] >= 0:
            sizes[codes[i]] += 1
            places[codes[i]] += start + i
    return sizes, places


@kernel
def _counting_order(keys: IntArray, cursors: IntArray) -> IntArray:
    """Return the stable order of small keys, given where each key's run starts."""
    order = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        if cursors[keys[i]] >= len(keys):
            raise ValueError("The ids changed while they were being read.")
        order[cursors[keys[i]]] = i
        cursors[keys[i]] += 1
    return order
