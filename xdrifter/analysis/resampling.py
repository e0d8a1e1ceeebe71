"""Cluster some rows of a result's G again, in the way that the result was made."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter import spectral
from xdrifter.common import Array, IntArray
from xdrifter.result import Result
from xdrifter.spectral.partition import NothingConnectedError
from xdrifter.tasks import Plan
from xdrifter.tracks import read_ids

MAX_REPLICATES = 10_000

_CHOICES = "method", "refine", "min_cluster_size", "components", "random_state"


def choices_of(result: Result, call: str) -> dict[str, Any]:
    """Return the options that repeat a result's clustering, if G is all that they need."""
    result.refuse_prediction()
    method = result.parameters["method"]
    for option, maker in (("radius", "cluster_by_distance"), ("lag", "almost_invariant")):
        if option in method:
            raise ValueError(
                f"{call} clusters the drifters' counts again, but a result of {maker} does not "
                "keep what each drifter added to its graph. Use a result of cluster(), or run "
                f"{maker} on parts made with select(where=...) and compare those."
            )
    kept = {name: method[name] for name in _CHOICES if name in method}
    return kept | {"n_clusters": result.n_clusters}


def drifter_ids(result: Result) -> Array:
    """Return the id of each segment's drifter."""
    return read_ids(result.dataset.variables["segment_id"])


def cluster_again(matrix: csr_array, choices: dict[str, Any]) -> IntArray:
    """Return the rows' labels; all -1 if too few are linked to make a cluster."""
    try:
        return spectral.cluster(matrix, **choices).labels
    except NothingConnectedError:
        return np.full(matrix.shape[0], -1, np.int32)


def run_each(
    title: str, function: Callable[[Any, int], Any], shared: Any, numbers: Iterable[int]
) -> list[Any]:
    """Call ``function(shared, number)`` on the active scheduler, which gets `shared` once."""
    plan = Plan(title)
    reference = plan.share(shared)
    return plan.run([plan.add(function, reference, number) for number in numbers])
