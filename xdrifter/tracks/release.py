"""Where each trajectory was released."""

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.block import possible, tidy


def may_run_backward(fixes: Fixes) -> bool:
    """Say whether stored order means anything. A table is often just sorted newest first."""
    if fixes.layout.kind in ("table", "indexed ragged", "single trajectory"):
        return any(str(name).startswith("parcels") for name in fixes.dataset.attrs)
    return True


def release_points(
    sphere: bool, time_fills: FloatArray, ordered: bool, block: Block
) -> tuple[FloatArray, FloatArray]:
    """Return each trajectory's earliest valid position, or its latest if it was run backward."""
    tidied, valid, _ = tidy(block, sphere, time_fills)
    backward = np.zeros(len(block.offsets) - 1, bool)
    if ordered and tidied is not block:
        as_stored, _ = possible(block.t, block.x, block.y, sphere, time_fills)
        backward = _run_backward(block.offsets, block.t, as_stored)
    fix = _outermost(block.offsets, valid, backward)
    return np.where(fix < 0, np.nan, tidied.x[fix]), np.where(fix < 0, np.nan, tidied.y[fix])


@kernel
def _run_backward(offsets: IntArray, t: FloatArray, valid: BoolArray) -> BoolArray:
    """Find the rows whose times fall throughout, mostly in equal steps, as a model writes them.

    Real drifters stored newest first fall too, but unevenly.
    """
    backward = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(backward)):
        previous, step, falling, n_steps, n_equal = np.nan, np.nan, True, 0, 0
        for i in range(offsets[row], offsets[row + 1]):
            if valid[i]:
                if previous == previous:
                    falling &= t[i] < previous
                    n_equal += abs(previous - t[i] - step) <= 1e-4 * step
                    step, n_steps = previous - t[i], n_steps + 1
                previous = t[i]
        backward[row] = falling and 2 * n_equal >= n_steps - 2
    return backward


@kernel
def _outermost(offsets: IntArray, valid: BoolArray, from_end: BoolArray) -> IntArray:
    """Return each row's first valid fix, or its last, or -1."""
    found = np.empty(len(from_end), np.int64)
    for row in range(len(from_end)):
        found[row] = -1
        for k in range(offsets[row + 1] - offsets[row]):
            i = offsets[row + 1] - 1 - k if from_end[row] else offsets[row] + k
            if valid[i]:
                found[row] = i
                break
    return found
