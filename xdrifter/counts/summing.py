"""Count each block's samples by segment and bin, and stack the blocks."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array, csr_array

from xdrifter.bins.grid import OUTSIDE
from xdrifter.common import IntArray
from xdrifter.counts.matrix import Counts
from xdrifter.counts.segments import Segments, describe_segments, position_variable
from xdrifter.counts.settings import Settings, describe_source
from xdrifter.layout import Block, Fixes
from xdrifter.samples import DROP_REASONS, sample
from xdrifter.samples.lags import partners
from xdrifter.selection import criteria_of, why_empty


class Part(NamedTuple):
    """One block's rows of G, over the bins that the block visits."""

    matrix: csr_array
    keys: IntArray
    segments: Segments
    dropped: dict[str, int]
    transitions: coo_array | None


def count(fixes: Fixes, settings: Settings) -> Counts:
    """Compute G, and C if the settings have a lag, in one pass over the fixes."""
    return _stack(fixes.map_blocks(partial(_count_block, settings)), fixes, settings)


def _count_block(settings: Settings, block: Block) -> Part:
    samples = sample(block, settings.sampling)
    keys = settings.grid.keys(samples.x, samples.y)
    if len(keys) and keys.min() == OUTSIDE:
        samples, keys = (
            samples.without(np.flatnonzero(keys == OUTSIDE), "outside"),
            keys[keys != OUTSIDE],
        )
    matrix, visited = _count_keys(keys, samples.offsets)
    transitions = None
    if settings.lag is not None:
        later, columns = (
            partners(samples, settings.sampling.step, settings.lag),
            pd.Index(visited).get_indexer(keys),
        )
        pairs = columns[later >= 0], columns[later[later >= 0]]
        steps = coo_array((np.ones(len(pairs[0]), np.int64), pairs), (len(visited),) * 2)
        transitions = steps.tocsc().tocsr().tocoo()
    return Part(matrix, visited, Segments.of(samples), samples.dropped, transitions)


def _count_keys(keys: IntArray, offsets: IntArray) -> tuple[csr_array, IntArray]:
    """Count the keys of each row. Drifters linger, so runs of one key are merged first."""
    changes = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:-1])
    changes[offsets] = True
    runs = np.flatnonzero(changes)
    columns, visited = pd.factorize(keys.take(runs[:-1]), sort=True, size_hint=4096)
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(np.searchsorted(runs, offsets)))
    places = rows.astype(np.int32), columns.astype(np.int32)
    triplets = coo_array((np.diff(runs).astype(np.int32), places), (len(offsets) - 1, len(visited)))
    # By way of CSC, the duplicates are summed and the columns ordered without a sort.
    return triplets.tocsc().tocsr(), visited


def _stack(parts: list[Part], fixes: Fixes, settings: Settings) -> Counts:
    dropped = {reason: sum(part.dropped[reason] for part in parts) for reason in DROP_REASONS}
    keys = np.unique(np.concatenate([part.keys for part in parts]))
    if not len(keys):
        raise why_empty(fixes, dropped)
    data = np.concatenate([part.matrix.data for part in parts])
    index_type = np.int32 if len(data) < 2**31 else np.int64
    indices = np.concatenate(
        [np.searchsorted(keys, part.keys).astype(index_type)[part.matrix.indices] for part in parts]
    )
    sizes = np.concatenate([[0], *(np.diff(part.matrix.indptr) for part in parts)])
    indptr = np.cumsum(sizes, dtype=index_type)
    matrix = csr_array((data, indices, indptr), (len(indptr) - 1, len(keys)))

    grid = settings.grid
    coords = describe_segments([part.segments for part in parts], fixes, grid)
    for axis, centres in zip(grid.axes, grid.centres(keys), strict=True):
        coords[f"bin_{axis}"] = position_variable("bin", axis, centres, "the bin's centre")
    for reason, meaning in DROP_REASONS.items():
        coords[f"dropped_{reason}"] = xr.Variable((), dropped[reason], {"long_name": meaning})
    record = {
        "options": settings.options,
        "selection": criteria_of(fixes.dataset),
        "source": describe_source(fixes),
    }
    transitions = None if settings.lag is None else _sum_transitions(parts, keys)
    return Counts(matrix, coords, record, transitions)


def _sum_transitions(parts: list[Part], keys: IntArray) -> csr_array:
    triplets = [
        (steps.data, columns[steps.row], columns[steps.col])
        for part in parts
        if (steps := part.transitions) is not None
        for columns in [np.searchsorted(keys, part.keys).astype(np.int32)]
    ]
    data, *places = map(np.concatenate, zip(*triplets, strict=True))
    return coo_array((data, tuple(places)), (len(keys),) * 2).tocsr()
