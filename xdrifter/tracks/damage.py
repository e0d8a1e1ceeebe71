"""Recognise a ragged Dataset that xarray's own subsetting or sorting has broken."""

from collections.abc import Sequence
from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.tasks import compute
from xdrifter.tracks.block import StoredBlock
from xdrifter.tracks.roles import Variables
from xdrifter.tracks.sources import stored, unpacked

_STRETCH = 40
_REMEDY = "Go back to the whole Dataset and use ds.itinerary.select(where=...) instead."


def check_dimensions(variables: Variables, rowsize: str, x: str) -> None:
    """Refuse row sizes or positions that `where` has broadcast."""
    sizes, positions = variables[rowsize], variables[x]
    if sizes.ndim == 1 and positions.ndim == 2 and sizes.dims[0] in positions.dims:
        # A padded file may count its rows too. `where` puts the fixes first, and all in one row.
        total, places = np.nansum(stored(sizes).values), positions.size // max(sizes.size, 1)
        if total > places or positions.dims[0] == sizes.dims[0]:
            return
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
            f"after ds.isel(...) or ds.sel(...), which subset only one of the two, even "
            f"if the file was saved since. {_REMEDY}"
        )
    return offsets


def check_fix_ids(fix_ids: da.Array, ids: Array, offsets: IntArray, name: str) -> None:
    """Compare the rows' ids with the fixes' own, in the first and the last chunk."""
    filled = np.flatnonzero(np.diff(offsets))
    rows = np.repeat(filled, 2)
    ends = np.column_stack([offsets[filled], offsets[filled + 1] - 1]).ravel()
    probed = (ends < fix_ids.chunks[0][0]) | (ends >= offsets[-1] - fix_ids.chunks[0][-1])
    if np.any(compute(fix_ids[ends[probed]]) != ids[rows[probed]]):
        raise _reordered(f"{name!r} gives the fixes other ids than their rows have")


class Seams(NamedTuple):
    """Evidence on whether rows end where tracks do.

    `fixes` holds (t, x, y) of each row's first, last but one and last fix. `restarts` counts, for
    each row, where time turns round and the position leaps. `mingled` says that time never turns,
    yet many fixes lie far from one of the same instant.
    """

    fixes: FloatArray
    restarts: IntArray
    mingled: bool


def seams(block: StoredBlock) -> Seams:
    """Collect one block's evidence."""
    t, x, y = block.columns[:3]

    def at(index: IntArray) -> FloatArray:
        return np.stack([t[index], x[index], y[index]], axis=-1)

    filled = np.flatnonzero(np.diff(block.offsets))
    start, stop = block.offsets[filled], block.offsets[filled + 1]
    ends = at(np.column_stack([start, np.maximum(stop - 2, start), stop - 1]))

    # Where no row runs on, nothing inside the rows can count against them.
    if len(ends) > _STRETCH and not (_run_on(ends).any() or _in_order_of_time(ends)):
        return Seams(ends, np.zeros(len(ends), np.int64), False)

    most = len(t) // 4
    turns = np.flatnonzero(t[1:] < t[:-1]) + 1
    mingled = False
    if not len(turns):
        tied = np.flatnonzero(t[1:] == t[:-1])
        mingled = bool(np.sum(np.abs(x[tied + 1] - x[tied]) > 1) > most)
    elif len(turns) > most:  # Stored backward, or shuffled; then order says nothing.
        turns = np.flatnonzero(t[1:] > t[:-1]) + 1
        turns = turns[: 0 if len(turns) > most else None]
    row = np.searchsorted(start, turns, "right") - 1
    inside = (turns >= start[row] + 2) & (turns < stop[row] - 1)
    elapsed, moved = _steps(at(turns[inside, None] + np.arange(-2, 2)))
    leaps = moved[:, 1] > 3 * np.maximum(moved[:, 0], moved[:, 2])
    leaps &= (elapsed[:, 0] * elapsed[:, 1] < 0) & (elapsed[:, 2] * elapsed[:, 1] < 0)
    return Seams(ends, np.bincount(row[inside][leaps], minlength=len(filled)), mingled)


def with_stretch(rows: IntArray) -> IntArray:
    """Add the rows around the first of these, since `check_seams` cannot judge lone ones."""
    return np.append(rows, rows[:1, None] + np.arange(-_STRETCH, _STRETCH + 1))


def check_seams(evidence: Sequence[Seams]) -> None:
    """Refuse a stretch of rows that mostly run on into the next while tracks restart inside them.

    Either sign alone is innocent: tracks are often cut into rows, and fixes stored out of order.
    """
    ends = np.concatenate([part.fixes for part in evidence])
    if len(ends) < 2:
        return
    mingled = sum(len(part.fixes) for part in evidence if part.mingled)
    if mingled > len(ends) / 2 and _in_order_of_time(ends):
        raise _reordered("all fixes are in order of time, and rows leap between drifters")

    window = np.ones(min(len(ends) - 1, _STRETCH), int)
    run_on = np.convolve(_run_on(ends), window, "valid")
    by_row = np.concatenate([part.restarts for part in evidence])
    restarts = np.convolve(by_row, np.append(window, 1), "valid")
    n = len(window)
    if np.any(damaged := (run_on >= n / 2) & (restarts >= n / 5) & (by_row.sum() < len(ends))):
        first = int(np.argmax(damaged))
        raise _reordered(
            f"of {n + 1} consecutive rows, {run_on[first]} run on into the next, and tracks start "
            f"afresh {restarts[first]} times inside them"
        )


def _run_on(ends: FloatArray) -> BoolArray:
    """Say which rows the next one carries on, at about their own pace."""
    elapsed, moved = _steps(np.concatenate([ends[:-1, 1:], ends[1:, :1]], axis=1))
    with np.errstate(all="ignore"):
        pace = elapsed[:, 1] / elapsed[:, 0]
    return (pace > 0) & (pace <= 3) & (moved[:, 1] <= 5 * moved[:, 0])


def _in_order_of_time(ends: FloatArray) -> bool:
    return bool(np.all(ends[1:, 0, 0] >= ends[:-1, 2, 0]))


def _steps(fixes: FloatArray) -> tuple[FloatArray, FloatArray]:
    with np.errstate(all="ignore"):
        steps = np.diff(fixes, axis=1)
        return steps[..., 0], np.hypot(steps[..., 1], steps[..., 2])


def _reordered(evidence: str) -> ValueError:
    return ValueError(
        f"The rows no longer match the fixes: {evidence}. This happens after ds.sortby(...) or "
        f"ds.isel(...), which reorder the trajectories or the fixes but not both. {_REMEDY}"
    )
