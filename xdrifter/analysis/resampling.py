"""Cluster some of a result's drifters again, in the way that the result was made."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import IntArray
from xdrifter.methods.itinerary import cut_graph
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.spectral import Graph
from xdrifter.spectral.partition import NothingConnectedError
from xdrifter.tasks import Plan
from xdrifter.threads import serial_blas

MAX_REPLICATES = 10_000


def cut_to_repeat(result: Result, cut: Cut) -> Cut:
    """Return a result's options with the number of clusters that it came to."""
    return replace(cut, n_clusters=result.n_clusters, max_ncut=None)


def cluster_again(graph: Graph | csr_array, cut: Cut) -> IntArray:
    """Return the nodes' labels; all -1 if too few are linked to make a cluster."""
    try:
        return cut_graph(graph, cut).labels
    except NothingConnectedError:
        return np.full(len(graph) if isinstance(graph, Graph) else graph.shape[0], -1, np.int32)


def run_each(
    title: str, function: Callable[[Any, int], Any], shared: Any, numbers: Iterable[int]
) -> list[Any]:
    """Call ``function(shared, number)`` on the active scheduler, which gets `shared` once."""
    plan = Plan(title)
    reference = plan.share(shared)
    with serial_blas():
        return plan.run([plan.add(function, reference, number) for number in numbers])
