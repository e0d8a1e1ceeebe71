"""Cut contiguous ragged arrays into blocks of whole trajectories."""

from collections.abc import Sequence
from itertools import pairwise

import dask.array as da
import numpy as np

from xdrifter.common import Array, IntArray
from xdrifter.layout.block import Block
from xdrifter.tasks import Plan, Ref


def ragged_blocks(plan: Plan, columns: Sequence[da.Array], offsets: IntArray) -> list[Ref]:
    """Plan one block for the rows inside each chunk, and one for each row across an edge."""
    edges = np.cumsum([0, *columns[0].chunks[0]])
    chunks = list(zip(*(plan.chunks(column) for column in columns), strict=True))
    before = np.searchsorted(offsets, edges[1:-1], "right") - 1
    across = offsets[before] < edges[1:-1]
    cuts = np.unique(np.concatenate([[0, len(offsets) - 1], before, before[across] + 1]))

    blocks = []
    for first, stop in pairwise(cuts):
        begin, end = offsets[first], offsets[stop]
        if begin == end:
            continue
        spanned = range(np.searchsorted(edges, begin, "right") - 1, np.searchsorted(edges, end))
        pieces = [
            plan.add(
                _piece,
                slice(max(begin - edges[chunk], 0), end - edges[chunk]),
                len(spanned) > 1,
                *chunks[chunk],
            )
            for chunk in spanned
        ]
        blocks.append(plan.add(_join, int(first), offsets[first : stop + 1] - begin, *pieces))
    return blocks


def ragged_rows(offsets: IntArray, like: da.Array) -> da.Array:
    """Return each fix's trajectory row, lazily and chunked as `like`."""
    edges = np.cumsum([0, *like.chunks[0]])
    plan, rows = Plan("rows"), []
    for begin, end in pairwise(edges):
        first, stop = np.searchsorted(offsets, begin, "right") - 1, np.searchsorted(offsets, end)
        sizes = np.diff(offsets[first : stop + 1].clip(begin, end))
        rows.append(plan.add(_repeat_rows, int(first), sizes))
    return plan.array(rows, like.chunks, np.int32)


def _repeat_rows(first: int, sizes: IntArray) -> IntArray:
    return np.repeat(np.arange(first, first + len(sizes), dtype=np.int32), sizes)


def _piece(span: slice, waits: bool, *columns: Array) -> list[Array]:
    # A view that waited for the neighbouring chunk would keep its own whole chunk alive.
    return [column[span].copy() if waits else column[span] for column in columns]


def _join(first_row: int, offsets: IntArray, *pieces: list[Array]) -> Block:
    columns = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    return Block(first_row, offsets, *columns)
