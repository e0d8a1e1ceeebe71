"""The unit of work in every pass: whole tracks in order of time, with their bad fixes masked."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel

ORDINARY_LONGITUDE = 360.0

_FILL_32 = float(np.float32(999.999))


class Block(NamedTuple):
    """The fixes of consecutive, whole trajectories, in stored order.

    Trajectory ``first_row + i`` owns the fixes ``offsets[i]:offsets[i + 1]``.
    """

    first_row: int
    offsets: IntArray
    t: FloatArray
    x: FloatArray
    y: FloatArray
    selected: BoolArray | None = None


def tidy(block: Block, sphere: bool, time_fills: FloatArray) -> tuple[Block, BoolArray, IntArray]:
    """Return the block with its valid fixes sorted by (time, y, x) in each row, and their mask.

    The third result lists the valid fixes with a longitude beyond ±360°.
    """
    valid, n_far = possible(block.t, block.x, block.y, sphere, time_fills)
    if not _in_order(block.offsets, block.t, valid):
        order = _time_order(block.offsets, block.t, block.x, block.y, valid, sphere)
        selected = None if block.selected is None else block.selected[order]
        block = block._replace(t=block.t[order], x=block.x[order], y=block.y[order])
        block, valid = block._replace(selected=selected), valid[order]
    if not n_far:
        return block, valid, np.empty(0, np.int64)
    valid = _reached_continuously(block.offsets, block.x, valid)
    return block, valid, np.flatnonzero(valid & (np.abs(block.x) > ORDINARY_LONGITUDE))


@kernel
def possible(
    t: FloatArray, x: FloatArray, y: FloatArray, sphere: bool, time_fills: FloatArray
) -> tuple[BoolArray, int]:
    """Mask NaN, fill values and impossible latitudes. Also count the longitudes beyond ±360°."""
    valid = np.empty(len(t), np.bool_)
    x_limit = ORDINARY_LONGITUDE if sphere else np.inf
    y_limit = 90.0 if sphere else 1e30
    a, b, c, d = time_fills[0], time_fills[1], time_fills[2], time_fills[3]
    n_far = 0
    for i in range(len(t)):  # No branches, so that the loop is vectorised.
        timed = (abs(t[i]) < 1e30) & (t[i] != a) & (t[i] != b) & (t[i] != c) & (t[i] != d)
        placed = (abs(x[i]) < 1e30) & (abs(y[i]) <= y_limit)
        filled = (x[i] == -999999.0) | (x[i] == 999.999) | (x[i] == _FILL_32)
        filled |= (y[i] == -999999.0) | (y[i] == 999.999) | (y[i] == _FILL_32)
        good = timed & placed & (not filled)
        valid[i] = good
        n_far += good & (abs(x[i]) > x_limit)
    return valid, n_far


@kernel
def _in_order(offsets: IntArray, t: FloatArray, valid: BoolArray) -> bool:
    for row in range(len(offsets) - 1):
        latest = -np.inf
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            if valid[i]:
                if t[i] <= latest:
                    return False
                latest = t[i]
    return True


@kernel
def _time_order(
    offsets: IntArray, t: FloatArray, x: FloatArray, y: FloatArray, valid: BoolArray, sphere: bool
) -> IntArray:
    """Merge-sort each row, invalid fixes last. Runs already in order cost one comparison."""

    def after(i: int, j: int) -> bool:
        if not (valid[i] and valid[j]):
            return valid[j]
        if t[i] != t[j]:
            return t[i] > t[j]
        if y[i] != y[j]:
            return y[i] > y[j]
        return (x[i] + 180) % 360 > (x[j] + 180) % 360 if sphere else x[i] > x[j]

    order, spare = np.arange(len(t)), np.empty(len(t), np.int64)
    for row in range(len(offsets) - 1):
        start, stop, width = offsets[row], offsets[row + 1], 1
        while width < stop - start:
            for low in range(start, stop - width, 2 * width):
                middle, high = low + width, min(low + 2 * width, stop)
                if not after(order[middle - 1], order[middle]):
                    continue
                for k in range(width):
                    spare[k] = order[low + k]
                left, right = 0, middle
                while left < width:
                    place = low + left + right - middle
                    if right < high and after(spare[left], order[right]):
                        order[place] = order[right]
                        right += 1
                    else:
                        order[place] = spare[left]
                        left += 1
            width *= 2
    return order


@kernel
def _reached_continuously(offsets: IntArray, x: FloatArray, candidate: BoolArray) -> BoolArray:
    """Keep a longitude beyond ±360° only where the track walks there, from either side in time."""
    valid = np.zeros(len(x), np.bool_)
    for row in range(len(offsets) - 1):
        first, last = offsets[row], offsets[row + 1] - 1
        for start, stop, direction in ((first, last + 1, 1), (last, first - 1, -1)):
            previous = np.nan
            for i in range(start, stop, direction):
                if candidate[i] and (abs(x[i]) <= ORDINARY_LONGITUDE or abs(x[i] - previous) < 90):
                    valid[i], previous = True, x[i]
    return valid
