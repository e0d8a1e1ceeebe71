"""The sparse matrix of distances between the tracks that stay close."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.memory import require_memory
from xdrifter.methods.separation.bounds import TILE, summarise
from xdrifter.methods.separation.measure import Measure
from xdrifter.methods.separation.search import search_tile
from xdrifter.methods.separation.tracks import CommonTracks
from xdrifter.threads import side_by_side

_SAMPLE = 1500  # Tracks. Their million pairs tell how many edges there will be.
_BYTES_PER_EDGE = 40  # Once as found, and twice in the matrix.
_MOST_EDGES = 2**30 - 1  # Twice as many entries fill the matrix's 32-bit indices.
_SMALLER = "Pass a smaller radius, or use cluster(time_bins=...), whose cost is linear."

Piece = tuple[IntArray, IntArray, FloatArray]


def close_pairs(tracks: CommonTracks, measure: Measure) -> tuple[csr_array, BoolArray]:
    """Return the distances up to the radius, and which tracks last long enough to be compared.

    The matrix is symmetric and has no diagonal. A distance of 0 is a stored entry.
    """
    steps = np.diff(tracks.times) / (tracks.times[-1] - tracks.times[0])
    present = ~np.isnan(tracks.positions[:, 0])
    lifetimes = np.einsum("ij,j->i", present[:, 1:] & present[:, :-1], steps)
    # One step is the least that a mean needs. The margin absorbs rounding in sums of steps.
    least = max(measure.min_overlap - 1e-9, steps.min() / 2)
    comparable = lifetimes >= least
    rows = np.flatnonzero(comparable)

    def search(among: IntArray) -> list[Piece]:
        if not len(among):
            return []
        positions = tracks.positions[among]
        bounds = summarise(positions, steps, lifetimes[among], measure)
        rule = measure.sphere, measure.periods, measure.maximum, measure.radius, least
        one_tile = partial(search_tile, positions, steps, bounds, *rule)
        return side_by_side(one_tile, range(len(bounds.summaries)))

    if len(rows) > _SAMPLE:
        sample = search(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False))
        edges = _n_edges(sample) * len(rows) * (len(rows) - 1) / (_SAMPLE * (_SAMPLE - 1))
        what = f"About {edges:,.0f} pairs within radius={measure.radius:g}"
        require_memory(edges * _BYTES_PER_EDGE, what, _SMALLER)
        _require_indices(edges)
    return _symmetric(search(rows), rows, len(comparable)), comparable


def _n_edges(pieces: list[Piece]) -> int:
    return sum(len(distances) for _, _, distances in pieces)


def _require_indices(edges: float) -> None:
    if edges > _MOST_EDGES:
        raise MemoryError(
            f"About {edges:,.0f} pairs are within the radius, and the graph holds at most "
            f"{_MOST_EDGES:,}. {_SMALLER}"
        )


def _symmetric(pieces: list[Piece], rows: IntArray, n: int) -> csr_array:
    """Enter each pair twice, emptying `pieces` on the way to save memory."""
    _require_indices(_n_edges(pieces))
    below, above = np.zeros((2, n), np.int32)
    for tile, (places, partners, _) in enumerate(pieces):
        _count(rows[tile * TILE :], rows, places, partners, above, below)
    indptr = np.concatenate([[0], np.cumsum(below + above)]).astype(np.int32)
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
    # The two sides of the diagonal have places of their own, so threads can fill both at once.
    ends = indptr[:-1] + below, indptr[:-1].copy()
    for tile in range(len(pieces)):
        enter = partial(_enter, rows[tile * TILE :], rows, *pieces.pop(0), *ends, indices, data)
        side_by_side(enter, (False, True))
    return csr_array((data, indices, indptr), (n, n))


@kernel
def _count(
    own: IntArray,
    rows: IntArray,
    places: IntArray,
    partners: IntArray,
    above: IntArray,
    below: IntArray,
) -> None:
    for k in range(len(places)):
        above[own[places[k]]] += 1
        below[rows[partners[k]]] += 1


@kernel
def _enter(
    own: IntArray,
    rows: IntArray,
    places: IntArray,
    partners: IntArray,
    distances: FloatArray,
    above: IntArray,
    below: IntArray,
    indices: IntArray,
    data: FloatArray,
    mirrored: bool,
) -> None:
    ends = below if mirrored else above
    for k in range(len(places)):
        i, j = own[places[k]], rows[partners[k]]
        row, column = (j, i) if mirrored else (i, j)
        indices[ends[row]] = column
        data[ends[row]] = distances[k]
        ends[row] += 1
