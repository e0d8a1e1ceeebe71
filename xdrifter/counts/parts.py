"""Count one block's samples by segment and bin."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from xdrifter.common import IntArray
from xdrifter.counts.grids import OUTSIDE
from xdrifter.counts.sampling import Samples, sample
from xdrifter.counts.segments import Segments
from xdrifter.counts.settings import Settings
from xdrifter.counts.transitions import partners
from xdrifter.tracks import Block


class Part(NamedTuple):
    """A block's rows of G and share of C. Column j is bin `keys[j]` in window `windows[j]`."""

    matrix: csr_array
    keys: IntArray
    windows: IntArray
    segments: Segments
    dropped: dict[str, int]
    transitions: coo_array | None


def count_block(variants: list[Settings], block: Block) -> list[Part]:
    """Sample a block once, and count the samples on each grid."""
    samples = sample(block, variants[0].sampling)
    return [_count_samples(settings, samples) for settings in variants]


def binned(settings: Settings, samples: Samples) -> tuple[Samples, IntArray]:
    """Return the samples that lie in a bin, and the keys of those bins."""
    keys = settings.grid.keys(samples.x, samples.y)
    if keys.min(initial=0) > OUTSIDE:
        return samples, keys
    return samples.without(np.flatnonzero(keys == OUTSIDE), "outside"), keys[keys != OUTSIDE]


def _count_samples(settings: Settings, samples: Samples) -> Part:
    """Count samples on the grid of the settings."""
    samples, symbols = binned(settings, samples)
    if settings.windows is None:
        matrix, visited = _count_symbols(symbols, samples.offsets)
        keys, windows = visited, np.zeros(len(visited), np.int64)
    else:
        codes, cells = numbered(symbols)
        symbols = settings.windows.of(samples.t) * len(cells) + codes
        matrix, visited = _count_symbols(symbols, samples.offsets)
        keys, windows = cells[visited % max(len(cells), 1)], visited // max(len(cells), 1)

    transitions = None
    if settings.lag is not None:
        later = partners(samples, settings.sampling.step, settings.lag)
        columns = pd.Index(visited).get_indexer(symbols)
        pairs = columns[later >= 0], columns[later[later >= 0]]
        steps = coo_array((np.ones(len(pairs[0]), np.int64), pairs), (len(visited),) * 2)
        transitions = steps.tocsc().tocsr().tocoo()
    return Part(matrix, keys, windows, Segments.of(samples), samples.dropped, transitions)


def _count_symbols(symbols: IntArray, offsets: IntArray) -> tuple[csr_array, IntArray]:
    """Count the symbols of each row. Drifters linger, so runs of one symbol are merged first."""
    changes = np.ones(len(symbols) + 1, bool)
    np.not_equal(symbols[1:], symbols[:-1], out=changes[1:-1])
    changes[offsets] = True
    runs = np.flatnonzero(changes)
    columns, visited = numbered(symbols.take(runs[:-1]))
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(np.searchsorted(runs, offsets)))
    places = rows.astype(np.int32), columns.astype(np.int32)
    triplets = coo_array((np.diff(runs).astype(np.int32), places), (len(offsets) - 1, len(visited)))
    # By way of CSC, the duplicates are summed and the columns ordered without a sort.
    return triplets.tocsc().tocsr(), visited


def numbered(values: IntArray) -> tuple[IntArray, IntArray]:
    """Return each value's place among the distinct values, and those in rising order."""
    # Left to itself, pandas sizes the table for all values, and it no longer fits the cache.
    return pd.factorize(values, sort=True, size_hint=4096)
