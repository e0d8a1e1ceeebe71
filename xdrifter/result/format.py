"""Read a result back from the variables of a Dataset."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import Array, IntArray, refuse_transport
from xdrifter.counts import Binning, Bins, Counts, Segments
from xdrifter.counts.sampling import Dropped
from xdrifter.counts.variables import read_matrix
from xdrifter.methods import Method
from xdrifter.result.recipe import FORMAT_VERSION, Recipe
from xdrifter.spectral import Graph, Tree
from xdrifter.tracks import MARK, Clock, read_ids
from xdrifter.tracks.selection import Selection
from xdrifter.tracks.sources import stored

LABELS = "segment_cluster"

TREE_FIELDS = ("parent", "ncut", "eigenvalue", "branch", "set_aside")
_ESSENTIAL = ("segment_trajectory", "segment_id", "counts_data", "counts_indices", "counts_indptr")


def result_names(dataset: xr.Dataset) -> list[str]:
    """Return the names of the variables that belong to a result."""
    return [str(name) for name, v in dataset.variables.items() if v.attrs.get(MARK) == name]


def holds_result(dataset: xr.Dataset) -> bool:
    return LABELS in result_names(dataset)


def check_result(dataset: xr.Dataset) -> None:
    """Raise an error unless the Dataset holds a whole result that fits its trajectories."""
    Result.of(dataset)


def recipe_of(dataset: xr.Dataset) -> Recipe:
    """Return how a Dataset's result was made, whether or not it is whole."""
    if not holds_result(dataset):
        refuse_transport(dataset.attrs)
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
    return Recipe.from_json(attrs["parameters"])


def read_segments(variables: Mapping[Any, xr.Variable], names: tuple[str, ...]) -> Segments:
    """Load those of the named variables that describe segments."""
    return Segments(
        {
            name: xr.Variable("segment", stored(variables[name]).values, variables[name].attrs)
            for name in names
            if name.startswith("segment_")
        }
    )


def read_counts(
    variables: Mapping[Any, xr.Variable],
    recipe: Recipe,
    segments: Segments,
    matrix: csr_array,
    transitions: csr_array | None = None,
) -> Counts:
    """Join G to the variables that describe it."""
    bins = Bins.read(Binning.of(recipe.counting, recipe.source.origin), variables)
    tallies = [name for name in recipe.coords if name.startswith("dropped_")]
    dropped = Dropped(
        **{name.removeprefix("dropped_"): int(stored(variables[name]).values) for name in tallies}
    )
    origin = recipe.counting, recipe.selection, recipe.source
    return Counts(matrix, segments, bins, dropped, *origin, transitions)


@dataclass(frozen=True)
class Result:
    """A checked view of a result Dataset. Indexing it by name gives a variable's values."""

    dataset: xr.Dataset
    recipe: Recipe

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Result:
        """Check that the segments still fit each other and the Dataset's trajectories."""
        result = cls(dataset, recipe_of(dataset))
        if missing := [name for name in _ESSENTIAL if name not in dataset]:
            raise ValueError(f"The result has lost {', '.join(missing)}. Cluster again.")
        source = result.recipe.source
        shape = tuple(dataset.sizes.get(dim) for dim in ("segment", "bin"))
        if shape != result.recipe.shape or np.any(np.diff(result.rows) < 0):
            raise _out_of_step("segments or bins")
        if dataset.sizes.get(source.trajectory_dim, -1) != source.n_trajectories:
            raise _out_of_step("trajectories")
        if source.id in dataset.variables and source.id_per_trajectory:
            ids = read_ids(dataset.variables[source.id])
            if not np.array_equal(ids[result.rows], result.drifter_ids):
                raise _out_of_step("trajectories")
        return result

    def __getitem__(self, name: str) -> Array:
        return stored(self.dataset.variables[name]).values

    def has(self, name: str) -> bool:
        """Say whether the result has a variable. One of the user's by that name does not count."""
        return name in result_names(self.dataset)

    @property
    def method(self) -> Method:
        return self.recipe.method

    @cached_property
    def labels(self) -> IntArray:
        return self[LABELS]

    @property
    def node_labels(self) -> IntArray:
        """The labels of what the method labelled itself: segments or bins."""
        return self[f"{self.method.nodes}_cluster"]

    @cached_property
    def rows(self) -> IntArray:
        return self["segment_trajectory"]

    @cached_property
    def drifter_ids(self) -> Array:
        """The id of each segment's drifter."""
        return read_ids(self.dataset.variables["segment_id"])

    @property
    def n_clusters(self) -> int:
        return int(self.dataset.sizes["cluster_number"])

    @cached_property
    def clock(self) -> Clock:
        """The clock of the result's own times."""
        return Clock.of(self.dataset.variables["segment_start_time"])

    @cached_property
    def segments(self) -> Segments:
        return read_segments(self.dataset.variables, self.recipe.coords)

    @property
    def bins(self) -> Bins:
        return self.counts.bins

    @cached_property
    def counts(self) -> Counts:
        n_segments, n_bins = self.recipe.shape
        matrix = self.matrix("counts", n_segments, n_bins)
        has_transitions = self.has("transitions_data")
        transitions = self.matrix("transitions", n_bins, n_bins) if has_transitions else None
        return read_counts(self.dataset.variables, self.recipe, self.segments, matrix, transitions)

    def matrix(self, name: str, *shape: int) -> csr_array:
        """Return a sparse matrix that is stored as CSR arrays."""
        return read_matrix(self.__getitem__, name, *shape)

    def refuse_reselection(self) -> None:
        """Raise an error if a selection was made after clustering, which G knows nothing of."""
        if (selection := Selection.of(self.dataset)) and selection != self.recipe.selection:
            raise ValueError(
                "This result was made before its present selection, which this call would ignore. "
                "Select first and then cluster, or use result.itinerary.predict(selected)."
            )

    @cached_property
    def graph(self) -> Graph:
        """The graph that was clustered."""
        return self.method.graph(self.counts)

    @cached_property
    def tree(self) -> Tree:
        if "tree_parent" not in self.dataset:
            raise self.method.lacks_tree()
        return Tree(*(self[f"tree_{field}"] for field in TREE_FIELDS))


def _out_of_step(what: str) -> ValueError:
    return ValueError(
        f"The result's {what} were subset or reordered after clustering, so the labels no longer "
        "fit. Use the whole result, or cluster again after ds.itinerary.select(...)."
    )
