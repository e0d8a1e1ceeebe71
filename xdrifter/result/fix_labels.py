"""Give every fix the label of its segment, lazily."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.jit import kernel
from xdrifter.layout import Clock, Fixes
from xdrifter.samples import possible
from xdrifter.samples.validity import ORDINARY_LONGITUDE
from xdrifter.tasks import Plan

_STORED_PRECISION = 2e-6  # Seconds. Segment times are stored as dates, to the microsecond.


class _Spans(NamedTuple):
    """The segments of trajectory i are ``offsets[i]:offsets[i + 1]``, in order of time."""

    offsets: IntArray
    start: FloatArray
    end: FloatArray
    reach: FloatArray
    labels: IntArray


def fix_labels(fixes: Fixes, counts: Counts, labels: IntArray) -> xr.Variable:
    """Return ``obs_cluster``. A segment's first and last fix bound all its others."""
    layout, coords = fixes.layout, counts.coords
    margin = _STORED_PRECISION if layout.clock.kind == "date" else 0.0
    start, end = (coords[f"segment_{name}_time"] for name in ("start", "end"))
    limit = np.full(len(labels), ORDINARY_LONGITUDE if layout.sphere else np.inf)
    spans = _Spans(
        np.searchsorted(coords["segment_trajectory"].values, np.arange(len(fixes.ids) + 1)),
        Clock.of(start).seconds(start.values) - margin,
        Clock.of(end).seconds(end.values) + margin,
        coords["segment_reach"].values if "segment_reach" in coords else limit,
        labels,
    )
    plan = Plan("obs-cluster")
    shared = plan.share(spans), layout.sphere, layout.clock.fills
    columns = [fixes.row, *fixes.columns]
    chunks = zip(*map(plan.chunks, columns), strict=True)
    parts = [plan.add(_label_chunk, *shared, *chunk) for chunk in chunks]
    variable = fixes.variable(plan.array(parts, fixes.x.chunks, np.int32))
    variable.attrs["long_name"] = "cluster of the fix's segment; -1 if none, invalid or unselected"
    return variable


def _label_chunk(
    spans: _Spans,
    sphere: bool,
    time_fills: FloatArray,
    row: IntArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    selected: BoolArray | None = None,
) -> IntArray:
    usable, _ = possible(t.ravel(), x.ravel(), y.ravel(), sphere, time_fills)
    if selected is not None:
        usable &= selected.ravel()
    labels = np.full(x.size, -1, np.int32)
    _look_up(*spans, row.ravel(), t.ravel(), x.ravel(), usable, labels)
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
) -> None:
    segment, known_row = 0, -1
    for i in range(len(t)):
        if not usable[i] or row[i] < 0:
            continue
        if row[i] != known_row or not start[segment] <= t[i] <= end[segment]:
            low, high, known_row = offsets[row[i]], offsets[row[i] + 1], -1
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if start[middle] <= t[i] else (low, middle)
            if low == high or not start[low] <= t[i] <= end[low]:
                continue
            segment, known_row = low, row[i]
        if abs(x[i]) <= reach[segment]:
            found[i] = labels[segment]
