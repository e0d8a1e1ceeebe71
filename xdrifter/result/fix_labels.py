"""Give every fix the label of its segment, lazily."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.jit import kernel
from xdrifter.tracks import Clock, Fixes
from xdrifter.tracks.block import ORDINARY_LONGITUDE, possible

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
    layout, coords = fixes.layout, counts.coords
    times = (coords[f"segment_{name}_time"] for name in ("start", "end"))
    start, end = (Clock.of(time).seconds(time.values) for time in times)
    margin = time_margin(layout.clock, np.append(start, end))
    limit = np.full(len(labels), ORDINARY_LONGITUDE if layout.sphere else np.inf)
    spans = _Spans(
        np.searchsorted(coords["segment_trajectory"].values, np.arange(len(fixes.ids) + 1)),
        start - margin,
        end + margin,
        coords["segment_reach"].values if "segment_reach" in coords else limit,
        labels,
    )
    # A fix is in no segment only if all the samples of its segment were dropped.
    seasonal = any("months" in criterion for criterion in counts.record["selection"])
    complete = not (coords["dropped_aground"] or coords["dropped_outside"] or seasonal)
    shared = spans, layout.sphere, layout.clock.fills, complete
    found = fixes.map_chunks(_label_fixes, shared, [fixes.row, *fixes.columns], np.int32)
    variable = fixes.variable(found)
    variable.attrs["long_name"] = "cluster of the fix's segment; -1 if none, invalid or unselected"
    return variable


def _label_fixes(
    shared: tuple[_Spans, bool, FloatArray, bool],
    row: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    selected: BoolArray | None = None,
) -> IntArray:
    spans, sphere, time_fills, complete = shared
    usable, _ = possible(t.ravel(), x.ravel(), y.ravel(), sphere, time_fills)
    if selected is not None:
        usable &= selected.ravel()
    labels = np.full(x.size, -1, np.int32)
    n_homeless = _look_up(*spans, row.ravel(), t.ravel(), x.ravel(), usable, labels)
    if n_homeless and complete:
        raise changed_fixes()
    return labels.reshape(x.shape)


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
