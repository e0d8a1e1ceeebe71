"""Trajectories stored one after another: contiguous ragged arrays, and a single trajectory."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, IntArray
from xdrifter.tasks import Plan
from xdrifter.tracks import damage
from xdrifter.tracks.block import StoredBlock
from xdrifter.tracks.columns import fixes_per_task, read_sparingly
from xdrifter.tracks.detect import Layout
from xdrifter.tracks.fixes import Fixes, Planned
from xdrifter.tracks.lost import refuse_lost_sizes
from xdrifter.tracks.roles import plain_name, user_variables
from xdrifter.tracks.sources import readers

_FIXES_WORTH_A_THREAD = 2**19


class RaggedFixes(Fixes):
    """Fixes whose rows follow from the row sizes."""

    def __init__(self, dataset: xr.Dataset, layout: Layout, drop_bad_fixes: bool) -> None:
        super().__init__(dataset, layout, drop_bad_fixes)
        n_fixes = dataset.sizes[layout.obs_dim]
        self._offsets = np.array([0, n_fixes])
        if layout.rowsize is not None:
            rowsize = dataset.variables[layout.rowsize]
            try:
                self._offsets = damage.row_offsets(rowsize, layout.rowsize, layout.obs_dim, n_fixes)
            except ValueError:
                refuse_lost_sizes(dataset, layout.rowsize)
                raise

    @property
    def offsets(self) -> IntArray:
        return self._offsets

    @cached_property
    def row(self) -> da.Array:
        plan, rows, offsets = Plan("rows"), [], self.offsets
        for begin, end in pairwise(np.cumsum([0, *self.x.chunks[0]])):
            first, stop = (
                np.searchsorted(offsets, begin, "right") - 1,
                np.searchsorted(offsets, end),
            )
            sizes = np.diff(offsets[first : stop + 1].clip(begin, end))
            rows.append(plan.add(_repeat_rows, int(first), sizes))
        return plan.array(rows, self.x.chunks, np.int32)

    def plan_blocks(self, plan: Plan, columns: Sequence[da.Array]) -> list[Planned]:
        return ragged_blocks(plan, columns, self.offsets)

    def map_stored[T](
        self, function: Callable[[StoredBlock], T], rows: IntArray | None = None
    ) -> list[T]:
        self._check_fix_ids()
        if rows is not None:
            rows = damage.with_stretch(rows)
        results = super().map_stored(partial(_examine, function), rows)
        if results:
            damage.check_seams([seams for _, seams in results])
        return [result for result, _ in results]

    def _check_fix_ids(self) -> None:
        if self.layout.id is None or self.ids.dtype.kind != "i":
            return
        for name, variable in user_variables(self.dataset).items():
            per_fix = variable.dims == self.layout.dims and variable.dtype.kind in "iu"
            if per_fix and plain_name(name) == "ids":
                fix_ids = read_sparingly(variable, np.int64)
                try:
                    damage.check_fix_ids(fix_ids, self.ids, self.offsets, name)
                except ValueError:
                    for reader in readers(variable):
                        last = (reader.shape[0] - 1) // reader.widths[0]
                        if absent := reader.absent([(0,), (last,)]):
                            raise reader.missing(min(absent)) from None
                    raise


def ragged_blocks(plan: Plan, columns: Sequence[da.Array], offsets: IntArray) -> list[Planned]:
    """Plan blocks for the rows inside each chunk, and one for each row across an edge."""
    edges = np.cumsum([0, *columns[0].chunks[0]])
    chunks = list(zip(*(plan.chunks(column) for column in columns), strict=True))
    before = np.searchsorted(offsets, edges[1:-1], "right") - 1
    across = offsets[before] < edges[1:-1]
    # A file may be one long chunk, which all threads should share.
    most = max(fixes_per_task(int(edges[-1])), _FIXES_WORTH_A_THREAD)
    inner = [np.linspace(a, b, (b - a - 1) // most + 2)[1:-1] for a, b in pairwise(edges)]
    shares = np.searchsorted(offsets, np.concatenate(inner))
    cuts = np.unique(np.concatenate([[0, len(offsets) - 1], before, before[across] + 1, shares]))

    blocks = []
    for first, stop in pairwise(cuts.tolist()):
        begin, end = offsets[first], offsets[stop]
        if begin == end:
            continue
        spanned = range(np.searchsorted(edges, begin, "right") - 1, np.searchsorted(edges, end))
        spans = (slice(max(begin - edges[chunk], 0), end - edges[chunk]) for chunk in spanned)
        waits = len(spanned) > 1
        pieces = [
            (plan.add if waits else plan.inline)(_piece, span, waits, *chunks[chunk])
            for chunk, span in zip(spanned, spans, strict=True)
        ]
        block = plan.inline(_join, first, offsets[first : stop + 1] - begin, *pieces)
        blocks.append(Planned(block, range(first, stop), spanned))
    return blocks


def _examine[T](function: Callable[[StoredBlock], T], block: StoredBlock) -> tuple[T, damage.Seams]:
    return function(block), damage.seams(block)


def _repeat_rows(first: int, sizes: IntArray) -> IntArray:
    return np.repeat(np.arange(first, first + len(sizes), dtype=np.int32), sizes)


def _piece(span: slice, waits: bool, *columns: Array) -> list[Array]:
    # A view that waited for the neighbouring chunk would keep its own whole chunk alive.
    return [column[span].copy() if waits else column[span] for column in columns]


def _join(first_row: int, offsets: IntArray, *pieces: list[Array]) -> StoredBlock:
    columns = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    return StoredBlock(first_row, offsets, list(columns))
