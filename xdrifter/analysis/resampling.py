"""Cluster some rows of a result's G again, in the way that the result was made."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import IntArray
from xdrifter.methods.itinerary import cut_graph
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.spectral.partition import NothingConnectedError
from xdrifter.tasks import Plan

MAX_REPLICATES = 10_000


def cut_to_repeat(result: Result, call: str) -> Cut:
    """Return the options that repeat a result's clustering, if G is all that they need."""
    return replace(result.method.cut_of_counts(call), n_clusters=result.n_clusters, max_ncut=None)


def cluster_again(matrix: csr_array, cut: Cut) -> IntArray:
    """Return the rows' labels; all -1 if too few are linked to make a cluster."""
    try:
        return cut_graph(matrix, cut).labels
    except NothingConnectedError:
        return np.full(matrix.shape[0], -1, np.int32)


def run_each(
    title: str, function: Callable[[Any, int], Any], shared: Any, numbers: Iterable[int]
) -> list[Any]:
    """Call ``function(shared, number)`` on the active scheduler, which gets `shared` once."""
    plan = Plan(title)
    reference = plan.share(shared)
    return plan.run([plan.add(function, reference, number) for number in numbers])
