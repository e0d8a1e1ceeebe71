"""Check that a result and an archive hold the same trajectories."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.counts.grids import wrap
from xdrifter.result.fix_labels import changed_fixes, time_margin
from xdrifter.result.format import LABELS, Result, read_parameters, result_names
from xdrifter.tracks import (
    SELECTED,
    Block,
    Clock,
    Fixes,
    NoPositionsError,
    find_layout,
    read_fixes,
    read_ids,
)
from xdrifter.tracks.selection import criteria_of, select, spell_criteria

_PROBED_AMONG = 2000  # The first segments, whose ends travel in the task graph.


def has_fixes(dataset: xr.Dataset) -> bool:
    """Tell an archive from a side store, which holds a result alone."""
    try:
        find_layout(dataset)
    except NoPositionsError:
        return False
    return True


def require_fixes(dataset: xr.Dataset, geometry: str = "auto") -> Fixes:
    """Return a Dataset's fixes, or say how a side store gets them back."""
    if LABELS in result_names(dataset) and not has_fixes(dataset):
        raise ValueError(
            "This result was saved without its fixes, which this call needs. Open the archive "
            "and join the two with archive.itinerary.attach(result)."
        )
    return read_fixes(dataset, geometry)


def selected_fixes(dataset: xr.Dataset, parameters: dict[str, Any]) -> Fixes | None:
    """Return the fixes with the selection that a result was made from, if both can be had."""
    if not has_fixes(dataset) or not _can_select(dataset, parameters["selection"]):
        return None
    return read_fixes(with_selection(dataset, parameters), parameters["options"]["geometry"])


def with_selection(dataset: xr.Dataset, parameters: dict[str, Any]) -> xr.Dataset:
    """Return the Dataset with the selection that a result was made from."""
    geometry, criteria = parameters["options"]["geometry"], parameters["selection"]
    if criteria_of(dataset) == criteria:
        return dataset
    require_fixes(dataset, geometry)
    if not _can_select(dataset, criteria):
        raise ValueError(
            "This result was made from a where= mask, of which only a digest is stored. "
            f"Repeat its selection with select() first: {spell_criteria(criteria)}."
        )
    return select(dataset.drop_vars(SELECTED, errors="ignore"), criteria, geometry)


def _can_select(dataset: xr.Dataset, criteria: list[dict[str, Any]]) -> bool:
    return criteria_of(dataset) == criteria or not any("where" in each for each in criteria)


def identity_names(result: xr.Dataset) -> list[str]:
    """Return the user's variables that say which trajectories a result is about."""
    source = read_parameters(result)["source"]
    names = [source["id"] if source["id_per_trajectory"] else None, source["rowsize"]]
    return [str(name) for name in names if name in result.variables]


def belongs_to(counts: Counts, fixes: Fixes, *, sparing: bool = False) -> bool:
    """Say whether G was counted from these fixes.

    Model runs may share ids and row sizes, so some segments' last fixes must also be found where
    and when they were. With `sparing`, uneven rows are proof enough if looking would mean reading
    a file.
    """
    if fixes.fingerprint != counts.record["source"]["fingerprint"]:
        return False
    in_memory = fixes.dataset.variables[fixes.layout.x]._in_memory
    if sparing and not in_memory and np.ptp(np.diff(fixes.offsets)) > 0:
        return True
    return _finds_segment_ends(counts, fixes)


def check_fixes_unchanged(counts: Counts, fixes: Fixes) -> None:
    """Raise an error if the times or positions beside a result were edited after counting."""
    if not _finds_segment_ends(counts, fixes):
        raise changed_fixes()


def _finds_segment_ends(counts: Counts, fixes: Fixes) -> bool:
    grid, probed = counts.grid, slice(_PROBED_AMONG)
    rows, times = counts.coords["segment_trajectory"].values, counts.coords["segment_end_time"]
    x, y = (counts.coords[f"segment_end_{axis}"].values for axis in grid.axes)
    ends = np.column_stack([Clock.of(times).seconds(times.values[probed]), x[probed], y[probed]])
    margin = time_margin(fixes.layout.clock, ends[:, 0])
    return fixes.on_first_block(partial(_holds, grid.sphere, margin, rows[probed], ends))


def _holds(sphere: bool, margin: float, rows: IntArray, ends: FloatArray, block: Block) -> bool:
    rows = rows - block.first_row
    probed = np.flatnonzero((rows >= 0) & (rows < len(block.offsets) - 1))
    for segment in probed[:: 1 + len(probed) // 20]:
        track, (t, x, y) = slice(*block.offsets[rows[segment] :][:2]), ends[segment]
        east, north = block.x[track] - x, block.y[track] - y
        with np.errstate(all="ignore"):
            distance = np.hypot(wrap(east) if sphere else east, north)
        there = distance <= 1e-6 * (abs(x) + abs(y) + 360 * sphere)
        if not np.any(there & (np.abs(block.t[track] - t) <= margin)):
            return False
    return True


def check_same_trajectories(result: xr.Dataset, other: xr.Dataset, where: str) -> None:
    """Raise an error unless `other` holds the result's trajectories, in the same order."""
    source = read_parameters(result)["source"]
    if has_fixes(other):
        geometry = read_parameters(result)["options"]["geometry"]
        same = belongs_to(Result.of(result).counts, read_fixes(other, geometry))
    elif LABELS in result_names(other):
        same = read_parameters(other)["source"]["fingerprint"] == source["fingerprint"]
    else:
        names = identity_names(result)
        same = bool(names) and all(
            name in other.variables
            and np.array_equal(read_ids(other.variables[name]), read_ids(result.variables[name]))
            for name in names
        )
    if not same:
        raise ValueError(
            f"{where} does not hold the result's {source['n_trajectories']} trajectories with the "
            "same ids, sizes, times and positions, in the same order. Use the archive that was "
            "clustered, or a new store."
        )
