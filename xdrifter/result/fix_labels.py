"""Give every fix the label of its segment, lazily."""

from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.jit import kernel
from xdrifter.tracks import Clock, Fixes
from xdrifter.tracks.block import Validity
from xdrifter.tracks.screen import ORDINARY_LONGITUDE

# Seconds. Dates are kept to the microsecond, and decoded durations to the nanosecond.
_STORED_PRECISION = {"date": 2e-6, "duration": 2e-9}


class _Spans(NamedTuple):
    """The segments of trajectory i are ``offsets[i]:offsets[i + 1]``, in order of time."""

    offsets: IntArray
    start: FloatArray
    end: FloatArray
    reach: FloatArray
    labels: IntArray


def time_margin(clock: Clock, seconds: FloatArray) -> float:
    """Return how far segments' stored times may lie from their fixes', however those are read."""
    if not clock.has_unit:
        return 0.0
    largest = np.abs(seconds).max(initial=0) + abs(clock.epoch)
    return _STORED_PRECISION[clock.kind] + 4 * float(np.spacing(largest))


def changed_fixes() -> ValueError:
    """Word the error for fixes that are no longer those that were counted."""
    return ValueError(
        "The times or positions of the fixes differ from those that were clustered, so the labels "
        "no longer fit. Use the fixes as they were, or cluster again."
    )


def fix_labels(fixes: Fixes, counts: Counts, labels: IntArray) -> xr.Variable:
    """Return ``obs_cluster``. A segment's first and last fix bound all its others."""
    layout, segments = fixes.layout, counts.segments
    start, end = segments.times("start"), segments.times("end")
    margin = max(time_margin(layout.clock, times) for times in (start, end))
    reach = np.full(len(labels), ORDINARY_LONGITUDE if layout.sphere else np.inf)
    if "segment_reach" in segments.variables:
        reach = segments.variables["segment_reach"].values
    offsets = np.searchsorted(segments.rows, np.arange(len(fixes.ids) + 1))
    spans = _Spans(offsets, start - margin, end + margin, reach, labels)
    # A fix is in no segment only if all the samples of its segment were dropped.
    dropped = counts.dropped
    complete = not (dropped.aground or dropped.outside or counts.selection.uses("months"))
    shared = spans, fixes.validity, complete
    row = fixes.row
    if dropped.clock_error or dropped.filled or dropped.spike:
        row = da.where(fixes.is_bad, np.int32(-1), row)
    found = fixes.map_chunks(_label_fixes, shared, [row, *fixes.columns], np.int32)
    variable = fixes.variable(found)
    variable.attrs["long_name"] = "cluster of the fix's segment; -1 if none, invalid or unselected"
    return variable


def _label_fixes(shared: tuple[_Spans, Validity, bool], row: IntArray, *chunks: Array) -> IntArray:
    spans, validity, complete = shared
    columns = [chunk.ravel() for chunk in chunks]
    labels, usable = np.full(row.size, -1, np.int32), validity.may_be_usable(columns)
    n_homeless = _look_up(*spans, row.ravel(), *columns[:2], usable, labels)
    if n_homeless and complete:
        raise changed_fixes()
    return labels.reshape(row.shape)


@kernel
def _look_up(
    offsets: IntArray,
    start: FloatArray,
    end: FloatArray,
    reach: FloatArray,
    labels: IntArray,
    row: IntArray,
    t: FloatArray,
    x: FloatArray,
    usable: BoolArray,
    found: IntArray,
) -> int:
    """Fill `found`, and return how many fixes with an ordinary longitude are in no segment."""
    segment, known_row, n_homeless = 0, -1, 0
    for i in range(len(t)):
        if not usable[i] or row[i] < 0:
            continue
        if row[i] != known_row or not start[segment] <= t[i] <= end[segment]:
            low, high, known_row = offsets[row[i]], offsets[row[i] + 1], -1
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if start[middle] <= t[i] else (low, middle)
            if low == high or not start[low] <= t[i] <= end[low]:
                n_homeless += abs(x[i]) <= ORDINARY_LONGITUDE
                continue
            segment, known_row = low, row[i]
        if abs(x[i]) <= reach[segment]:
            found[i] = labels[segment]
    return n_homeless
