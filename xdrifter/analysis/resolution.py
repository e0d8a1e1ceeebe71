"""How the clusters depend on the bins and on their number (Wichmann et al. 2020, Fig. C2)."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter import spectral
from xdrifter.analysis.matching import adjusted_rand
from xdrifter.common import FloatArray, IntArray, whole_number
from xdrifter.counts import Counts, Sampler
from xdrifter.counts.summing import count_on_grids
from xdrifter.counts.variables import described
from xdrifter.methods import Itinerary
from xdrifter.options import Counting, Cut
from xdrifter.result import require_fixes
from xdrifter.spectral.eigen import FOR_VALUES, MAX_MODES, solve_spectrum
from xdrifter.threads import side_by_side

MAX_SETTINGS = 2000
_FEWEST_GAPS = 20  # Among a few gaps, one would always look wide.
_MEANINGS = {
    "ncut": "normalized cut",
    "n_found": "clusters that could be made",
    "labelled_share": "share of the segments that have a cluster",
}


def by_resolution(
    dataset: xr.Dataset,
    bins: Any,
    n_clusters: Any,
    cut: Cut,
    counting: Counting,
    stored: Counts | None,
) -> xr.Dataset:
    """Cluster for every pair of settings. A `stored` G spares reading the fixes."""
    grids = list(bins) if isinstance(bins, list | tuple | range | np.ndarray) else [bins]
    if (
        len(grids) * (len(n_clusters) if isinstance(n_clusters, range) else np.size(n_clusters))
        > MAX_SETTINGS
    ):
        raise ValueError(
            f"sensitivity tries at most {MAX_SETTINGS:,} pairs of bins and n_clusters. List fewer."
        )
    levels = sorted({whole_number("n_clusters", k) for k in np.ravel(n_clusters).tolist()})
    if not grids or not levels:
        raise ValueError("bins and n_clusters each need at least one value.")
    method = Itinerary(replace(cut, n_clusters=levels[-1], max_ncut=None))
    if stored is None:
        fixes = require_fixes(dataset, counting)
        first = Sampler.of(fixes, replace(counting, bins=grids[0]))
        origin = first.binning.origin
        others = [
            Sampler.of(fixes, replace(first.counting, bins=grid), origin) for grid in grids[1:]
        ]
        counted = count_on_grids(fixes, [first, *others])
    else:
        counted = [stored]

    most_clusters = min(levels[-1], max(counts.matrix.shape[0] for counts in counted))
    n_modes = min(max(most_clusters, _FEWEST_GAPS) + 1, MAX_MODES)
    runs = side_by_side(partial(_run, levels, n_modes, method), counted)
    labels = _on_shared_segments(
        counted, [np.array([p.labels for p in found]) for found, _ in runs]
    )
    dims = "bins", "n_clusters"
    figures = np.array(
        [[(p.ncut, p.n_clusters, np.mean(p.labels >= 0)) for p in found] for found, _ in runs]
    )
    table = xr.Dataset(
        {
            name: described(dims, figures[..., i], meaning)
            for i, (name, meaning) in enumerate(_MEANINGS.items())
        },
        {
            "bins": _names(grids),
            "n_clusters": levels,
            "mode_number": np.arange(len(runs[0][1])) + 1,
        },
    )
    table["n_found"] = table.n_found.astype(int)
    table["segment_cluster"] = described((*dims, "segment"), labels, "cluster; -1 if none")
    for axis, dim in enumerate(dims):
        meaning = f"adjusted Rand index with the previous value of {dim}"
        table[f"agreement_{dim}"] = described(dims, _agreement(labels, axis), meaning)
    values = np.array([values for _, values in runs])
    meaning = "singular value of R on the segments that have a cluster"
    table["singular_value"] = described(("bins", "mode_number"), values, meaning)
    table["gap_ratio"] = described(
        dims,
        _gap_ratios(values, levels),
        "gap after this many singular values, over the largest other",
    )
    return table


def _run(
    levels: list[int], n_modes: int, method: Itinerary, counts: Counts
) -> tuple[list[spectral.Partition], FloatArray]:
    """Return the partition at each level, and the singular values."""
    graph, cut = method.graph(counts), method.cut
    if cut.method == "hierarchical":
        finest = method.having(refine=False).split(counts)
        assert finest.tree is not None
        found = [
            finest.tree.cut(k).partition(finest.component, finest.min_cluster_size) for k in levels
        ]
        found = [spectral.refine(graph, each) if cut.refine else each for each in found]
    else:
        found = [method.at_level(k).split(counts) for k in levels]
    # Strays each bring a value near 1, which says nothing about regions.
    kept = graph.restrict(np.flatnonzero(found[-1].labels >= 0))
    values = np.full(n_modes, np.nan)
    leading = solve_spectrum(kept, len(values), cut.random_state, FOR_VALUES).values
    values[: len(leading)] = np.sqrt(leading)
    return found, values


def _on_shared_segments(counted: list[Counts], labels: list[IntArray]) -> IntArray:
    """Stack labels on one list of segments. Bins with edges may each lose some."""
    names = "segment_trajectory", "segment_start_time"
    indexes = [
        pd.MultiIndex.from_arrays([counts.segments.variables[name].values for name in names])
        for counts in counted
    ]
    every = reduce(pd.MultiIndex.union, indexes)
    stacked = np.full((len(labels), len(labels[0]), len(every)), -1, np.int32)
    for target, index, own in zip(stacked, indexes, labels, strict=True):
        target[:, every.get_indexer(index)] = own
    return stacked


def _agreement(labels: IntArray, axis: int) -> FloatArray:
    scores = np.full(labels.shape[:2], np.nan)
    for place in np.ndindex(scores.shape):
        if place[axis]:
            previous = tuple(i - (a == axis) for a, i in enumerate(place))
            scores[place] = adjusted_rand(labels[place], labels[previous])
    return scores


def _gap_ratios(values: FloatArray, levels: list[int]) -> FloatArray:
    """Return the gap after each level over the largest other, and NaN past the last value."""
    gaps = np.nan_to_num(-np.diff(values)).clip(0)
    ratios = np.full((len(values), len(levels)), np.nan)
    for place, level in enumerate(levels):
        if level <= gaps.shape[1]:
            others = np.delete(gaps, level - 1, axis=1).max(axis=1)
            ratios[:, place] = gaps[:, level - 1] / np.where(others > 0, others, np.nan)
    return ratios


def _names(grids: list[Any]) -> list[Any]:
    if all(isinstance(grid, int | float | np.number) for grid in grids):
        return [float(grid) for grid in grids]
    return [f"edges {i}" if isinstance(grid, dict) else str(grid) for i, grid in enumerate(grids)]
