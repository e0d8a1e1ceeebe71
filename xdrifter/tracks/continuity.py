"""Judge on a sample of a table whether a column groups its fixes into continuous tracks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.ids import joined_characters
from xdrifter.tracks.sources import stored, unpacked

_WINDOWS, _WINDOW = 3, 4096
_SAME_PLACE = 2e-4  # Earth radii, about 1 km.
_FASTEST = 350 / 6.371e6  # Earth radii a second: an airliner.
_TOLERATED = 0.05  # The share of impossible steps that bad fixes may explain.
_LAG = 4
_MOST_IN_TURN = 12


def sampled(variable: xr.Variable) -> Array:
    """Read a variable's start, middle and end. Chunks and storage do not change the sample."""
    variable = unpacked(stored(variable))
    if not variable.ndim:
        return variable.values.ravel()
    length = variable.shape[0]
    if variable.ndim > 1 and variable.dtype != "S1":
        return variable[(slice(64),) * variable.ndim].values.ravel()
    if length <= _WINDOWS * _WINDOW:
        return joined_characters(variable).values
    starts = np.linspace(0, length - _WINDOW, _WINDOWS).astype(int)
    return np.concatenate([joined_characters(variable[i : i + _WINDOW]).values for i in starts])


@dataclass(frozen=True)
class Sample:
    """Some fixes of a table. Without times, their order stands in."""

    x: xr.Variable
    y: xr.Variable
    time: xr.Variable | None
    sphere: bool

    @cached_property
    def t(self) -> FloatArray:
        if self.time is None:
            return np.arange(len(self.points), dtype=float)
        return Clock.of(self.time).seconds(sampled(self.time))

    @cached_property
    def points(self) -> FloatArray:
        x, y = (sampled(axis).astype(float) for axis in (self.x, self.y))
        valid = (np.abs(x) <= 720) & (np.abs(y) <= 90) if self.sphere else np.abs(x) < 1e30
        x, y = np.where(valid, x, np.nan), np.where(valid, y, np.nan)
        if not self.sphere:
            return np.column_stack([x, y])
        x, y = np.radians(x), np.radians(y)
        return np.column_stack([np.cos(x) * np.cos(y), np.sin(x) * np.cos(y), np.sin(y)])

    @cached_property
    def has_speeds(self) -> bool:
        return self.sphere and self.time is not None and Clock.of(self.time).has_unit

    @cached_property
    def whole(self) -> Grouping:
        """All the fixes as one track."""
        return Grouping(self, np.zeros(len(self.t), np.int64))

    def by(self, ids: Array) -> Grouping:
        return Grouping(self, pd.factorize(ids.astype(object))[0])


@dataclass(frozen=True)
class Grouping:
    """The tracks that one column would make. `codes` numbers them in order of appearance."""

    sample: Sample
    codes: IntArray

    @property
    def n_tracks(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @property
    def counts_rows(self) -> bool:
        return self.n_tracks == int(np.count_nonzero(self.codes >= 0)) > 1

    @cached_property
    def is_broken(self) -> bool:
        """Whether tracks are often in two places at once, or move faster than anything can."""
        start, end = self.steps()
        elapsed = self.sample.t[end] - self.sample.t[start]
        unbounded = np.where(elapsed > 0, np.inf, 0)
        reach = elapsed * _FASTEST if self.sample.has_speeds else unbounded
        impossible = self._lengths(start, end) > reach + _SAME_PLACE * self.sample.sphere
        return bool(impossible.sum() > _TOLERATED * len(start))

    @cached_property
    def is_continuous(self) -> bool:
        """Whether most fixes have a next one, which lies nearer than those that come later."""
        if 2 * len(self.steps()[0]) < max(len(self._order), 1) or self.is_broken:
            return False
        if np.count_nonzero(self.codes >= 0) * 2 < len(self.codes):
            return False
        later = self._lengths(*self.steps(_LAG))
        return not len(later) or bool(np.median(later) >= 1.2 * self._usual_step)

    @cached_property
    def zigzags(self) -> bool:
        """Whether time leads to and fro between places, where rows or every nth fix stay near."""
        if not self.sample.sphere or len(self._order) < 6 or self._usual_step < 10 * _SAME_PLACE:
            return False
        rows = np.sort(self._order)
        lags = range(2, min(len(rows) // 3, _MOST_IN_TURN) + 1)
        others = [(rows[:-1], rows[1:]), *map(self.steps, lags)]
        usual = (np.median(each) for pair in others if len(each := self._lengths(*pair)))
        # A path that repeats itself exactly is no set of moving tracks.
        return any(1e-12 < step < self._usual_step / 5 for step in usual)

    @cached_property
    def restarts(self) -> bool:
        """Whether time starts again in the rows, at a place that the fixes before cannot reach."""
        rows, t = np.sort(self._order), self.sample.t
        if not self.sample.has_speeds or len(rows) < 6:
            return False
        elapsed = np.diff(t[rows])
        usual = np.median(elapsed)
        turns = elapsed * usual < 0
        if not 0 < 4 * turns.sum() < len(rows):
            return False
        runs = np.zeros(len(t), np.int64)
        runs[rows[1:]] = np.cumsum(turns)
        start, end = self.steps()
        far = 20 * max(float(np.median(self._lengths(rows[:-1], rows[1:]))), 5 * _SAME_PLACE)
        reach = far * np.maximum((t[end] - t[start]) / abs(usual), 1)
        seams = runs[start] != runs[end]
        return bool(seams.any() and (self._lengths(start, end) > reach)[seams].mean() >= 0.5)

    def overlaps(self, coarse: Grouping) -> bool:
        """Whether these tracks run at the same time within those of `coarse`."""
        return len(self._changes(coarse)[0]) >= 2 * self.n_tracks

    @property
    def is_in_runs(self) -> bool:
        """Whether each track's rows lie together in the table."""
        return bool(np.count_nonzero(np.diff(self.codes)) < self.n_tracks)

    def jump(self, coarse: Grouping) -> float:
        """Return the length of the steps of `coarse` that these tracks cut, in usual steps."""
        cut = self._lengths(*self._changes(coarse))
        return float(np.median(cut)) / max(self._usual_step, 1e-12) if len(cut) else 0.0

    def same_as(self, other: Grouping) -> bool:
        return np.array_equal(self.codes, other.codes)

    @cached_property
    def _order(self) -> IntArray:
        t, points = self.sample.t, self.sample.points
        valid = np.flatnonzero(np.isfinite(t) & np.isfinite(points).all(axis=1) & (self.codes >= 0))
        return valid[np.lexsort((t[valid], self.codes[valid]))]

    @cached_property
    def _usual_step(self) -> float:
        lengths = self._lengths(*self.steps())
        return float(np.median(lengths)) if len(lengths) else np.inf

    def steps(self, lag: int = 1) -> tuple[IntArray, IntArray]:
        start, end = self._order[:-lag], self._order[lag:]
        within = self.codes[start] == self.codes[end]
        return start[within], end[within]

    def _changes(self, coarse: Grouping) -> tuple[IntArray, IntArray]:
        start, end = coarse.steps()
        changed = self.codes[start] != self.codes[end]
        return start[changed], end[changed]

    def _lengths(self, start: IntArray, end: IntArray) -> FloatArray:
        return np.linalg.norm(self.sample.points[end] - self.sample.points[start], axis=1)
