"""Pick one fix per slot of time, and cut trajectories into segments."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xdrifter.common import DAY, BoolArray, FloatArray, IntArray
from xdrifter.counts.aground import drop_groundings, room_for_days, slower_than
from xdrifter.counts.variables import Variables, described
from xdrifter.jit import kernel
from xdrifter.tracks import Block, Clock
from xdrifter.tracks.periods import MIDNIGHT_MARGIN, days_left_in_season

DROP_REASONS = {
    "invalid": "fixes whose position or time is missing or impossible",
    "flagged": "fixes whose position the file flags as bad",
    "clock_error": "lone fixes dated years from the rest of their track",
    "filled": "fixes at (0, 0), far from their track",
    "spike": "lone fixes that their track could not have reached",
    "unselected": "valid fixes outside the selection",
    "between_samples": "selected fixes that are not the first of their time slot",
    "aground": "samples of drifters that sat still",
    "outside": "samples beyond the edges of the bins",
}

_JITTER = 0.01  # Of a step. Without it, two minutes of clock jitter lose 17% of daily samples.
_ROUNDING = 1e-9


class Dropped(NamedTuple):
    """How many fixes are not in G, for each of the `DROP_REASONS`."""

    invalid: int = 0
    flagged: int = 0
    clock_error: int = 0
    filled: int = 0
    spike: int = 0
    unselected: int = 0
    between_samples: int = 0
    aground: int = 0
    outside: int = 0

    @classmethod
    def total(cls, parts: Iterable[Dropped]) -> Dropped:
        return cls(*map(sum, zip(*parts, strict=True)))

    def variables(self) -> Variables:
        return {
            f"dropped_{reason}": described((), number, DROP_REASONS[reason])
            for reason, number in self._asdict().items()
        }


@dataclass(frozen=True)
class Sampling:
    """How fixes become samples. Durations are on the clock's common scale."""

    clock: Clock
    sphere: bool
    step: float | None
    segment: float | None
    drop_aground: bool | float
    months: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Samples:
    """The samples of one block, as places among its fixes.

    Segment s belongs to trajectory ``row[s]``, has the samples ``picks[offsets[s]:offsets[s + 1]]``
    and runs from fix ``first[s]`` to fix ``last[s]``. `origins` holds each trajectory's earliest
    valid time.
    """

    block: Block
    picks: IntArray
    x: FloatArray
    y: FloatArray
    offsets: IntArray
    row: IntArray
    first: IntArray
    last: IntArray
    dropped: Dropped
    origins: FloatArray
    step: float | None

    @cached_property
    def t(self) -> FloatArray:
        return self.block.t.take(self.picks)

    def position(self, axis: int) -> FloatArray:
        return (self.x, self.y)[axis] if axis < 2 else self.block.positions[axis].take(self.picks)

    @property
    def track_offsets(self) -> IntArray:
        """Where the samples of each of the block's trajectories start and end."""
        return np.searchsorted(self.picks, self.block.offsets)

    @cached_property
    def ticks(self) -> FloatArray:
        """The time since the track's earliest valid one: in whole steps, if there is a step."""
        origins = self.origins[self.row - self.block.first_row]
        ticks = self.t - np.repeat(origins, np.diff(self.offsets))
        if self.step is not None:
            ticks *= 1 / self.step
            ticks += _JITTER + _ROUNDING
            np.floor(ticks, out=ticks)
        return ticks

    def without(self, places: IntArray, reason: str) -> Samples:
        """Drop the samples at these places, and the segments that are left empty."""
        if not len(places):
            return self
        kept = np.ones(len(self.picks), bool)
        kept[places] = False
        picks, x, y = (each[kept] for each in (self.picks, self.x, self.y))
        dropped = self.dropped._replace(**{reason: len(places)})
        segments = _with_samples(picks, self.row, self.first, self.last)
        return Samples(self.block, picks, x, y, *segments, dropped, self.origins, self.step)


