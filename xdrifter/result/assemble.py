"""Turn what a method found into the variables of a result."""

import numpy as np
import xarray as xr
from scipy.sparse import coo_array, csr_array

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.counts.variables import Variables, described, matrix_variables, position_variable
from xdrifter.methods import Outcome
from xdrifter.methods.advice import LeftOut
from xdrifter.result.fix_labels import fix_labels
from xdrifter.result.format import LABELS, Result, result_names
from xdrifter.result.recipe import FORMAT_VERSION, Recipe
from xdrifter.spectral import FactoredGraph, Partition, Spectrum, Status, Tree
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.kernels import arrays, heaviest
from xdrifter.tracks import MARK, Fixes
from xdrifter.version import __version__

_TREE_MEANINGS = {
    "parent": "cluster that this one was split from; -1 for a connected component",
    "ncut": "normalized cut once this cluster was made",
    "eigenvalue": "second eigenvalue of the graph that was split to make this cluster",
    "branch": "last cluster that the node belonged to",
    "set_aside": "cluster whose making turned the node into an outlier; -1 if none",
}


def assemble(dataset: xr.Dataset, fixes: Fixes | None, outcome: Outcome) -> xr.Dataset:
    """Return `dataset` with a new result in place of any earlier one.

    Without `fixes` there is no ``obs_cluster``.
    """
    method, counts, partition = outcome.method, outcome.counts, outcome.partition
    matrix, source = counts.matrix, counts.source
    segments, bin_labels = votes = method.vote(counts, partition)
    labels = segments.labels.astype(np.int32)
    by_trajectory = _majority(
        counts.segments.rows, labels, counts.samples_by_segment, source.n_trajectories
    )
    sizes = np.bincount(labels[labels >= 0], minlength=partition.n_clusters)
    purity = _purity(counts.samples_by_bin, cluster_sums(matrix, labels), bin_labels)
    left_out = LeftOut.of(counts, segments)

    variables = {
        **counts.coords,
        **matrix_variables("counts", "G", matrix),
        "bin_cluster": described("bin", bin_labels, "cluster with most of the vote in the bin"),
        **_node_variables("segment", segments),
        **_node_variables(method.nodes, partition),
        **_left_out_variables(left_out, counts.bins.grid.axes),
        "cluster": described(
            source.trajectory_dim, by_trajectory, "cluster with most of the trajectory's samples"
        ),
        "bin_purity": described(
            "bin", purity, "share of the samples in the bin's cluster", units="1"
        ),
        "cluster_size": described(
            "cluster_number", sizes, "segments in the cluster", chosen_by=outcome.chosen_by
        ),
        "ncut": described((), np.float64(partition.ncut), "normalized cut", units="1"),
    }
    if counts.transitions is not None:
        variables |= matrix_variables("transitions", "C", counts.transitions)
    if partition.tree is not None:
        variables |= _tree_variables(method.nodes, partition.tree, partition.n_clusters)
    if partition.spectrum is not None:
        graph = method.graph(counts) if method.factored else None
        factor = graph.counts if isinstance(graph, FactoredGraph) else None
        variables |= _spectrum_variables(method.nodes, partition.spectrum, factor)
    variables |= outcome.variables
    if fixes is not None:
        variables["obs_cluster"] = fix_labels(fixes, counts, labels)
    if not source.id_per_trajectory:
        ids = dataset.variables["itinerary_id"].values if fixes is None else fixes.ids
        variables["itinerary_id"] = described(source.trajectory_dim, ids, "id of the trajectory")

    variables[LABELS].attrs |= {
        "xdrifter_format": FORMAT_VERSION,
        "xdrifter_version": __version__,
        "parameters": Recipe.of(counts, method).to_json(),
    }
    result = replace_result(dataset, variables, source.trajectory_dim)
    method.warn_of_omissions(counts, partition, votes, left_out)
    return result


def extended(result: Result, findings: Variables) -> xr.Dataset:
    """Return a result with more variables of its own."""
    dataset = result.dataset
    variables = {name: dataset.variables[name] for name in result_names(dataset)}
    return replace_result(dataset, variables | findings, result.recipe.source.trajectory_dim)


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


def _majority(groups: IntArray, labels: IntArray, weights: Array, n_groups: int) -> IntArray:
    """Return each group's heaviest label other than -1. Ties go to the lowest."""
    voting = labels >= 0
    shape = n_groups, int(labels.max(initial=0)) + 1
    votes = coo_array((weights[voting].astype(float), (groups[voting], labels[voting])), shape)
    return heaviest(*arrays(votes.tocsr()))


def _purity(totals: IntArray, sums: csr_array, column_labels: IntArray) -> FloatArray:
    """Return the share of each column that the column's own cluster holds."""
    own = np.repeat(np.arange(sums.shape[0]), np.diff(sums.indptr)) == column_labels[sums.indices]
    held = np.bincount(sums.indices, sums.data * own, len(totals)).astype(float)
    return np.divide(held, totals, out=held, where=held > 0)


def _left_out_variables(left_out: LeftOut, axes: tuple[str, str]) -> Variables:
    dim, meaning = "component_number", "segments in a connected component that was left out"
    variables = {"component_size": described(dim, left_out.sizes, meaning)}
    for axis, values in zip(axes, (left_out.x, left_out.y), strict=True):
        variables[f"component_{axis}"] = position_variable(
            dim, axis, values, "the component's centre"
        )
    return variables


def _node_variables(node: str, partition: Partition) -> Variables:
    """Describe the labels of the segments, or of the bins."""
    flags = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    labels = partition.labels.astype(np.int32)
    return {
        f"{node}_cluster": described(node, labels, f"cluster of the {node}; -1 if none"),
        f"{node}_status": described(
            node, partition.status, f"why the {node} has a cluster, or none", **flags
        ),
        f"{node}_component": described(
            node, partition.component, "connected component, largest first"
        ),
    }


def _tree_variables(node: str, tree: Tree, n_clusters: int) -> Variables:
    """Store the history of the splits, which may go on past the result's own clusters."""
    steps = "cluster_number" if len(tree.parent) == n_clusters else "split_number"
    return {
        f"tree_{field}": described(
            node if field in ("branch", "set_aside") else steps,
            getattr(tree, field),
            meaning,
        )
        for field, meaning in _TREE_MEANINGS.items()
    }


def _spectrum_variables(node: str, spectrum: Spectrum, counts: csr_array | None) -> Variables:
    """Store the eigenpairs and, if they came from `counts`, the singular triplets of R."""
    values, vectors = spectrum.values, spectrum.vectors
    variables = {
        "eigenvalue": described("mode_number", values, "eigenvalue of the random walk", units="1"),
        f"{node}_embedding": described(
            (node, "mode_number"), vectors.T, "right eigenvector of the random walk"
        ),
    }
    if counts is not None:
        singular = np.sqrt(values)
        on_bins = counts.T @ np.nan_to_num(vectors.T) / singular
        variables["singular_value"] = described(
            "mode_number", singular, "singular value of R", units="1"
        )
        variables["bin_singular_vector"] = described(
            ("bin", "mode_number"), on_bins, "right singular vector of R"
        )
    return variables
