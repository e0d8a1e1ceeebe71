"""Stack the blocks' counts into G."""

from dataclasses import astuple, replace
from functools import partial

import numpy as np
import xarray as xr
from scipy.sparse import coo_array, csr_array

from xdrifter.common import IntArray
from xdrifter.counts.matrix import Counts
from xdrifter.counts.parts import Part, count_block, numbered
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.counts.segments import describe_segments, position_variable
from xdrifter.counts.settings import Settings, describe_source
from xdrifter.counts.windows import earliest_time
from xdrifter.tracks import Fixes
from xdrifter.tracks.selection import criteria_of, why_empty


def count(fixes: Fixes, settings: Settings) -> Counts:
    """Compute G, and C if the settings have a lag, in one pass over the fixes."""
    return count_on_grids(fixes, [settings])[0]


def count_on_grids(fixes: Fixes, variants: list[Settings]) -> list[Counts]:
    """Count for several settings that differ in their grid alone, in one pass."""
    if variants[0].time_bins is not None and variants[0].origin is None:
        origin = earliest_time(fixes)
        variants = [replace(settings, origin=origin) for settings in variants]
    parts = zip(*fixes.map_blocks(partial(count_block, variants)), strict=True)
    return [
        _stack(list(own), fixes, settings) for own, settings in zip(parts, variants, strict=True)
    ]


def _stack(parts: list[Part], fixes: Fixes, settings: Settings) -> Counts:
    """Join parts, given in row order, and describe the rows and columns."""
    dropped = {reason: sum(part.dropped[reason] for part in parts) for reason in DROP_REASONS}
    codes, cells = numbered(np.concatenate([part.keys for part in parts]))
    if not len(cells):
        raise why_empty(fixes, dropped)
    codes, visited = numbered(np.concatenate([part.windows for part in parts]) * len(cells) + codes)
    columns = np.split(
        codes.astype(np.int32), np.cumsum([len(part.keys) for part in parts[:-1]], dtype=int)
    )

    grid, clock = settings.grid, fixes.layout.clock
    coords = describe_segments([part.segments for part in parts], fixes, grid)
    for axis, centres in zip(grid.axes, grid.centres(cells[visited % len(cells)]), strict=True):
        coords[f"bin_{axis}"] = position_variable("bin", axis, centres, "the bin's centre")
    if settings.windows is not None:
        number, (length, origin) = visited // len(cells), astuple(settings.windows)
        coords["bin_window"] = xr.Variable("bin", number, {"long_name": "the bin's window of time"})
        coords["bin_time"] = clock.variable("bin", origin + number * length)
        coords["bin_time"].attrs["long_name"] = "start of the bin's window"
    for reason, meaning in DROP_REASONS.items():
        coords[f"dropped_{reason}"] = xr.Variable((), dropped[reason], {"long_name": meaning})

    record = {
        "options": settings.options,
        "selection": criteria_of(fixes.dataset),
        "source": describe_source(fixes) | {"origin": settings.origin},
    }
    transitions = None if settings.lag is None else _transitions(parts, columns, len(visited))
    return Counts(_rows(parts, columns, len(visited)), coords, record, transitions)


def _rows(parts: list[Part], columns: list[IntArray], n_columns: int) -> csr_array:
    data = np.concatenate([part.matrix.data for part in parts])
    pairs = zip(parts, columns, strict=True)
    indices = np.concatenate([own.take(part.matrix.indices) for part, own in pairs])
    sizes = np.concatenate([[0], *(np.diff(part.matrix.indptr) for part in parts)])
    indptr = np.cumsum(sizes, dtype=np.int32 if len(data) < 2**31 else np.int64)
    return csr_array((data, indices, indptr), (len(indptr) - 1, n_columns))


def _transitions(parts: list[Part], columns: list[IntArray], n_columns: int) -> csr_array:
    triplets = [
        (steps.data, own[steps.row], own[steps.col])
        for part, own in zip(parts, columns, strict=True)
        if (steps := part.transitions) is not None
    ]
    data, *places = map(np.concatenate, zip(*triplets, strict=True))
    return coo_array((data, tuple(places)), (n_columns, n_columns)).tocsr()
