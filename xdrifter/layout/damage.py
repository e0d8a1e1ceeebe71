"""Recognise a ragged Dataset that xarray's own subsetting or sorting has broken."""

from collections.abc import Sequence
from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.layout.block import Block
from xdrifter.layout.roles import Variables
from xdrifter.layout.sources import stored, unpacked

_REMEDY = "Go back to the whole Dataset and use ds.itinerary.select(where=...) instead."


def check_dimensions(variables: Variables, rowsize: str, x: str) -> None:
    """Refuse row sizes or positions that `where` has broadcast."""
    for name in (rowsize, x):
        if variables[name].ndim > 1:
            raise ValueError(
                f"{name!r} has dimensions {variables[name].dims}, but in a ragged Dataset it has "
                f"one. This happens after ds.where(...), which broadcasts it. {_REMEDY}"
            )


def row_offsets(rowsize: xr.Variable, name: str, obs_dim: str, n_fixes: int) -> IntArray:
    """Return where each row starts and ends, if the rows add up to the fixes."""
    sizes = np.nan_to_num(unpacked(stored(rowsize)).values.ravel())  # CF allows missing counts.
    if sizes.dtype.kind not in "iuf" or np.any(sizes < 0) or np.any(sizes % 1):
        raise ValueError(f"{name!r} must count each trajectory's fixes: whole numbers from 0.")
    offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    if offsets[-1] != n_fixes:
        raise ValueError(
            f"{name!r} sums to {offsets[-1]} but {obs_dim!r} has {n_fixes} entries. This happens "
            f"after ds.isel(...) or ds.sel(...), which subset only one of the two. {_REMEDY}"
        )
    return offsets


def check_fix_ids(fix_ids: da.Array, ids: Array, offsets: IntArray, name: str) -> None:
    """Compare the rows' ids with the fixes' own, in the first and the last chunk."""
    filled = np.flatnonzero(np.diff(offsets))
    rows = np.repeat(filled, 2)
    ends = np.column_stack([offsets[filled], offsets[filled + 1] - 1]).ravel()
    probed = (ends < fix_ids.chunks[0][0]) | (ends >= offsets[-1] - fix_ids.chunks[0][-1])
    if np.any(fix_ids[ends[probed]].compute() != ids[rows[probed]]):
        raise _reordered(f"{name!r} gives the fixes other ids than their rows have")


class Seams(NamedTuple):
    """Evidence on whether rows end where tracks do.

    `fixes` holds (t, x, y) of each row's first, last but one and last fix. `restarts` counts the
    places inside rows where time runs back and the position leaps.
    """

    fixes: FloatArray
    restarts: int


def seams(block: Block) -> Seams:
    """Collect one block's evidence."""

    def at(index: IntArray) -> FloatArray:
        return np.stack([block.t[index], block.x[index], block.y[index]], axis=-1)

    filled = np.flatnonzero(np.diff(block.offsets))
    start, stop = block.offsets[filled], block.offsets[filled + 1]
    ends = at(np.column_stack([start, np.maximum(stop - 2, start), stop - 1]))

    back = np.flatnonzero(block.t[1:] < block.t[:-1]) + 1
    if len(back) > len(block.t) // 4:  # Stored backward or shuffled: order says nothing.
        return Seams(ends, 0)
    row = np.searchsorted(start, back, "right") - 1
    back = back[(back >= start[row] + 2) & (back < stop[row] - 1)]
    elapsed, moved = _steps(at(back[:, None] + np.arange(-2, 2)))
    leaps = moved[:, 1] > 3 * np.maximum(moved[:, 0], moved[:, 2])
    return Seams(ends, int(np.sum(leaps & (elapsed[:, 0] > 0) & (elapsed[:, 2] > 0))))


def check_seams(evidence: Sequence[Seams]) -> None:
    """Refuse rows that mostly run on into the next while tracks restart inside them.

    Either sign alone is innocent: tracks are often cut into rows, and fixes stored out of order.
    """
    ends = np.concatenate([part.fixes for part in evidence])
    elapsed, moved = _steps(np.concatenate([ends[:-1, 1:], ends[1:, :1]], axis=1))
    on_time = (elapsed[:, 1] > 0) & (elapsed[:, 1] <= 3 * elapsed[:, 0])
    run_on = int(np.sum(on_time & (moved[:, 1] <= 5 * moved[:, 0])))
    restarts, n_seams = sum(part.restarts for part in evidence), len(ends) - 1
    if run_on >= max(1, n_seams / 2) and n_seams / 5 <= restarts <= n_seams:
        raise _reordered(
            f"{run_on} of {n_seams} tracks run on into the next row, and {restarts} start afresh "
            "inside a row"
        )


def _steps(fixes: FloatArray) -> tuple[FloatArray, FloatArray]:
    with np.errstate(invalid="ignore"):
        steps = np.diff(fixes, axis=1)
        return steps[..., 0], np.hypot(steps[..., 1], steps[..., 2])


def _reordered(evidence: str) -> ValueError:
    return ValueError(
        f"The rows no longer match the fixes: {evidence}. This happens after ds.sortby(...) or "
        f"ds.isel(...), which reorder the trajectories but not their observations. {_REMEDY}"
    )
