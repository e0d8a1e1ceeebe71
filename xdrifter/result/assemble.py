"""Turn a partition of the segments into the variables of a result."""

import json
from typing import Any

import numpy as np
import xarray as xr

from xdrifter.common import whole_number
from xdrifter.counts import Counts
from xdrifter.result.fix_labels import fix_labels
from xdrifter.result.format import FORMAT_VERSION, LABELS, Result, result_names
from xdrifter.result.identity import check_fixes_unchanged, selected_fixes
from xdrifter.result.omissions import left_out_components, warn_of_omissions
from xdrifter.result.variables import (
    Variables,
    described,
    matrix_variables,
    node_variables,
    spectrum_variables,
    tree_variables,
)
from xdrifter.result.votes import majority, purity, segments_from_bins, winners
from xdrifter.spectral import Partition, Status
from xdrifter.spectral.factored import cluster_sums
from xdrifter.tracks import MARK, Fixes
from xdrifter.version import __version__


def assemble(
    dataset: xr.Dataset,
    fixes: Fixes | None,
    counts: Counts,
    partition: Partition,
    method: dict[str, Any],
    extra: Variables | None = None,
) -> xr.Dataset:
    """Return `dataset` with a new result in place of any earlier one.

    `partition` is of the bins if transitions were counted, and else of the segments. `method`
    names the call and its options. Without `fixes` there is no ``obs_cluster``. `extra`
    holds the method's own variables.
    """
    matrix, source = counts.matrix, counts.record["source"]
    variables = counts.coords | matrix_variables("counts", "G", matrix)
    if counts.transitions is None:
        node, segments = "segment", partition
        # The background votes too, or a vortex would own every bin that it ever crossed.
        spare = partition.n_clusters
        sums = cluster_sums(
            matrix, np.where(partition.status == Status.BACKGROUND, spare, partition.labels)
        )
        by_bin = winners(sums)
        by_bin[by_bin == spare] = -1
        variables["bin_cluster"] = described("bin", by_bin, "cluster with most samples in the bin")
    else:
        node, segments, by_bin = "bin", segments_from_bins(matrix, partition), partition.labels
        sums = cluster_sums(matrix, segments.labels)
        variables |= node_variables("bin", partition)
        variables |= matrix_variables("transitions", "C", counts.transitions)

    labels, rows = segments.labels.astype(np.int32), counts.coords["segment_trajectory"].values
    by_trajectory = majority(rows, labels, matrix.sum(axis=1), source["n_trajectories"])
    sizes = np.bincount(labels[labels >= 0], minlength=partition.n_clusters)
    omitted = left_out_components(counts, segments)
    variables |= node_variables("segment", segments) | omitted
    variables |= {
        "cluster": described(
            source["trajectory_dim"], by_trajectory, "cluster with most of the trajectory's samples"
        ),
        "bin_purity": described(
            "bin",
            purity(matrix, sums, by_bin),
            "share of the samples in the bin's cluster",
            units="1",
        ),
        "cluster_size": described("cluster_number", sizes, "segments in the cluster"),
        "ncut": described((), np.float64(partition.ncut), "normalized cut", units="1"),
    }
    if partition.tree is not None:
        variables |= tree_variables(node, partition.tree)
    if partition.spectrum is not None:
        of_counts = node == "segment" and "radius" not in method
        variables |= spectrum_variables(node, partition.spectrum, counts if of_counts else None)
    variables |= extra or {}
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
    warn_of_omissions(counts, partition, omitted, method)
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
    component = result["bin_component" if result.on_bins else "segment_component"]
    partition = tree.cut(n_clusters).partition(component, method["min_cluster_size"])
    if (fixes := selected_fixes(dataset, result.parameters)) is not None:
        check_fixes_unchanged(result.counts, fixes)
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
