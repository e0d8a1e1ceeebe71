"""Turn a partition of the segments into the variables of a result."""

import json
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import coo_array

from xdrifter.common import Array, FloatArray, IntArray, whole_number
from xdrifter.counts import Counts
from xdrifter.layout import MARK, Fixes
from xdrifter.result.fix_labels import fix_labels
from xdrifter.result.format import FORMAT_VERSION, LABELS, TREE_VARIABLES, Result, result_names
from xdrifter.result.identity import selected_fixes
from xdrifter.result.omissions import left_out_components, warn_of_omissions
from xdrifter.spectral import Partition, Status
from xdrifter.spectral.factored import cluster_sums
from xdrifter.spectral.kernels import arrays, heaviest
from xdrifter.version import __version__

_TREE_MEANINGS = {
    "parent": (
        "cluster_number",
        "cluster that this one was split from; -1 for a connected component",
    ),
    "ncut": ("cluster_number", "normalized cut once this cluster was made"),
    "eigenvalue": (
        "cluster_number",
        "second eigenvalue of the graph that was split to make this cluster",
    ),
    "branch": ("node", "last cluster that the node belonged to"),
    "set_aside": ("node", "cluster whose making turned the node into an outlier; -1 if none"),
}


def assemble(
    dataset: xr.Dataset,
    fixes: Fixes | None,
    counts: Counts,
    partition: Partition,
    method: dict[str, Any],
) -> xr.Dataset:
    """Return `dataset` with a new result in place of any earlier one.

    `method` names the call and its options. Without `fixes` there is no ``obs_cluster``.
    """
    labels, matrix, source = (
        partition.labels.astype(np.int32),
        counts.matrix,
        counts.record["source"],
    )
    samples = matrix.sum(axis=1)
    rows = counts.coords["segment_trajectory"].values
    by_trajectory, _ = majority(rows, labels, samples, source["n_trajectories"])
    in_bins = cluster_sums(matrix, labels).tocoo()
    by_bin, held = majority(in_bins.col, in_bins.row, in_bins.data, matrix.shape[1])
    purity = held / np.maximum(matrix.sum(axis=0), np.finfo(float).tiny)

    variables = dict(counts.coords) | left_out_components(counts, partition)
    variables |= {
        LABELS: described("segment", labels, "cluster of the segment; -1 if none"),
        "segment_status": described(
            "segment",
            partition.status,
            "why the segment has a cluster, or has none",
            flag_values=np.array(list(Status), np.int8),
            flag_meanings=" ".join(status.name.lower() for status in Status),
        ),
        "segment_component": described(
            "segment", partition.component, "connected component, numbered from the largest"
        ),
        "cluster": described(
            source["trajectory_dim"], by_trajectory, "cluster with most of the trajectory's samples"
        ),
        "bin_cluster": described("bin", by_bin, "cluster with most samples in the bin"),
        "bin_purity": described("bin", purity, "that cluster's share of the samples", units="1"),
        "cluster_size": described(
            "cluster_number", np.bincount(labels[labels >= 0]), "segments in the cluster"
        ),
        "ncut": described((), np.float64(partition.ncut), "normalized cut", units="1"),
        "counts_data": described("counts_entry", matrix.data, "non-zero entries of G, row by row"),
        "counts_indices": described("counts_entry", matrix.indices, "bin of each entry of G"),
        "counts_indptr": described(
            "counts_row_edge", matrix.indptr, "first entry of each row of G"
        ),
    }
    if partition.tree is not None:
        for field, (dim, meaning) in _TREE_MEANINGS.items():
            values = getattr(partition.tree, field)
            variables[TREE_VARIABLES[field]] = described(
                dim.replace("node", "segment"), values, meaning
            )
    if fixes is not None:
        variables["obs_cluster"] = fix_labels(fixes, counts, labels)
    if not source["id_per_trajectory"]:
        ids = dataset.variables["itinerary_id"].values if fixes is None else fixes.ids
        variables["itinerary_id"] = described(source["trajectory_dim"], ids, "id of the trajectory")

    method = method | {"min_cluster_size": partition.min_cluster_size}
    record = {
        "method": method,
        **counts.record,
        "shape": matrix.shape,
        "coords": list(counts.coords),
    }
    variables[LABELS].attrs |= {
        "xdrifter_format": FORMAT_VERSION,
        "xdrifter_version": __version__,
        "parameters": json.dumps(record),
    }
    result = replace_result(dataset, variables, source["trajectory_dim"])
    warn_of_omissions(counts, partition, method)
    return result


def cut(dataset: xr.Dataset, n_clusters: int) -> xr.Dataset:
    """Return a hierarchical result at a coarser level."""
    result = Result.of(dataset)
    tree, method = result.tree, result.parameters["method"]
    if whole_number("n_clusters", n_clusters) > result.n_clusters:
        raise ValueError(
            f"Cannot cut {result.n_clusters} clusters into {n_clusters}: cut only joins them. "
            f"Call cluster({n_clusters}) instead."
        )
    partition = tree.cut(n_clusters).partition(
        result["segment_component"], method["min_cluster_size"]
    )
    fixes = selected_fixes(dataset, result.parameters)
    return assemble(
        dataset, fixes, result.counts, partition, method | {"n_clusters": int(n_clusters)}
    )


def replace_result(
    dataset: xr.Dataset, variables: dict[str, xr.Variable], trajectory_dim: str
) -> xr.Dataset:
    """Swap a Dataset's result variables for new ones, leaving the user's own untouched."""
    own = dataset.drop_vars(result_names(dataset))
    shared = {trajectory_dim, *getattr(variables.get("obs_cluster"), "dims", ())}
    new_dims = {dim for variable in variables.values() for dim in variable.dims} - shared
    if taken := sorted(map(str, {*variables, *new_dims} & {*own.variables, *own.dims})):
        raise ValueError(
            f"The Dataset already has {', '.join(map(repr, taken))}, which the result would "
            f"overwrite. Rename yours first: ds.rename({ {name: f'my_{name}' for name in taken} })."
        )
    marked = {name: variable.copy(deep=False) for name, variable in variables.items()}
    for name, variable in marked.items():
        variable.attrs[MARK] = name
    return own.assign(marked)


def described(dims: Any, values: Any, meaning: str, **attrs: Any) -> xr.Variable:
    """Return a variable with its ``long_name``."""
    return xr.Variable(dims, values, {"long_name": meaning, **attrs})


def majority(
    groups: IntArray, labels: IntArray, weights: Array, n_groups: int
) -> tuple[IntArray, FloatArray]:
    """Return each group's heaviest label other than -1, and its weight. Ties go to the lowest."""
    voting = labels >= 0
    shape = n_groups, max(int(labels.max(initial=0)) + 1, 1)
    votes = coo_array((weights[voting].astype(float), (groups[voting], labels[voting])), shape)
    votes = votes.tocsr()
    return heaviest(*arrays(votes)), votes.max(axis=1).toarray()
