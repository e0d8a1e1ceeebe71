"""Choose a method by name."""

from typing import Any

from xdrifter.common import one_of
from xdrifter.spectral import refinement
from xdrifter.spectral.factored import as_graph
from xdrifter.spectral.hierarchy import hierarchical
from xdrifter.spectral.partition import Partition
from xdrifter.spectral.simultaneous import kway

METHODS = {"hierarchical": hierarchical, "kway": kway}


def cluster(
    graph: Any,
    n_clusters: int = 10,
    *,
    method: str = "hierarchical",
    refine: bool = False,
    **options: Any,
) -> Partition:
    """Cluster a graph with `hierarchical` or `kway`, which take the `options`, then `refine` it."""
    one_of("method", method, *METHODS)
    graph = as_graph(graph)
    partition = METHODS[method](graph, n_clusters, **options)
    return refinement.refine(graph, partition) if refine else partition
