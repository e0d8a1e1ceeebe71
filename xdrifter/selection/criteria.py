"""Each criterion checks its value, and returns a record of it and a lazy mask of the fixes."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from xdrifter.common import DAY, BoolArray, FloatArray, one_of
from xdrifter.jit import kernel
from xdrifter.layout import Block, Fixes
from xdrifter.samples.drogue import Drogue, drogue_states
from xdrifter.samples.seasons import MIDNIGHT_MARGIN, month_of_day
from xdrifter.selection.arrays import as_variable
from xdrifter.selection.periods import read_period
from xdrifter.selection.regions import Region, read_region
from xdrifter.selection.release import may_run_backward, release_points

Outcome = tuple[Any, da.Array]


def released_in(fixes: Fixes, value: Any) -> Outcome:
    region, layout = read_region(value, fixes.layout.sphere), fixes.layout
    points = partial(release_points, layout.sphere, layout.clock.fills, may_run_backward(fixes))
    return region.record, fixes.map_tracks(partial(_released, region, points))


def _released(region: Region, points: Callable[[Block], Any], block: Block) -> BoolArray:
    return region.contains(*points(block))


def within(fixes: Fixes, value: Any) -> Outcome:
    region = read_region(value, fixes.layout.sphere)
    return region.record, fixes.map_chunks(_inside, region, [fixes.x, fixes.y], bool)


def _inside(region: Region, x: FloatArray, y: FloatArray) -> BoolArray:
    return region.contains(x.ravel(), y.ravel()).reshape(x.shape)


def time(fixes: Fixes, value: Any) -> Outcome:
    record, bounds = read_period(value, fixes.layout.clock)
    return record, fixes.map_chunks(_between, bounds, [fixes.t], bool)


def _between(bounds: tuple[float, float], t: FloatArray) -> BoolArray:
    return (t >= bounds[0]) & (t <= bounds[1])


def months(fixes: Fixes, value: Any) -> Outcome:
    chosen = np.unique(list(value) if isinstance(value, set) else value)
    if not len(chosen) or chosen.dtype.kind not in "iu" or chosen[0] < 1 or chosen[-1] > 12:
        raise ValueError(f"months must be one or more whole numbers from 1 to 12, not {value!r}.")
    if fixes.layout.clock.kind != "date":
        raise ValueError("months= needs times that are dates. Use time= or where= instead.")
    table = np.isin(month_of_day(fixes.layout.clock.calendar), chosen)
    return chosen.tolist(), fixes.map_chunks(_on_days, table, [fixes.t], bool)


def _on_days(table: BoolArray, t: FloatArray) -> BoolArray:
    found = np.empty(t.size, bool)
    _look_up_days(table, t.ravel(), found)
    return found.reshape(t.shape)


@kernel
def _look_up_days(table: BoolArray, t: FloatArray, found: BoolArray) -> None:
    for i in range(len(t)):
        day = np.floor((t[i] + MIDNIGHT_MARGIN) / DAY)
        if not 0 <= day < len(table):
            day %= len(table)
        found[i] = day == day and table[np.uint64(day)]


def drogue(fixes: Fixes, value: Any) -> Outcome:
    one_of("drogue", value, *(state.name.lower() for state in Drogue))
    if (states := drogue_states(fixes)) is None:
        raise ValueError(
            "drogue= needs 'drogue_status' or 'drogue_lost_date', and the Dataset has neither."
        )
    return value, fixes.map_chunks(np.equal, np.int8(Drogue[value.upper()]), [states], bool)


def where(fixes: Fixes, value: Any) -> Outcome:
    mask = as_variable(fixes, value)
    if mask.dtype != bool:
        raise ValueError(f"where must be boolean, as in ds.rowsize > 100, not {mask.dtype}.")
    # The digest lets G tell one mask from another.
    content = mask.data.name.encode() if mask.chunks else np.packbits(mask.values).tobytes()
    digest = hashlib.sha256(content).hexdigest()
    each = "fix" if fixes.layout.obs_dim in mask.dims else "trajectory"
    return f"mask {digest[:12]} per {each}", fixes.column(mask, bool)


CRITERIA: dict[str, Callable[[Fixes, Any], Outcome]] = {
    function.__name__: function for function in (released_in, within, time, months, drogue, where)
}
