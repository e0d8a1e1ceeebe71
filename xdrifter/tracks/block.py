"""The unit of work in every pass: whole tracks in order of time, with their bad fixes masked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.tracks.bad_fixes import BadFixes, find_bad_fixes, innocent_hop
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.screen import ORDINARY_LONGITUDE, screen

FLAGGED = 4e37  # Stands in for a flagged y. It is masked like any fill, and can still be counted.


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
        valid = self._with_depth(columns)
        n_far, in_order, suspect = self._screen(offsets, columns, valid)
        backward = np.zeros(len(offsets) - 1, bool)
        if not in_order:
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
            if n_far or not in_order:  # Fixes have other neighbours now.
                suspect = self._screen(offsets, columns, valid)[2]
            bad = find_bad_fixes(offsets, suspect, valid, t, x, y, self.clock, self.sphere)
            valid[np.concatenate(bad)] = False
        usable, far = self._selected(valid, columns), far[valid[far]]
        return Block(first_row, offsets, t, positions, valid, usable, far, backward, bad, n_flagged)

    def may_be_usable(self, columns: Sequence[Array]) -> BoolArray:
        """Judge fixes one by one. Far longitudes and bad fixes need their tracks."""
        valid = self._with_depth(columns)
        self._screen(np.array([0, len(valid)]), columns, valid)
        return self._selected(valid, columns)

    def _with_depth(self, columns: Sequence[Array]) -> BoolArray:
        return np.abs(columns[3]) < 1e30 if self.n_positions > 2 else np.ones(len(columns[0]), bool)

    def _screen(
        self, offsets: IntArray, columns: Sequence[Array], valid: BoolArray
    ) -> tuple[int, bool, BoolArray]:
        """Mask `valid` in place. Return what `screen` does, and the suspect fixes."""
        suspect, limits = np.zeros(len(valid), bool), innocent_hop(self.clock, self.sphere)
        n_far, in_order = screen(
            offsets, *columns[:3], valid, suspect, self.sphere, self.clock.fills, *limits
        )
        return n_far, in_order, suspect

    def _selected(self, valid: BoolArray, columns: Sequence[Array]) -> BoolArray:
        has_selection = len(columns) > 1 + self.n_positions
        return valid & columns[-1] if has_selection else valid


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
