"""How the clusters depend on the bins and on their number (Wichmann et al. 2020, Fig. C2)."""

from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter import spectral
from xdrifter.analysis.matching import adjusted_rand
from xdrifter.common import FloatArray, IntArray, whole_number
from xdrifter.counts import Counts, Settings
from xdrifter.counts.summing import count_on_grids
from xdrifter.methods.advice import check_workable
from xdrifter.methods.itinerary import checked, partition
from xdrifter.result import require_fixes
from xdrifter.result.format import graph_of
from xdrifter.result.variables import described
from xdrifter.spectral.eigen import FOR_VALUES, MAX_MODES, solve_spectrum
from xdrifter.threads import side_by_side

_DEFAULTS = {
    "method": "hierarchical",
    "min_cluster_size": "auto",
    "components": "all",
    "refine": False,
    "random_state": 0,
}
MAX_SETTINGS = 2000
_FEWEST_GAPS = 20  # Among a few gaps, one would always look wide.
_MEANINGS = {
    "ncut": "normalized cut",
    "n_found": "clusters that could be made",
    "labelled_share": "share of the segments that have a cluster",
}


def by_resolution(
    dataset: xr.Dataset, bins: Any, n_clusters: Any, options: dict[str, Any], stored: Counts | None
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
    counting = {name: value for name, value in options.items() if name not in _DEFAULTS}
    choices = {name: options.get(name, value) for name, value in _DEFAULTS.items()}
    choices = checked(choices | {"n_clusters": levels[-1]}, counting)
    if stored is None:
        fixes = require_fixes(dataset, counting.pop("geometry", "auto"))
        counted = count_on_grids(
            fixes, [Settings.resolve(fixes, bins=grid, **counting) for grid in grids]
        )
    else:
        counted = [stored]

    most_clusters = min(levels[-1], max(counts.matrix.shape[0] for counts in counted))
    n_modes = min(max(most_clusters, _FEWEST_GAPS) + 1, MAX_MODES)
    runs = side_by_side(partial(_run, levels, n_modes, choices), counted)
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
    levels: list[int], n_modes: int, choices: dict[str, Any], counts: Counts
) -> tuple[list[spectral.Partition], FloatArray]:
    """Return the partition at each level, and the singular values."""
    check_workable(counts)
    graph = graph_of(counts)
    if choices["method"] == "hierarchical":
        finest = partition(counts, choices | {"refine": False})
        assert finest.tree is not None
        found = [
            finest.tree.cut(k).partition(finest.component, finest.min_cluster_size) for k in levels
        ]
        found = [spectral.refine(graph, each) if choices["refine"] else each for each in found]
    else:
        found = [partition(counts, choices | {"n_clusters": k}) for k in levels]
    # Strays each bring a value near 1, which says nothing about regions.
    kept = graph.restrict(np.flatnonzero(found[-1].labels >= 0))
    values = np.full(n_modes, np.nan)
    leading = solve_spectrum(kept, len(values), choices["random_state"], FOR_VALUES).values
    values[: len(leading)] = np.sqrt(leading)
    return found, values


def _on_shared_segments(counted: list[Counts], labels: list[IntArray]) -> IntArray:
    """Stack labels on one list of segments. Bins with edges may each lose some."""
    names = "segment_trajectory", "segment_start_time"
    indexes = [
        pd.MultiIndex.from_arrays([counts.coords[name].values for name in names])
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