def _with_samples(
    picks: IntArray, row: IntArray, first: IntArray, last: IntArray
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Return the offsets, rows, first and last fixes of those segments that have a sample."""
    starts = np.searchsorted(picks, first)
    kept = np.diff(starts, append=len(picks)) > 0
    return np.append(starts[kept], len(picks)), row[kept], first[kept], last[kept]


def sample(block: Block, sampling: Sampling) -> Samples:
    """Sample one block of whole trajectories."""
    season = days_left_in_season(sampling.clock.calendar, sampling.months)
    step, segment = sampling.step or 0.0, sampling.segment or np.inf
    rule = sampling.drop_aground if sampling.sphere and sampling.clock.has_unit else False
    room = _most_picks(block, step)
    picks, x, y = np.empty(room, np.int64), np.empty(room), np.empty(room)
    # Seasons may make more segments than picks. Pages that stay untouched cost nothing.
    segments, origins = np.empty((len(block.t), 3), np.int64), np.zeros(len(block.offsets) - 1)
    fixes = block.offsets, block.t, block.x, block.y, block.valid, block.usable
    n_samples, n_segments, n_aground = _pick(
        *(*fixes, step, segment, season, rule is True),
        *(picks, x, y, segments, origins, room_for_days(block.offsets)),
    )
    picks, x, y = picks[:n_samples], x[:n_samples], y[:n_samples]
    row, first, last = segments[:n_segments].T

    n_valid = int(np.count_nonzero(block.valid))
    n_selected = n_valid if block.usable is block.valid else int(np.count_nonzero(block.usable))
    dropped = Dropped(
        invalid=len(block.t) - n_valid - block.n_flagged - sum(map(len, block.bad)),
        flagged=block.n_flagged,
        clock_error=len(block.bad.clock_error),
        filled=len(block.bad.filled),
        spike=len(block.bad.spike),
        unselected=n_valid - n_selected,
        between_samples=n_selected - n_samples - n_aground,
        aground=n_aground,
    )
    found = _with_samples(picks, row + block.first_row, first, last)
    samples = Samples(block, picks, x, y, *found, dropped, origins, sampling.step)
    if rule is True or not rule:
        return samples
    still = slower_than(rule, samples.track_offsets, picks, block.t, block.x, block.y)
    return samples.without(still, "aground")


def _most_picks(block: Block, step: float) -> int:
    """Bound the picks. Arrays for all the fixes would need new memory, which is slow to get."""
    sizes = np.diff(block.offsets)
    first, last = block.offsets[:-1][sizes > 0], block.offsets[1:][sizes > 0] - 1
    with np.errstate(all="ignore"):
        slots = (block.t[last] - block.t[first]) / step + 3
    slots[~(block.valid[first] & block.valid[last])] = np.inf
    return int(np.fmin(slots, sizes[sizes > 0]).sum())


@kernel
def _pick(
    offsets: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    valid: BoolArray,
    selected: BoolArray,
    step: float,
    segment: float,
    season: FloatArray,
    drop_aground: bool,
    picks: IntArray,
    picked_x: FloatArray,
    picked_y: FloatArray,
    segments: IntArray,
    origins: FloatArray,
    room: tuple[IntArray, FloatArray, FloatArray],
) -> tuple[np.uint64, int, int]:
    """Fill the arrays from `picks` to `origins`, a row at a time while that is in the cache.

    Return the numbers of picks, of segments (a row, a first and a last fix) and of samples aground.
    A `step` of 0 takes every fix. `season` is the table of `days_left_in_season`.
    """
    per_step, per_segment = 1 / step, 1 / segment

    def slots(elapsed: float) -> float:
        return elapsed * per_step + (_JITTER + _ROUNDING)

    def windows(elapsed: float) -> float:
        return (np.floor(slots(elapsed)) * step if step else elapsed) * per_segment + _ROUNDING

    def is_past(time: float, origin: float, next_window: float, next_break: float) -> bool:
        return windows(time - origin) >= next_window or time >= next_break

    n_picks, n_segments, n_aground, one = np.uint64(0), 0, 0, np.uint64(1)
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        while start < stop and not valid[start]:
            start += 1
        if start == stop:
            continue
        origins[row] = origin = t[start]
        pick = first_pick = np.int64(n_picks)
        next_slot = 0.0
        i, last, end = np.uint64(start), np.uint64(start), np.uint64(stop)
        while i < end:
            slot = slots(t[i] - origin) if step else next_slot
            if slot >= next_slot and selected[i]:
                picks[n_picks], next_slot = i, np.floor(slot) + 1
                picked_x[n_picks], picked_y[n_picks] = x[i], y[i]
                n_picks += one
                # Most slots hold as many fixes as the one before.
                ahead, last = i + (i - last) - one, i
                if i < ahead < end and valid[ahead] and slots(t[ahead] - origin) < next_slot:
                    i = ahead
            i += one

        fix = picks[pick] if pick < np.int64(n_picks) else stop
        while fix < stop:
            found = segments[n_segments]
            found[0], found[1] = row, fix
            n_segments += 1
            day = np.floor((t[fix] + MIDNIGHT_MARGIN) / DAY)
            next_break = (day + season[int(day % len(season))]) * DAY - MIDNIGHT_MARGIN
            next_window, beyond = np.floor(windows(t[fix] - origin)) + 1, np.int64(n_picks)
            while pick < beyond:
                middle = (pick + beyond) // 2
                if is_past(t[picks[middle]], origin, next_window, next_break):
                    beyond = middle
                else:
                    pick = middle + 1
            # A season may end between two picks.
            found[2] = fix = max(fix, picks[pick - 1]) if pick > first_pick else fix
            fix += 1
            while fix < stop and not (
                selected[fix] and is_past(t[fix], origin, next_window, next_break)
            ):
                found[2] = fix if selected[fix] else found[2]
                fix += 1

        own = picks[first_pick : np.int64(n_picks)]
        n_gone = drop_groundings(start, stop, valid, own, t, x, y, room) if drop_aground else 0
        if n_gone:
            n_picks, n_aground = n_picks - np.uint64(n_gone), n_aground + n_gone
            for k in range(first_pick, np.int64(n_picks)):
                picked_x[k], picked_y[k] = x[picks[k]], y[picks[k]]
    return n_picks, n_segments, n_aground
