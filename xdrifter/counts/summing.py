"""Count each block's samples by segment and bin, and stack the blocks' counts into G."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter import memory
from xdrifter.common import FloatArray, IntArray, wrap
from xdrifter.counts.bins import Binning, Bins
from xdrifter.counts.matrix import Counts, Segments, Source
from xdrifter.counts.sampler import Sampler
from xdrifter.counts.sampling import Dropped, Samples, sample
from xdrifter.counts.tally import Tally, runs_in_bins, tally
from xdrifter.counts.transitions import Transitions
from xdrifter.counts.variables import described, position_variable
from xdrifter.options import Duration
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.screen import ORDINARY_LONGITUDE
from xdrifter.tracks.selection import Selection, empty_selection


class _Ends(NamedTuple):
    """What leaves a worker about each segment. `start` and `end` have columns t, x and y."""

    row: IntArray
    start: FloatArray
    end: FloatArray
    reach: FloatArray


class _Part(NamedTuple):
    """A block's rows of G and its transitions, on the bins that the block visits."""

    rows: Tally
    bins: Bins
    ends: _Ends
    dropped: Dropped
    transitions: Transitions | None


def count(fixes: Fixes, sampler: Sampler, lag: float | None = None) -> Counts:
    """Compute G, and C if there is a lag, in one pass over the fixes."""
    return count_on_grids(fixes, [sampler], lag)[0]


def count_on_grids(fixes: Fixes, samplers: list[Sampler], lag: float | None = None) -> list[Counts]:
    """Count for several samplers that differ in their grid alone, in one pass."""
    by_block = fixes.map_blocks(partial(_count_block, samplers, lag))
    return [_stack([own.pop(0) for own in by_block], fixes, sampler) for sampler in samplers]


def count_routes(fixes: Fixes, counts: Counts, lag: Duration) -> Transitions:
    """Read the fixes again for what each trajectory added to C."""
    sampler = Sampler.of(fixes, counts.counting, counts.source.origin)
    parts = fixes.map_blocks(partial(_count_block, [sampler], sampler.lag(lag)))
    routes = [
        part.transitions.renumbered(counts.bins.find(part.bins))
        for [part] in parts
        if part.transitions
    ]
    joined = Transitions.joined(routes)
    # Fixes that were edited since may lie in other bins.
    return Transitions(*(each[(joined.origin >= 0) & (joined.destination >= 0)] for each in joined))


def _count_block(samplers: list[Sampler], lag: float | None, block: Block) -> list[_Part]:
    samples = sample(block, samplers[0].sampling)
    return [_count_samples(samples, sampler.binning, lag) for sampler in samplers]


def _count_samples(samples: Samples, binning: Binning, lag: float | None) -> _Part:
    samples, bins = binning.locate(samples)
    runs = runs_in_bins(bins, samples.offsets)
    visited, columns = bins[runs[:-1]].distinct()
    transitions = None
    if lag is not None:
        places = np.repeat(columns.astype(np.int32), np.diff(runs))
        transitions = Transitions.of(samples, places, lag)
    rows = tally(np.searchsorted(runs, samples.offsets), runs, columns, len(visited))
    return _Part(rows, visited, _ends(samples), samples.dropped, transitions)


def _ends(samples: Samples) -> _Ends:
    block = samples.block
    start, end = (
        np.column_stack([block.t[fix], block.x[fix], block.y[fix]])
        for fix in (samples.first, samples.last)
    )
    reach = np.full(len(samples.row), ORDINARY_LONGITUDE)
    owner = np.searchsorted(samples.last, block.far)
    inside = np.append(samples.first, len(block.t))[owner] <= block.far
    np.maximum.at(reach, owner[inside], np.abs(block.x[block.far[inside]]))
    return _Ends(samples.row, start, end, reach)


