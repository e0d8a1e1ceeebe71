"""Choose a method by name."""

from functools import partial
from typing import Any

from xdrifter.options import USUAL_CLUSTERS, Cut
from xdrifter.spectral import score
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.hierarchy import hierarchical
from xdrifter.spectral.partition import Partition
from xdrifter.spectral.simultaneous import kway
from xdrifter.spectral.weights import weighted_graph


def cluster(
    graph: Any,
    n_clusters: int = USUAL_CLUSTERS,
    *,
    method: str = Cut.method,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    refine: bool = Cut.refine,
    random_state: int = Cut.random_state,
    weights: str = Cut.weights,
    max_ncut: float | None = Cut.max_ncut,
    rounding: str = Cut.rounding,
) -> Partition:
    """Weigh counts, cluster them by the `method` "hierarchical" or "kway", and `refine` if asked.

    `weights` is as in `weighted`, and a `Graph` is cut as it is. With `max_ncut`, K-way makes as
    many clusters as `hierarchical` would. `rounding` is as in `kway`, and the other parameters
    are those of `hierarchical`.
    """
    cut = Cut.among(locals())
    graph = graph if isinstance(graph, Graph) else weighted_graph(graph, weights)
    split = partial(
        hierarchical,
        min_cluster_size=min_cluster_size,
        components=components,
        random_state=random_state,
        max_ncut=max_ncut,
    )
    if method == "hierarchical":
        partition = split(graph, n_clusters)
    else:
        partition = kway(
            graph,
            n_clusters if max_ncut is None else split(graph, n_clusters).n_clusters,
            min_cluster_size=min_cluster_size,
            components=components,
            random_state=random_state,
            rounding=rounding,
        )
    return score.refine(graph, partition) if cut.refine else partition
