"""The simultaneous K-way cut (Wichmann et al. 2020, Algorithm 1)."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.options import USUAL_CLUSTERS, Cut
from xdrifter.spectral.eigen import FOR_VALUES, TIGHT, Spectrum, solve_spectrum
from xdrifter.spectral.graph import Graph, ranked, ranked_components
from xdrifter.spectral.partition import Partition, Problem, Status
from xdrifter.spectral.score import ncut
from xdrifter.threads import controller, serial_blas

_MOST_DROPPED = 0.1
_MAX_ROUNDS = 50

_RESTARTS = 10
_POINTS_PER_CLUSTER = 500


def kway(
    graph: Any,
    n_clusters: int = USUAL_CLUSTERS,
    *,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    random_state: int = Cut.random_state,
) -> Partition:
    """Embed the nodes by the leading eigenvectors, and cluster them with k-means.

    Clusters under `min_cluster_size` are dropped and the rest is embedded again, until none is
    small or 10% of the nodes would be gone. The round with most real clusters is kept. The
    parameters are as in `hierarchical`.

    Returns
    -------
    Partition
        With clusters numbered from the largest, and the `spectrum` of the round that was kept.
    """
    cut = Cut(
        n_clusters,
        min_cluster_size=min_cluster_size,
        components=components,
        random_state=random_state,
    )
    problem = Problem.of(graph, cut)
    graph = problem.graph
    left_out = problem.component >= problem.n_roots
    best = _best_round(problem, np.flatnonzero(~left_out))
    nodes, found = best.nodes, best.spectrum
    kept = best.labels
    if best.small.sum() <= best.allowance:
        kept = np.where(best.small, -1, kept)
    labels = np.full(len(graph), -1, np.int32)
    labels[nodes[kept >= 0]] = ranked(kept[kept >= 0])
    status = np.select([left_out, labels < 0], [Status.COMPONENT_LEFT_OUT, Status.OUTLIER])
    vectors = np.full((len(found.values), len(graph)), np.nan)
    vectors[:, nodes] = found.vectors
    return Partition(
        labels,
        status.astype(np.int8),
        problem.component,
        ncut(graph, labels),
        problem.minimum,
        spectrum=found._replace(vectors=vectors),
    )


def _best_round(problem: Problem, nodes: IntArray) -> "_Round":
    """Embed, drop the small clusters and repeat. Return the first round with most real clusters."""
    allowance = _MOST_DROPPED * len(problem.graph)
    best = _Round.of(problem, problem.graph.restrict(nodes), nodes, allowance, TIGHT)
    small = best.small
    for _ in range(_MAX_ROUNDS - 1):
        allowance -= small.sum()
        if not small.any() or allowance < 0:
            break
        nodes = nodes[~small]
        piece = problem.graph.restrict(nodes)
        # Dropping nodes can strand others, which would waste an eigenvector each.
        small = _in_small_groups(ranked_components(piece), problem.minimum)
        if small.any():
            continue
        # Where there were strays there are usually more, and rough vectors show them.
        latest = _Round.of(problem, piece, nodes, allowance, FOR_VALUES)
        if not latest.small.any():
            latest = latest.tightened(problem)
        small = latest.small
        if latest.n_real > best.n_real:
            best = latest
    return best.tightened(problem)


class _Round(NamedTuple):
    """One embedding of some nodes, and its clusters. `allowance` more nodes may be dropped."""

    nodes: IntArray
    allowance: float
    tolerance: float
    spectrum: Spectrum
    labels: IntArray
    small: BoolArray

    @classmethod
    def of(
        cls, problem: Problem, graph: Graph, nodes: IntArray, allowance: float, tolerance: float
    ) -> "_Round":
        """Give each component as many clusters as it has eigenvectors, so that none are joined."""
        found = solve_spectrum(graph, problem.n_clusters, problem.seed, tolerance)
        component = ranked_components(graph)
        labels = np.full(len(graph), -1, np.int32)
        for part in np.unique(found.component):
            inside = component == part
            vectors = found.vectors[found.component == part]
            with serial_blas():
                own = kmeans(vectors[1:, inside].T, len(vectors), problem.seed)
            labels[inside] = own + labels.max() + 1
        labels = _whole_if_shattered(labels, component, problem.minimum)
        small = _in_small_groups(labels, problem.minimum)
        return cls(nodes, allowance, tolerance, found, labels, small)

    @property
    def n_real(self) -> int:
        return len(np.unique(self.labels[~self.small]))

    def tightened(self, problem: Problem) -> "_Round":
        if self.tolerance == TIGHT:
            return self
        piece = problem.graph.restrict(self.nodes)
        return self.of(problem, piece, self.nodes, self.allowance, TIGHT)


def _whole_if_shattered(labels: IntArray, component: IntArray, minimum: int) -> IntArray:
    """Join a component's clusters if all are small, or the whole sea would be dropped."""
    with_real_cluster = component[~_in_small_groups(labels, minimum)]
    shattered = ~np.isin(component, with_real_cluster) & (labels >= 0)
    return np.where(shattered, labels.max() + 1 + component, labels)


def _in_small_groups(groups: IntArray, minimum: int) -> BoolArray:
    return (groups < 0) | (np.bincount(groups + 1)[groups + 1] < minimum)


def kmeans(points: FloatArray, n_clusters: int, seed: int) -> IntArray:
    """Return scikit-learn's best of ten k-means runs. Few distinct points give fewer clusters.

    The restarts compete on an evenly spread subset, and the winner is finished on all points.
    """
    if n_clusters == 1:
        return np.zeros(len(points), np.int32)
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Rounding makes points equal that differ only by the eigensolver's last digits.
    points = np.round(points / np.abs(points).max(), 9)
    points -= points.mean(axis=0)
    reach = np.einsum("ij,ij->i", points, points)
    order = np.argsort(points @ np.sqrt(np.arange(2, points.shape[1] + 2)), kind="stable")
    points, reach = points[order], reach[order]
    stride = max(1, len(points) // (_POINTS_PER_CLUSTER * n_clusters))
    # A few remote points can be a cluster by themselves, so those are never skipped.
    remote = reach > np.quantile(reach, 1 - 0.1 / stride)
    chosen = remote | (np.arange(len(points)) % stride == 0)

    # Threads would sum in another order on each machine, and gain nothing on so few points.
    with (
        controller("openmp").limit(limits=1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model = KMeans(min(n_clusters, len(points)), n_init=_RESTARTS, random_state=seed)
        model.fit(points[chosen], sample_weight=np.where(remote, 1, stride)[chosen])
        if stride > 1:
            model = KMeans(n_clusters, init=model.cluster_centers_).fit(points)
    labels = np.empty(len(points), np.int32)
    labels[order] = model.labels_
    return labels
