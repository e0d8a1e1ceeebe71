"""The variables that describe a partition."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.counts import Counts
from xdrifter.result.format import TREE_VARIABLES
from xdrifter.spectral import Partition, Spectrum, Status, Tree

Variables = dict[str, xr.Variable]

_TREE_MEANINGS = {
    "parent": "cluster that this one was split from; -1 for a connected component",
    "ncut": "normalized cut once this cluster was made",
    "eigenvalue": "second eigenvalue of the graph that was split to make this cluster",
    "branch": "last cluster that the node belonged to",
    "set_aside": "cluster whose making turned the node into an outlier; -1 if none",
}


def described(dims: Any, values: Any, meaning: str, **attrs: Any) -> xr.Variable:
    """Return a variable with its ``long_name``."""
    return xr.Variable(dims, values, {"long_name": meaning, **attrs})


def node_variables(node: str, partition: Partition) -> Variables:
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


def matrix_variables(name: str, symbol: str, matrix: csr_array) -> Variables:
    """Store a sparse matrix as its CSR arrays."""
    entry, edge = f"{name}_entry", f"{name}_row_edge"
    return {
        f"{name}_data": described(entry, matrix.data, f"non-zero entries of {symbol}, row by row"),
        f"{name}_indices": described(entry, matrix.indices, f"column of each entry of {symbol}"),
        f"{name}_indptr": described(edge, matrix.indptr, f"first entry of each row of {symbol}"),
    }


def tree_variables(node: str, tree: Tree) -> Variables:
    """Store the history of the splits."""
    return {
        TREE_VARIABLES[field]: described(
            node if field in ("branch", "set_aside") else "cluster_number",
            getattr(tree, field),
            meaning,
        )
        for field, meaning in _TREE_MEANINGS.items()
    }


def spectrum_variables(node: str, spectrum: Spectrum, counts: Counts | None) -> Variables:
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
        on_bins = counts.matrix.T @ np.nan_to_num(vectors.T) / singular
        variables["singular_value"] = described(
            "mode_number", singular, "singular value of R", units="1"
        )
        variables["bin_singular_vector"] = described(
            ("bin", "mode_number"), on_bins, "right singular vector of R"
        )
    return variables
