"""Turn an embedding into clusters by k-means, with or without weights."""

import warnings
from collections.abc import Iterator

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import between_compilations, kernel
from xdrifter.threads import controller, side_by_side

_RESTARTS = 10
_POINTS_PER_CLUSTER = 500
_SAMPLE_PER_CLUSTER = 100
_CANDIDATES = 3
_MAX_STEPS = 300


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
        between_compilations(),  # And one call at a time, since all threads share the filters.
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


def weighted_kmeans(
    points: FloatArray, weights: FloatArray, n_clusters: int, seed: int
) -> Iterator[IntArray]:
    """Yield ten weighted k-means runs, best first. Few distinct points give fewer clusters.

    The runs are ranked on a sample, and finished on all points if asked for. Each point's luck
    follows from its weight's rank, so neither row order nor a slight shift changes the draws.
    """
    weights = weights / weights.sum()
    order = np.lexsort((points[:, 0].astype(np.float32), weights.astype(np.float32)))
    points, weights = points[order], weights[order]
    rng = np.random.default_rng(seed)
    # A few remote points can be a cluster by themselves, so those are drawn more often.
    reach = weights * np.vecdot(points, points)
    chance = (_SAMPLE_PER_CLUSTER * n_clusters * (weights + reach / reach.sum()) / 2).clip(max=1)
    if len(points) <= _SAMPLE_PER_CLUSTER * n_clusters:
        chance[:] = 1
    drawn = rng.random(len(points)) < chance
    sample = points[drawn], weights[drawn] / chance[drawn]
    # One list of luck serves every draw, each of which reads it from another place on.
    luck = 1 / rng.exponential(size=len(sample[1]) + _RESTARTS * n_clusters * _CANDIDATES)
    shifts = rng.permutation(len(luck) - len(sample[1])).reshape(_RESTARTS, n_clusters, -1)

    def tried(own: IntArray) -> tuple[FloatArray, float]:
        centres = _spread_centres(*sample, luck, own)
        return centres, _lloyd(*sample, centres, np.zeros(len(sample[1]), np.int32))

    starts, inertias = zip(*side_by_side(tried, list(shifts)), strict=True)
    for run in np.argsort(inertias, kind="stable"):
        found, labels = np.zeros((2, len(points)), np.int32)
        _lloyd(points, weights, starts[run], found)
        labels[order] = found
        yield labels


@kernel.summing
def _spread_centres(
    points: FloatArray, weights: FloatArray, luck: FloatArray, shifts: IntArray
) -> FloatArray:
    """Draw centres by greedy k-means++: of a few candidates, the one that gains most."""
    n_points, n_axes = points.shape
    centres, reach = np.zeros((len(shifts), n_axes)), 0.0
    for i in range(n_points):
        for a in range(n_axes):
            reach = max(reach, points[i, a] ** 2)
    gaps, after, best = np.zeros(n_points), np.zeros(n_points), np.zeros(n_points)
    for i in range(n_points):
        gaps[i] = 4 * n_axes * reach
    for n_chosen in range(len(shifts)):
        least = np.inf
        for shift in shifts[n_chosen]:
            candidate, most = -1, 0.0
            for i in range(n_points):
                if weights[i] * gaps[i] * luck[i + shift] > most and gaps[i] > 1e-12 * reach:
                    candidate, most = i, weights[i] * gaps[i] * luck[i + shift]
            if candidate < 0:
                return centres[:n_chosen]
            inertia = 0.0
            for i in range(n_points):
                square = 0.0
                for a in range(n_axes):
                    square += (points[i, a] - points[candidate, a]) ** 2
                after[i] = min(square, gaps[i])
                inertia += weights[i] * after[i]
            if inertia < least:
                least, best, after = inertia, after, best
                for a in range(n_axes):
                    centres[n_chosen, a] = points[candidate, a]
        gaps, best = best, gaps
    return centres


@kernel.summing
def _lloyd(points: FloatArray, weights: FloatArray, centres: FloatArray, labels: IntArray) -> float:
    """Move `centres` and `labels`, which start at 0, until they rest. Return the inertia.

    A point is looked at again only once the centres may have moved far enough to matter.
    """
    n_centres, n_axes = centres.shape
    sums, masses = np.zeros((n_centres, n_axes)), np.zeros(n_centres)
    slack, shifts = np.zeros(len(points)), np.zeros(n_centres)
    widest = 0.0
    for step in range(_MAX_STEPS):
        n_moved = 0
        for i in range(len(points)):
            old = new = labels[i]
            slack[i] -= shifts[old] + widest
            if slack[i] > 0:
                continue
            nearest = second = np.inf
            for c in range(n_centres):
                square = 0.0
                for a in range(n_axes):
                    square += (points[i, a] - centres[c, a]) ** 2
                second = min(second, max(square, nearest))
                if square < nearest:
                    nearest, new = square, c
            slack[i] = np.sqrt(second) - np.sqrt(nearest)
            if new != old or step == 0:
                n_moved += 1
                labels[i] = new
                leaving = weights[i] if step else 0.0
                masses[old] -= leaving
                masses[new] += weights[i]
                for a in range(n_axes):
                    sums[old, a] -= leaving * points[i, a]
                    sums[new, a] += weights[i] * points[i, a]
        if n_moved == 0:
            break
        widest = 0.0
        for c in range(n_centres):
            square = 0.0
            if masses[c] > 1e-14:  # Less is what rounding leaves of an emptied cluster.
                for a in range(n_axes):
                    square += (sums[c, a] / masses[c] - centres[c, a]) ** 2
                    centres[c, a] = sums[c, a] / masses[c]
            shifts[c] = np.sqrt(square)
            widest = max(widest, shifts[c])
    inertia = 0.0
    for i in range(len(points)):
        for a in range(n_axes):
            inertia += weights[i] * (points[i, a] - centres[labels[i], a]) ** 2
    return inertia
