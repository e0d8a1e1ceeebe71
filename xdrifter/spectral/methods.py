"""Choose a method by name."""

from typing import Any

from xdrifter.options import Cut
from xdrifter.spectral import score
from xdrifter.spectral.factored import as_graph
from xdrifter.spectral.hierarchy import hierarchical
from xdrifter.spectral.partition import Partition
from xdrifter.spectral.simultaneous import kway

METHODS = {"hierarchical": hierarchical, "kway": kway}


def cluster(
    graph: Any,
    n_clusters: int = Cut.n_clusters,
    *,
    method: str = Cut.method,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    refine: bool = Cut.refine,
    random_state: int = Cut.random_state,
) -> Partition:
    """Cluster a graph by the `method` "hierarchical" or "kway", and `refine` the result if asked.

    The other parameters are those of `hierarchical`.
    """
    cut = Cut(n_clusters, method, min_cluster_size, components, refine, random_state)
    graph = as_graph(graph)
    partition = METHODS[cut.method](
        graph,
        cut.n_clusters,
        min_cluster_size=cut.min_cluster_size,
        components=cut.components,
        random_state=cut.random_state,
    )
    return score.refine(graph, partition) if cut.refine else partition
