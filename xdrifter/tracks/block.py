"""The unit of work in every pass: whole tracks in order of time, with their bad fixes masked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.tracks.bad_fixes import BadFixes, find_bad_fixes
from xdrifter.tracks.clock import Clock

ORDINARY_LONGITUDE = 360.0
FLAGGED = 4e37  # Stands in for a flagged y. It is masked like any fill, and can still be counted.

_FILL_32 = float(np.float32(999.999))


class StoredBlock(NamedTuple):
    """Whole trajectories as the file has them. `columns` are those of `Fixes`: t, x, y and more."""

    first_row: int
    offsets: IntArray
    columns: Sequence[Array]


@dataclass(frozen=True)
class Block:
    """Consecutive, whole trajectories, with the valid fixes of each in order of time.

    Trajectory ``first_row + i`` owns the fixes ``offsets[i]:offsets[i + 1]``.
    """

    first_row: int
    offsets: IntArray
    t: FloatArray
    positions: tuple[FloatArray, ...]  # x, y and, if it was asked for, depth.
    valid: BoolArray
    usable: BoolArray  # Valid and selected.
    far: IntArray  # The valid fixes with a longitude beyond ±360°.
    backward: BoolArray  # For each trajectory, whether a model ran it backward in time.
    bad: BadFixes  # They are not valid, and nor are the flagged ones.
    n_flagged: int

    @property
    def x(self) -> FloatArray:
        return self.positions[0]

    @property
    def y(self) -> FloatArray:
        return self.positions[1]

    def holds(self, rows: IntArray) -> BoolArray:
        """Say which trajectories lie in this block."""
        return (rows >= self.first_row) & (rows < self.first_row + len(self.offsets) - 1)

    def release_points(self) -> tuple[FloatArray, FloatArray]:
        """Return each trajectory's earliest valid position, or its latest if it ran backward."""
        fix = _outermost(self.offsets, self.valid, self.backward)
        return np.where(fix < 0, np.nan, self.x[fix]), np.where(fix < 0, np.nan, self.y[fix])


@dataclass(frozen=True)
class Validity:
    """What decides which fixes are valid, and in which order they come."""

    sphere: bool
    clock: Clock
    n_positions: int
    may_run_backward: bool
    drop_bad_fixes: bool

    def block(self, stored: StoredBlock) -> Block:
        """Sort each row's valid fixes by (time, y, x), and mask the others."""
        first_row, offsets, columns = stored
        valid, n_far = self._possible(columns)
        backward = np.zeros(len(offsets) - 1, bool)
        if not _in_order(offsets, columns[0], valid):
            if self.may_run_backward:
                backward = _run_backward(offsets, columns[0], valid)
            order = _time_order(offsets, *columns[:3], valid, self.sphere)
            columns, valid = [column[order] for column in columns], valid[order]

        t, positions = columns[0], tuple(columns[1 : 1 + self.n_positions])
        far = np.empty(0, np.int64)
        if n_far:
            valid = _reached_continuously(offsets, positions[0], valid)
            far = np.flatnonzero(valid & (np.abs(positions[0]) > ORDINARY_LONGITUDE))
        x, y = positions[:2]
        bad, n_flagged = BadFixes(), 0
        if self.drop_bad_fixes:
            n_flagged = 0 if valid.all() else int(np.count_nonzero(y == FLAGGED))
            bad = find_bad_fixes(offsets, valid, t, x, y, self.clock, self.sphere)
            valid[np.concatenate(bad)] = False
        usable, far = self._selected(valid, columns), far[valid[far]]
        return Block(first_row, offsets, t, positions, valid, usable, far, backward, bad, n_flagged)

    def may_be_usable(self, columns: Sequence[Array]) -> BoolArray:
        """Judge fixes one by one. Far longitudes and bad fixes need their tracks."""
        return self._selected(self._possible(columns)[0], columns)

    def _possible(self, columns: Sequence[Array]) -> tuple[BoolArray, int]:
        valid, n_far = _possible(*columns[:3], self.sphere, self.clock.fills)
        for depth in columns[3 : 1 + self.n_positions]:
            valid &= np.abs(depth) < 1e30
        return valid, n_far

    def _selected(self, valid: BoolArray, columns: Sequence[Array]) -> BoolArray:
        has_selection = len(columns) > 1 + self.n_positions
        return valid & columns[-1] if has_selection else valid


@kernel
def _possible(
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
