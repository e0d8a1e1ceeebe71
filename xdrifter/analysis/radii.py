"""How clustering by distance depends on the radius."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.analysis.matching import adjusted_rand
from xdrifter.counts.variables import described
from xdrifter.methods import ByDistance
from xdrifter.options import Closeness, Counting
from xdrifter.result import require_fixes
from xdrifter.spectral import Status


def by_radius(
    dataset: xr.Dataset, radius: Any, options: Mapping[str, object], counting: Counting
) -> xr.Dataset:
    """Cluster at each radius, from the distances within the largest."""
    radii = np.unique(radius)
    if not len(radii) or radii.dtype.kind not in "iuf" or radii[0] <= 0:
        raise ValueError(f"radius must be one or more positive numbers, not {radius!r}.")
    widest = ByDistance(Closeness.among({**options, "radius": radii[-1]}))
    fixes = require_fixes(dataset, counting)
    counts = widest.count(fixes, counting)
    tracks, distances, comparable = widest.pairs(fixes, counts)

    rows, n_trajectories = counts.segments.rows, len(fixes.ids)
    runs = []
    for value in radii.tolist():
        pairs = _within(distances, value)
        if not pairs.nnz and value < radii[-1]:
            continue
        method = ByDistance(replace(widest.options, radius=value))
        found, variables = method.structures(tracks, pairs, comparable, fixes.layout.sphere)
        labels = np.full(n_trajectories, -1, np.int32)
        labels[rows] = found.partition.labels
        background = np.mean(found.partition.status[comparable] == Status.BACKGROUND)
        variables |= {
            "cluster": described(fixes.layout.trajectory_dim, labels, "cluster; -1 if none"),
            "n_clusters": described((), found.partition.n_clusters, "structures found"),
            "background_share": described((), background, "share in the background", units="1"),
        }
        runs.append(
            xr.Dataset(variables).assign_coords(gap_number=np.arange(len(found.eigenvalues)))
        )
    compared = rows[comparable]
    scores = [
        adjusted_rand(a.cluster.values[compared] + 1, b.cluster.values[compared] + 1)
        for a, b in pairwise(runs)
    ]
    table = xr.concat(runs, "radius", join="outer").assign_coords(radius=radii[-len(runs) :])
    table["agreement"] = described(
        "radius", [np.nan, *scores], "adjusted Rand index with the previous radius"
    )
    unlinked = {"cluster": -1, "n_clusters": 0, "pair_share": 0.0, "background_share": 1.0}
    table = table.reindex(radius=radii, fill_value=unlinked)
    if fixes.layout.sphere:
        table.radius.attrs["units"] = "km"
    return table


def _within(pairs: csr_array, radius: float) -> csr_array:
    kept = np.flatnonzero(pairs.data <= radius)
    indptr = np.searchsorted(kept, pairs.indptr).astype(pairs.indptr.dtype)
    return csr_array((pairs.data[kept], pairs.indices[kept], indptr), pairs.shape)
