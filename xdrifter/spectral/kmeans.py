"""k-means that does not depend on the order of the points."""

import warnings

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral.threads import controller

_RESTARTS = 10
_POINTS_PER_CLUSTER = 500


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
