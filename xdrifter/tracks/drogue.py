"""The three states of a drifter's drogue."""

from enum import IntEnum

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, BoolArray, FloatArray, IntArray
from xdrifter.tasks import Plan
from xdrifter.tracks import Fixes
from xdrifter.tracks.clock import holds_dates
from xdrifter.tracks.roles import plain_name, user_variables


class Drogue(IntEnum):
    DROGUED = 0
    UNDROGUED = 1
    UNKNOWN = 2


def drogue_states(fixes: Fixes) -> da.Array | None:
    """Return each fix's `Drogue` state lazily, or None if the Dataset does not record it.

    GDP's ``drogue_status`` shows "unknown" as undrogued. Only a ``drogue_lost_date`` of
    1970-01-01 tells the two apart. A missing one means that the drogue stayed on, and so does
    one at the ``end_date``, or at the midnight before it.
    """
    variables = {plain_name(name): v for name, v in user_variables(fixes.dataset).items()}
    status, lost = variables.get("droguestatus"), variables.get("droguelostdate")
    if status is not None and status.dtype.kind not in "biuf":
        raise ValueError("'drogue_status' must hold booleans, or 1 and 0, but it holds text.")
    if lost is not None and not holds_dates(lost):
        lost = _empty_dates(lost)
    if lost is None:
        if status is None:
            return None
        return fixes.map_chunks(_from_status, None, [fixes.column(status, np.float32)], np.int8)

    dates = fixes.times(lost)
    if (end := variables.get("enddate")) is not None and holds_dates(end):
        flags = [] if status is None else [fixes.column(status, np.float32)]
        columns = [dates, fixes.t, fixes.times(end), *flags]
        return fixes.map_chunks(_until_the_end, None, columns, np.int8)
    if status is None:
        return fixes.map_chunks(_from_dates, None, [dates, fixes.t], np.int8)
    return fixes.map_chunks(_from_status, None, [fixes.column(status, np.float32), dates], np.int8)


def undrogued_share(fixes: Fixes) -> float:
    """Return the undrogued share of the selected fixes whose state is known, or NaN."""
    if (states := drogue_states(fixes)) is None:
        return np.nan
    plan = Plan("Reading the drogues")
    columns = [states] if fixes.selected is None else [states, fixes.selected]
    chunks = zip(*map(plan.chunks, columns), strict=True)
    drogued, undrogued = np.sum(plan.run([plan.add(_tally, *chunk) for chunk in chunks]), axis=0)
    return undrogued / (drogued + undrogued) if drogued + undrogued else np.nan


def _tally(states: IntArray, selected: BoolArray | None = None) -> list[int]:
    states = states if selected is None else states[selected]
    known = int(Drogue.DROGUED), int(Drogue.UNDROGUED)
    return [int(np.count_nonzero(states == each)) for each in known]


def _empty_dates(lost: xr.Variable) -> xr.Variable:
    """Give a type to a column that has none because no drogue was lost."""
    values = lost.values
    if not (pd.isna(values) | (values.astype(object) == "")).all():
        raise ValueError("'drogue_lost_date' must hold dates. Convert it with pandas.to_datetime.")
    return xr.Variable(lost.dims, np.full(lost.shape, "NaT", "datetime64[ns]"))


def _until_the_end(
    _: None, lost: FloatArray, t: FloatArray, end: FloatArray, status: FloatArray | None = None
) -> IntArray:
    states = _from_dates(None, lost, t) if status is None else _from_status(None, status, lost)
    states[(lost > 0) & ((lost == end) | (lost == np.floor(end / DAY) * DAY))] = Drogue.DROGUED
    return states


def _from_status(_: None, status: FloatArray, lost: FloatArray | None = None) -> IntArray:
    states = (status == 0).view(np.int8)
    states[(status != 0) & (status != 1)] = Drogue.UNKNOWN
    if lost is not None:
        states[lost == 0] = Drogue.UNKNOWN
    return states


def _from_dates(_: None, lost: FloatArray, t: FloatArray) -> IntArray:
    # Undeclared fills such as -1e34 and -999999 are missing dates too; no drifter is that old.
    return _from_status(None, ~((t >= lost) & (lost > 0)), lost)
