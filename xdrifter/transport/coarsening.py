"""Join small bins into ones that hold enough drifters, but never across an isthmus."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
lazy import shapely
lazy from scipy.sparse.csgraph import connected_components

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts import Bins
from xdrifter.counts.grids import RegularGrid
from xdrifter.land import polygons
from xdrifter.transport.chain import observed_share
from xdrifter.transport.moves import Moves

_WELL_OBSERVED = 0.93  # Of the pairs.
_FEWEST_BINS = 100
_MOST_DOUBLINGS = 12


def coarsened(moves: Moves, n_seasons: int, least_size: float) -> Moves:
    """Double the side of the bins to `least_size`, and on until most pairs start in solid ones."""
    grid = moves.bins.grid
    assert isinstance(grid, RegularGrid)
    for doublings in range(_MOST_DOUBLINGS):
        if 1.5 * (size := grid.width * 2**doublings) < least_size:
            continue
        coarse = moves.on(*_wider(moves, size), n_seasons) if doublings else moves
        routes, n = coarse.routes, len(coarse.bins)
        is_solid = observed_share(routes, n, n_seasons) == 1
        pairs = np.bincount(routes.origin, routes.times, len(is_solid))
        if n <= _FEWEST_BINS or pairs[is_solid].sum() >= _WELL_OBSERVED * pairs.sum():
            break
    return coarse


def _wider(moves: Moves, size: float) -> tuple[Bins, IntArray]:
    """Return bins of this size, and which of them each small bin joins."""
    small = moves.bins
    binning = replace(small.binning, grid=RegularGrid(size, small.grid.sphere))
    bins, places = Bins(binning, binning.grid.keys(*small.centres), small.sheets).distinct()
    if not small.grid.sphere:
        return bins, places
    # Water that land parts from the rest of its bin joins a bin on its own side.
    links = np.array(moves.links.tocoo().coords)
    is_cut_off = _cut_off(small, bins, places, links)
    links = np.hstack([links, links[::-1]])
    while (ways := is_cut_off[links[0]] & ~is_cut_off[links[1]]).any():
        guests, first = np.unique(links[0, ways], return_index=True)
        places[guests], is_cut_off[guests] = places[links[1, ways][first]], False
    return bins, places


def _cut_off(small: Bins, bins: Bins, places: IntArray, links: IntArray) -> BoolArray:
    """Find the small bins that no drifter links to the most of their bin, with land between."""
    inner = links[:, places[links[0]] == places[links[1]]]
    graph = coo_array((np.ones(inner.shape[1]), inner), (len(small),) * 2)
    _, part = connected_components(graph, directed=False)
    sizes, home = np.bincount(part), places[np.unique(part, return_index=True)[1]]
    middles: FloatArray = np.column_stack(
        [np.bincount(part, each) / sizes for each in small.centres]
    )
    order = np.lexsort((-sizes, home))
    main = order[np.searchsorted(home[order], home)]

    apart = np.flatnonzero(main != np.arange(len(main)))
    lines = shapely.linestrings(np.stack([middles[apart], middles[main[apart]]], axis=1))
    west, east, south, north = bins[home[apart]].outlines
    land = shapely.STRtree(polygons())
    parted = land.query(lines, "intersects")[0]
    # An idealised ocean may lie where the Earth has land.
    inland = land.query(shapely.box(west, south, east, north), "within")[0]
    return np.isin(part, apart[np.setdiff1d(parted, inland)])
