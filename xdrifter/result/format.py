"""Read a result back from the variables of a Dataset."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.counts.grids import Grid
from xdrifter.spectral import ExplicitGraph, FactoredGraph, Graph, Tree
from xdrifter.tracks import MARK, Clock, read_ids
from xdrifter.tracks.selection import criteria_of
from xdrifter.tracks.sources import stored

FORMAT_VERSION = 1
LABELS = "segment_cluster"
PREDICTED = "predicted"  # The method of a result that `predict` made.

TREE_VARIABLES = {
    "parent": "tree_parent",
    "ncut": "tree_ncut",
    "eigenvalue": "tree_eigenvalue",
    "branch": "tree_branch",
    "set_aside": "tree_set_aside",
}
_ESSENTIAL = ("segment_trajectory", "segment_id", "counts_data", "counts_indices", "counts_indptr")


def result_names(dataset: xr.Dataset) -> list[str]:
    """Return the names of the variables that belong to a result."""
    return [str(name) for name, v in dataset.variables.items() if v.attrs.get(MARK) == name]


def check_result(dataset: xr.Dataset) -> None:
    """Raise an error unless the Dataset holds a whole result that fits its trajectories."""
    Result.of(dataset)


def read_parameters(dataset: xr.Dataset) -> dict[str, Any]:
    """Return how a result was made."""
    if LABELS not in result_names(dataset):
        raise ValueError(
            "This Dataset holds no result. Make one with out = ds.itinerary.cluster(...), which "
            "leaves ds as it is, and call this on out."
        )
    attrs = dataset.variables[LABELS].attrs
    if attrs["xdrifter_format"] > FORMAT_VERSION:
        raise ValueError(
            f"This result has format {attrs['xdrifter_format']}, from xdrifter "
            f"{attrs['xdrifter_version']}. This release is too old: upgrade it."
        )
    return dict(json.loads(attrs["parameters"]))


@dataclass(frozen=True)
class Result:
    """A checked view of a result Dataset. Indexing it by name gives a variable's values."""

    dataset: xr.Dataset
    parameters: dict[str, Any]

    @classmethod
    def of(cls, dataset: xr.Dataset) -> "Result":
        """Check that the segments still fit each other and the Dataset's trajectories."""
        result = cls(dataset, read_parameters(dataset))
        if missing := [name for name in _ESSENTIAL if name not in dataset]:
            raise ValueError(f"The result has lost {', '.join(missing)}. Cluster again.")
        source = result.parameters["source"]
        shape = tuple(dataset.sizes.get(dim) for dim in ("segment", "bin"))
        if shape != tuple(result.parameters["shape"]) or np.any(np.diff(result.rows) < 0):
            raise _out_of_step("segments or bins")
        if dataset.sizes.get(source["trajectory_dim"], -1) != source["n_trajectories"]:
            raise _out_of_step("trajectories")
        if source["id"] in dataset.variables and source["id_per_trajectory"]:
            ids = read_ids(dataset.variables[source["id"]])
            if not np.array_equal(ids[result.rows], read_ids(dataset.variables["segment_id"])):
                raise _out_of_step("trajectories")
        return result

    def __getitem__(self, name: str) -> Array:
        return stored(self.dataset.variables[name]).values

    @cached_property
    def labels(self) -> IntArray:
        return self[LABELS]

    @cached_property
    def rows(self) -> IntArray:
        return self["segment_trajectory"]

    @property
    def n_clusters(self) -> int:
        return int(self.dataset.sizes["cluster_number"])

    @property
    def grid(self) -> Grid:
        return Counts.grid_of(self.parameters)

    @cached_property
    def clock(self) -> Clock:
        """The clock of the result's own times."""
        return Clock.of(self.dataset.variables["segment_start_time"])

    def positions(self, prefix: str) -> tuple[FloatArray, FloatArray]:
        """Return the x and y of ``"bin"``, ``"segment_start"`` or ``"segment_end"``."""
        x, y = self.grid.axes
        return self[f"{prefix}_{x}"], self[f"{prefix}_{y}"]

    @cached_property
    def counts(self) -> Counts:
        n_segments, n_bins = self.parameters["shape"]
        coords = {
            name: xr.Variable(variable.dims, self[name], variable.attrs)
            for name in self.parameters["coords"]
            for variable in [self.dataset.variables[name]]
        }
        record = {key: self.parameters[key] for key in ("options", "selection", "source")}
        matrix = self.matrix("counts", n_segments, n_bins)
        transitions = self.matrix("transitions", n_bins, n_bins) if self.on_bins else None
        return Counts(matrix, coords, record, transitions)

    def matrix(self, name: str, *shape: int) -> csr_array:
        """Return a sparse matrix that is stored as CSR arrays."""
        parts = tuple(self[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
        matrix = csr_array(parts, shape)
        matrix.check_format()  # The kernels trust these indices, and they come from a file.
        return matrix

    @property
    def on_bins(self) -> bool:
        """Whether the nodes that were clustered are bins, not segments."""
        return "lag" in self.parameters["method"]

    def refuse_reselection(self) -> None:
        """Raise an error if a selection was made after clustering, which G knows nothing of."""
        if (criteria := criteria_of(self.dataset)) and criteria != self.parameters["selection"]:
            raise ValueError(
                "This result was made before its present selection, which this call would ignore. "
                "Select first and then cluster, or use result.itinerary.predict(selected)."
            )

    def refuse_prediction(self) -> None:
        """Raise an error if the labels came from `predict`, and not from clustering this G."""
        if self.parameters["method"].get("method") == PREDICTED:
            raise ValueError(
                "This result was predicted, not clustered, and this call needs a clustering. "
                "Make the call on the result that predict was called on."
            )

    @cached_property
    def graph(self) -> Graph:
        """The graph that was clustered."""
        self.refuse_prediction()
        if "radius" in self.parameters["method"]:
            raise ValueError(
                "A result of cluster_by_distance does not keep its graph, which this needs."
            )
        return graph_of(self.counts)

    @cached_property
    def tree(self) -> Tree:
        self.refuse_prediction()
        if "tree_parent" not in self.dataset:
            raise ValueError(
                "This result has no tree. Only hierarchical results without refine=True have one."
            )
        return Tree(**{field: self[name] for field, name in TREE_VARIABLES.items()})


def graph_of(counts: Counts) -> Graph:
    """Return the graph of the transitions between bins if they were counted, else that of G."""
    if counts.transitions is None:
        return FactoredGraph.of(counts.matrix)
    return ExplicitGraph.of(counts.transitions)


def _out_of_step(what: str) -> ValueError:
    return ValueError(
        f"The result's {what} were subset or reordered after clustering, so the labels no longer "
        "fit. Use the whole result, or cluster again after ds.itinerary.select(...)."
    )
