"""Find the fixes that a result was made from, and check that they are the same."""

from functools import partial

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, IntArray, wrap
from xdrifter.counts import Segments, Source
from xdrifter.options import Counting
from xdrifter.result.fix_labels import changed_fixes, time_margin
from xdrifter.result.format import Result, holds_result, recipe_of
from xdrifter.result.recipe import Recipe
from xdrifter.tracks import (
    SELECTED,
    Block,
    Fixes,
    NoPositionsError,
    find_layout,
    read_fixes,
    read_ids,
)
from xdrifter.tracks.selection import Selection, select
from xdrifter.tracks.sources import in_memory

_PROBED_AMONG = 2000  # The first segments, whose ends travel in the task graph.


def has_fixes(dataset: xr.Dataset) -> bool:
    """Tell an archive from a side store, which holds a result alone."""
    try:
        find_layout(dataset)
    except NoPositionsError:
        return False
    return True


def require_fixes(dataset: xr.Dataset, counting: Counting) -> Fixes:
    """Return a Dataset's fixes as `counting` needs them, or say how a side store gets them back."""
    if holds_result(dataset) and not has_fixes(dataset):
        raise ValueError(
            "This result was saved without its fixes, which this call needs. Open the archive "
            "and join the two with archive.itinerary.attach(result)."
        )
    selection = Selection.of(dataset)
    if (
        not counting.drop_bad_fixes
        and selection.uses("released_in")
        and not selection.uses("where")
    ):
        # `select` passed over bad fixes in finding the releases.
        geometry = dataset[SELECTED].attrs["geometry"]
        dataset = select(dataset.drop_vars(SELECTED), selection.criteria, geometry, False)
    has_depth = counting.depth_bins is not None
    return read_fixes(dataset, counting.geometry, has_depth, counting.drop_bad_fixes)


def can_select(dataset: xr.Dataset, recipe: Recipe) -> bool:
    """Say whether a Dataset has fixes, and can be given the recipe's selection."""
    is_repeatable = not recipe.selection.uses("where")
    return has_fixes(dataset) and (is_repeatable or Selection.of(dataset) == recipe.selection)


def with_selection(dataset: xr.Dataset, recipe: Recipe) -> xr.Dataset:
    """Return the Dataset with the selection that a result was made from."""
    if Selection.of(dataset) == recipe.selection:
        return dataset
    require_fixes(dataset, recipe.counting)
    if not can_select(dataset, recipe):
        raise ValueError(
            "This result was made from a where= mask, of which only a digest is stored. "
            f"Repeat its selection with select() first: {recipe.selection}."
        )
    unselected = dataset.drop_vars(SELECTED, errors="ignore")
    return select(unselected, recipe.selection.criteria, recipe.counting.geometry)


def own_fixes(result: Result) -> Fixes:
    """Return the fixes beside a result, selected as they were counted, unless they were edited."""
    fixes = require_fixes(with_selection(result.dataset, result.recipe), result.recipe.counting)
    if not _finds_segment_ends(result.segments, fixes):
        raise changed_fixes()
    return fixes


def identity_names(result: xr.Dataset) -> list[str]:
    """Return the user's variables that say which trajectories a result is about."""
    source = recipe_of(result).source
    names = [source.id if source.id_per_trajectory else None, source.rowsize]
    return [str(name) for name in names if name in result.variables]


def belongs_to(source: Source, segments: Segments, fixes: Fixes, *, sparing: bool = False) -> bool:
    """Say whether segments were counted from these fixes.

    Model runs may share ids and row sizes, so some segments' last fixes must also be found where
    and when they were. With `sparing`, uneven rows are proof enough if looking would mean reading
    a file.
    """
    if fixes.fingerprint != source.fingerprint:
        return False
    is_lazy = not in_memory(fixes.dataset.variables[fixes.layout.x])
    if sparing and is_lazy and np.ptp(np.diff(fixes.offsets)) > 0:
        return True
    return _finds_segment_ends(segments, fixes)


def _finds_segment_ends(segments: Segments, fixes: Fixes) -> bool:
    ends = np.column_stack([segments.times("end"), *segments.positions("end")])[:_PROBED_AMONG]
    margin, rows = time_margin(fixes.layout.clock, ends[:, 0]), segments.rows[:_PROBED_AMONG]
    return fixes.on_first_block(partial(_holds, fixes.layout.sphere, margin, rows, ends))


def _holds(sphere: bool, margin: float, rows: IntArray, ends: FloatArray, block: Block) -> bool:
    probed, rows = np.flatnonzero(block.holds(rows)), rows - block.first_row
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
    recipe = recipe_of(result)
    source = recipe.source
    if has_fixes(other):
        fixes = read_fixes(other, recipe.counting.geometry)
        same = belongs_to(source, Result.of(result).segments, fixes)
    elif holds_result(other):
        same = recipe_of(other).source.fingerprint == source.fingerprint
    else:
        names = identity_names(result)
        same = bool(names) and all(
            name in other.variables
            and np.array_equal(read_ids(other.variables[name]), read_ids(result.variables[name]))
            for name in names
        )
    if not same:
        raise ValueError(
            f"{where} does not hold the result's {source.n_trajectories} trajectories with the "
            "same ids, sizes, times and positions, in the same order. Use the archive that was "
            "clustered, or a new store."
        )
