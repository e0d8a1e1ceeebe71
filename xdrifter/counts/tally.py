"""Turn the bins of a block's samples into rows of G."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import IntArray
from xdrifter.counts.bins import Bins
from xdrifter.jit import kernel


class Tally(NamedTuple):
    """Sparse rows: how many entries each has, and those entries in order of column."""

    sizes: IntArray
    columns: IntArray
    counts: IntArray


def runs_in_bins(bins: Bins, offsets: IntArray) -> IntArray:
    """Return the edges of the runs of samples in one bin. Drifters linger, so those are few."""
    changes = np.ones(len(bins) + 1, bool)
    np.not_equal(bins.keys[1:], bins.keys[:-1], out=changes[1:-1])
    if bins.binning.has_sheets:
        changes[1:-1] |= bins.sheets[1:] != bins.sheets[:-1]
    changes[offsets] = True
    return np.flatnonzero(changes)


def tally(edges: IntArray, runs: IntArray, columns: IntArray, n_columns: int) -> Tally:
    """Sum the lengths of runs by column. Row i has the runs from ``edges[i]`` to the next edge."""
    indptr = np.zeros(len(edges), np.uint32)
    found, counts, *spare = np.empty((5, len(columns) + 1), np.uint32)
    by_column = np.zeros((2, n_columns + 1), np.uint32)
    _sum_runs(edges, runs, columns.astype(np.uint32), by_column[0], indptr, found, counts)
    sizes, n = np.diff(indptr), int(indptr[-1])
    _order_rows(indptr, found[:n], counts[:n], by_column[1], *spare)
    return Tally(sizes, found[:n].copy(), counts[:n].copy())


@kernel
def _sum_runs(
    edges: IntArray,
    runs: IntArray,
    columns: IntArray,
    sums: IntArray,
    indptr: IntArray,
    found: IntArray,
    counts: IntArray,
) -> None:
    n = np.uint64(0)
    for row in range(len(edges) - 1):
        for run in range(np.uint64(edges[row]), np.uint64(edges[row + 1])):
            # Every column is written, but only a new one advances.
            found[n] = column = columns[run]
            n += np.uint64(sums[column] == 0)
            sums[column] += runs[run + np.uint64(1)] - runs[run]
        indptr[row + 1] = n
        for k in range(indptr[row], indptr[row + 1]):
            counts[k], sums[found[k]] = sums[found[k]], 0


@kernel
def _order_rows(
    indptr: IntArray,
    columns: IntArray,
    counts: IntArray,
    starts: IntArray,
    dealt_rows: IntArray,
    dealt_columns: IntArray,
    dealt_counts: IntArray,
) -> None:
    """Deal the entries out by column and back by row, which needs no sort. `indptr` is used up."""
    for column in columns:
        starts[column + np.uint32(1)] += 1
    for column in range(1, len(starts)):
        starts[column] += starts[column - 1]
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            place = starts[columns[k]]
            starts[columns[k]] += 1
            dealt_rows[place], dealt_columns[place] = row, columns[k]
            dealt_counts[place] = counts[k]
    for k in range(len(columns)):
        place = indptr[dealt_rows[k]]
        indptr[dealt_rows[k]] += 1
        columns[place], counts[place] = dealt_columns[k], dealt_counts[k]