def _stack(parts: list[_Part], fixes: Fixes, sampler: Sampler) -> Counts:
    """Join parts that are given in row order, and empty the list to free them."""
    dropped = Dropped.total(part.dropped for part in parts)
    bins, places = Bins.union([part.bins for part in parts])
    if not len(bins):
        raise why_empty(fixes, dropped)
    columns = [own.astype(np.int32) for own in places]

    routes = [
        part.transitions.renumbered(own)
        for part, own in zip(parts, columns, strict=True)
        if part.transitions
    ]
    tallies, ends = [part.rows for part in parts], [part.ends for part in parts]
    parts.clear()
    n_entries, binning = sum(len(each.counts) for each in tallies), sampler.binning
    memory.give_back(n_entries)
    matrix = _joined(tallies, columns, len(bins))
    memory.give_back(n_entries)
    segments = _segments(ends, fixes, binning)
    del ends
    memory.give_back(n_entries)
    return Counts(
        matrix,
        segments,
        bins,
        dropped,
        sampler.counting,
        Selection.of(fixes.dataset),
        Source.of(fixes, None if binning.window_length is None else binning.origin),
        Transitions.joined(routes).matrix(len(bins)) if routes else None,
    )


def _joined(tallies: list[Tally], columns: list[IntArray], n_columns: int) -> csr_array:
    """Stack blocks of rows with their `columns` renumbered, taking each out of the list."""
    sizes = np.concatenate([[0], *(each.sizes for each in tallies)])
    stop, n_entries = 0, int(sizes.sum())
    indptr = np.cumsum(sizes, dtype=np.int32 if n_entries < 2**31 else np.int64)
    data, indices = (np.empty(n_entries, np.int32) for _ in range(2))
    for own in columns:
        rows = tallies.pop(0)
        start, stop = stop, stop + len(rows.counts)
        data[start:stop], indices[start:stop] = rows.counts, own.take(rows.columns)
    return csr_array((data, indices, indptr), (len(indptr) - 1, n_columns))


def _segments(parts: list[_Ends], fixes: Fixes, binning: Binning) -> Segments:
    row, start, end, reach = map(np.concatenate, zip(*parts, strict=True))
    grid = binning.grid
    variables = {
        "segment_trajectory": described("segment", row, "row of the trajectory"),
        "segment_id": described("segment", fixes.ids[row], "id of the trajectory"),
    }
    for name, which, (t, x, y) in (("start", "first", start.T), ("end", "last", end.T)):
        meaning = f"the segment's {which} fix"
        time = variables[f"segment_{name}_time"] = fixes.layout.clock.variable("segment", t)
        time.attrs["long_name"] = f"time of {meaning}"
        for axis, values in zip(grid.axes, (wrap(x) if grid.sphere else x, y), strict=True):
            position = position_variable("segment", axis, values, meaning)
            variables[f"segment_{name}_{axis}"] = position
    if np.any(reach > ORDINARY_LONGITUDE):
        meaning = "largest magnitude of a valid unwrapped longitude"
        variables["segment_reach"] = described("segment", reach, meaning, units="degree")
    return Segments(variables)


def why_empty(fixes: Fixes, dropped: Dropped) -> ValueError:
    """Word the error for a pass that found no sample, naming what removed the last ones."""
    layout = fixes.layout
    if dropped.outside and layout.depth:
        return ValueError(
            "No sample lies between the edges given in bins or depth_bins. Widen them. Depth is "
            f"{layout.depth.name!r}, counted {'upward' if layout.depth.rises else 'downward'} in "
            "the file and downward in depth_bins; its attribute 'positive' decides."
        )
    if dropped.outside:
        return ValueError("No sample lies between the edges given in bins. Widen them.")
    if dropped.unselected:
        return empty_selection(fixes)
    if dropped.flagged or dropped.filled:
        return ValueError(
            f"No fix is left: {dropped.flagged} are flagged bad in the file, and {dropped.filled} "
            "lie at (0, 0). To use them anyway, pass drop_bad_fixes=False."
        )
    names = [layout.x, layout.y, *([layout.depth.name] if layout.depth else [])]
    return ValueError(
        f"None of the {dropped.invalid} fixes has a possible position and time. Check "
        f"{' and '.join(map(repr, names))}; if they are not degrees, pass geometry='plane'."
    )
