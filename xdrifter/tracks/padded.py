"""Trajectories stored as the rows, or the columns, of a rectangle."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import dask.array as da
import numpy as np

from xdrifter.common import Array, IntArray
from xdrifter.tasks import Plan
from xdrifter.tracks.block import StoredBlock
from xdrifter.tracks.columns import fixes_per_task, merge_sizes
from xdrifter.tracks.fixes import Fixes, Planned


class PaddedFixes(Fixes):
    """Fixes in chunks that span whole rows, so that each chunk is a block. Padding is invalid."""

    @property
    def offsets(self) -> IntArray:
        return np.arange(self.x.shape[0] + 1) * self.x.shape[1]

    @cached_property
    def row(self) -> da.Array:
        rows = da.arange(self.x.shape[0], chunks=self.x.chunks[:1], dtype=np.int32)
        return da.broadcast_to(rows[:, None], self.x.shape, self.x.chunks)

    def plan_blocks(self, plan: Plan, columns: Sequence[da.Array]) -> list[Planned]:
        chunks = zip(*map(plan.chunks, columns), strict=True)
        edges = pairwise(np.cumsum([0, *self.x.chunks[0]]).tolist())
        return [
            Planned(plan.add(_flatten, first, *chunk), range(first, stop), range(i, i + 1))
            for i, (chunk, (first, stop)) in enumerate(zip(chunks, edges, strict=True))
        ]

    def _chunked(self, x: da.Array) -> da.Array:
        if x.numblocks[1] == 1:
            return x
        rows = max(1, fixes_per_task(x.size) // x.shape[1])
        sizes = tuple(size for height in x.chunks[0] for size in merge_sizes(1, height, rows))
        return x.rechunk((sizes, -1), method="tasks")


def _flatten(first_row: int, *columns: Array) -> StoredBlock:
    n_rows, length = columns[0].shape
    offsets = np.arange(n_rows + 1) * length
    return StoredBlock(first_row, offsets, [column.ravel() for column in columns])
