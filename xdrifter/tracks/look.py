"""Look at the tracks before they are counted: all of a small archive, or a few of a large one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, IntArray
from xdrifter.tasks import Plan, Ref
from xdrifter.tracks.block import Block, StoredBlock, Validity
from xdrifter.tracks.columns import read_column, read_times
from xdrifter.tracks.fixes import Fixes
from xdrifter.tracks.flags import mark_flagged

SMALL = 2**22  # Fixes. They take 100 MB to hold.

_FEWEST_RUNS, _MOST_RUNS, _FIXES_PER_RUN = 3, 8, 2**24  # Each run costs a stored chunk or two.
_FEW_TRACKS, _MOST_TRACKS = 64, 2048


def rows_to_look_at(fixes: Fixes) -> list[range]:
    """Return runs of trajectories, evenly spread and regardless of the chunks."""
    n_rows = len(fixes.offsets) - 1
    if fixes.x.size <= SMALL:
        return [range(n_rows)]
    wanted = min(max(n_rows // 64, min(n_rows // 16, _FEW_TRACKS), 1), _MOST_TRACKS)
    n_runs = min(max(fixes.x.size // _FIXES_PER_RUN, _FEWEST_RUNS), _MOST_RUNS, wanted)
    starts = ((2 * run + 1) * n_rows // (2 * n_runs) for run in range(n_runs))
    return [range(start, start + wanted // n_runs) for start in starts]


def look[T](fixes: Fixes, runs: list[range], function: Callable[[Block], T]) -> list[T]:
    """Apply a function to blocks of these trajectories, without their selection and depth."""
    if not fixes.x.size:
        return []
    plan, layout = Plan("Reading the fixes"), fixes.layout
    is_small = fixes.x.size <= SMALL
    if is_small and len(fixes.columns) == 3 and runs == [range(len(fixes.offsets) - 1)]:
        # The passes to come need the very same blocks.
        whole = fixes.plan_blocks(plan, fixes.hold())
        return plan.run([plan.add(fixes.on_columns(function), each.block) for each in whole])
    if is_small or layout.kind in ("table", "indexed ragged"):
        columns = fixes.hold() if is_small else fixes.columns
        blocks = [
            plan.add(_rows_of, planned.block, shared)
            for planned in fixes.plan_blocks(plan, columns[:3])
            for run in runs
            if (shared := _overlap(run, planned.rows))
        ]
    else:
        blocks = [_read_alone(fixes, plan, run) for run in runs]
    apply = partial(_apply, replace(fixes.validity, n_positions=2), function)
    return plan.run([plan.add(apply, block) for block in blocks]) if blocks else []


def _read_alone(fixes: Fixes, plan: Plan, rows: range) -> Ref:
    """Read only the stored chunks that hold these rows. A counting task joins many more."""
    layout, offsets = fixes.layout, fixes.offsets[rows.start : rows.stop + 1]
    span = (rows.start, rows.stop) if layout.kind == "padded" else (offsets[0], offsets[-1])

    def part(variable: xr.Variable, read: Callable[..., da.Array], *dtype: object) -> da.Array:
        variable = variable.isel({layout.dims[0]: slice(*span)}, missing_dims="ignore")
        dims = [dim for dim in layout.dims if dim in variable.dims]
        return read(variable, dims, *dtype, whole=True)

    x, y = (part(fixes.watched[name], read_column, np.float64) for name in (layout.x, layout.y))
    if fixes.drop_bad_fixes:
        y = mark_flagged(y, fixes.dataset, layout, lambda flags: part(flags, read_column, None))
    t = da.arange(x.shape[-1], dtype=float, chunks=-1)
    if layout.time is not None:
        t = part(fixes.watched[layout.time], read_times)
    columns = [plan.chunks(column)[0] for column in (t, x, y)]
    return plan.add(_stored, rows.start, offsets - offsets[0], *columns)


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _stored(first_row: int, offsets: IntArray, *columns: Array) -> StoredBlock:
    def whole(column: Array) -> Array:
        shape = columns[1].shape
        return column if column.shape == shape else np.broadcast_to(column, shape).copy()

    return StoredBlock(first_row, offsets, [whole(column).ravel() for column in columns])


def _rows_of(block: StoredBlock, rows: range) -> StoredBlock:
    offsets = block.offsets[rows.start - block.first_row :][: len(rows) + 1]
    columns = [column[offsets[0] : offsets[-1]] for column in block.columns]
    return StoredBlock(rows.start, offsets - offsets[0], columns)


def _apply[T](validity: Validity, function: Callable[[Block], T], stored: StoredBlock) -> T:
    return function(validity.block(stored))
