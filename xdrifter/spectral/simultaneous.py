"""The simultaneous K-way cut (Wichmann et al. 2020, Algorithm 1)."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.options import USUAL_CLUSTERS, Cut
from xdrifter.spectral.eigen import MAX_MODES, TIGHT, Spectrum, solve_spectrum
from xdrifter.spectral.graph import Graph, ranked, ranked_components
from xdrifter.spectral.partition import Partition, Problem, Status
from xdrifter.spectral.rounding import kmeans, weighted_kmeans
from xdrifter.spectral.score import ncut
from xdrifter.threads import serial_blas

_MOST_DROPPED = 0.1
_MAX_ROUNDS = 50

_SMALL_GRAPH = 1000  # Nodes. Up to here, a tight solve in every round takes milliseconds.
_FINALISTS, _FINALIST_NODES = 2, 50_000  # Small graphs can afford more.
_ROUGH, _ENOUGH = 0.1, 0.01  # Tolerances that show strays, and that settle NCut.
_SPARE = 0.6  # Vectors beyond those asked for, as a share of them, to replace those of strays.


def kway(
    graph: Any,
    n_clusters: int = USUAL_CLUSTERS,
    *,
    min_cluster_size: int | str = Cut.min_cluster_size,
    components: str = Cut.components,
    random_state: int = Cut.random_state,
    rounding: str = Cut.rounding,
) -> Partition:
    """Embed the nodes by the leading eigenvectors, and cluster them with k-means.

    Clusters under `min_cluster_size` are dropped and the rest is clustered again, until none is
    small or 10% of the nodes would be gone. The round with most real clusters is kept.
    `rounding` is ``"degrees"``, which weighs each node as NCut does, or ``"paper"``, which weighs
    all alike. The other parameters are as in `hierarchical`.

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
        rounding=rounding,
    )
    problem = Problem.of(graph, cut)
    graph = problem.graph
    left_out = problem.component >= problem.n_roots
    with serial_blas():
        best = _best_round(problem, np.flatnonzero(~left_out), rounding)
    nodes, found = best.embedding.nodes, best.embedding.spectrum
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


def _best_round(problem: Problem, nodes: IntArray, rounding: str) -> _Round:
    """Cluster, drop small clusters and repeat. Return the first round with most real clusters."""
    allowance = _MOST_DROPPED * len(problem.graph)
    solver = _Solver(problem, rounding)
    embedding = solver.embed(nodes, problem.graph.restrict(nodes), rough=problem.minimum > 1)
    best = None
    for _ in range(_MAX_ROUNDS):
        latest = solver.round(embedding, allowance)
        if not latest.small.any():
            latest = solver.finish(latest)
        if best is None or latest.n_real > best.n_real:
            best = latest
        if not latest.small.any() or latest.small.sum() > allowance or latest.small.all():
            break
        narrower = solver.without(latest.embedding, latest.small)
        allowance -= len(embedding.nodes) - len(narrower.nodes) if narrower else np.inf
        if narrower is None or allowance < 0:
            break
        embedding = narrower
    assert best is not None
    return solver.finish(best)


class _Embedding(NamedTuple):
    """The eigenvectors of the `graph` on some nodes. Rough ones serve only to find strays."""

    nodes: IntArray
    graph: Graph
    component: IntArray
    spectrum: Spectrum
    is_rough: bool


class _Round(NamedTuple):
    """An embedding and its clusters. `allowance` more nodes may be dropped."""

    embedding: _Embedding
    allowance: float
    labels: IntArray
    small: BoolArray

    @property
    def n_real(self) -> int:
        return len(np.unique(self.labels[~self.small]))


class _Solver(NamedTuple):
    """The steps of a round."""

    problem: Problem
    rounding: str

    def embed(
        self, nodes: IntArray, graph: Graph, rough: bool, guess: FloatArray | None = None
    ) -> _Embedding:
        count, tolerance = self.problem.n_clusters, TIGHT
        if len(nodes) <= _SMALL_GRAPH:
            rough, guess = False, None
        elif rough:
            count = max(count, min(count + max(4, int(_SPARE * count)), MAX_MODES))
            tolerance = _ROUGH
        elif self.rounding == "degrees":
            tolerance = _ENOUGH
        found = solve_spectrum(graph, count, self.problem.seed, tolerance, guess)
        return _Embedding(nodes, graph, ranked_components(graph), found, rough)

    def without(self, embedding: _Embedding, strays: BoolArray) -> _Embedding | None:
        """Embed the other nodes roughly. While spare vectors last, nothing is solved."""
        kept = ~strays
        # Dropping nodes can strand others, which would waste an eigenvector each.
        while strays.any():
            if not kept.any():
                return None
            graph = embedding.graph.restrict(np.flatnonzero(kept))
            component = ranked_components(graph)
            strays = _in_small_groups(component, self.problem.minimum)
            kept[kept] = ~strays
        nodes, modes = embedding.nodes[kept], _modes_on(kept, embedding)
        is_intact = np.array_equal(component, embedding.component[kept])
        if embedding.is_rough and is_intact and len(modes.values) >= self.problem.n_clusters:
            return _Embedding(nodes, graph, component, modes, True)
        return self.embed(nodes, graph, True, modes.vectors)

    def round(self, embedding: _Embedding, allowance: float) -> _Round:
        """Give each component as many clusters as it has eigenvectors, so that none are joined."""
        _, graph, component, found, _ = embedding
        parts, seed = found.component[: self.problem.n_clusters], self.problem.seed
        labels = np.full(len(graph), -1, np.int32)
        for part in np.unique(parts):
            inside = component == part
            points = found.vectors[np.flatnonzero(parts == part)[1:]].T[inside]
            count = points.shape[1] + 1
            if self.rounding == "paper" or count == 1:
                own = kmeans(points, count, seed)
            else:
                tries = weighted_kmeans(points, graph.degrees[inside], count, seed)
                own = next(tries) if embedding.is_rough else _lowest_cut(graph, inside, tries)
            labels[inside] = own + labels.max() + 1
        labels = _whole_if_shattered(labels, component, self.problem.minimum)
        return _Round(embedding, allowance, labels, _in_small_groups(labels, self.problem.minimum))

    def finish(self, rough: _Round) -> _Round:
        nodes, graph, _, found, is_rough = rough.embedding
        if not is_rough:
            return rough
        return self.round(self.embed(nodes, graph, False, found.vectors), rough.allowance)


def _lowest_cut(graph: Graph, inside: BoolArray, tries: Iterator[IntArray]) -> IntArray:
    """Choose among labellings of the nodes `inside`. Inertia only roughly tells their NCut."""

    def score(own: IntArray) -> tuple[int, float]:
        labels = np.full(len(graph), -1, np.int32)
        labels[inside] = own
        return -len(np.unique(own)), ncut(graph, labels)

    return min(islice(tries, max(_FINALISTS, _FINALIST_NODES // len(graph))), key=score)


def _modes_on(kept: BoolArray, embedding: _Embedding) -> Spectrum:
    """Estimate the spectrum of the `kept` nodes, by the mixes of vectors that lie mostly there."""
    pieces, found = [], embedding.spectrum
    for part in np.unique(found.component):
        values, vectors, _ = (each[found.component == part] for each in found)
        lost = vectors[1:, ~kept]
        shares, mixes = np.linalg.eigh(lost * embedding.graph.degrees[~kept] @ lost.T)
        mixes = mixes[:, shares < 0.5] / np.sqrt(1 - shares[shares < 0.5])
        gaps, turns = np.linalg.eigh(mixes.T * (1 - values[1:]) @ mixes)
        vectors = np.vstack([vectors[0], (mixes @ turns).T @ vectors[1:]]).compress(kept, axis=1)
        pieces.append((np.append(1, 1 - gaps), vectors, np.full(len(vectors), part)))
    values, vectors, parts = (np.concatenate(each) for each in zip(*pieces, strict=True))
    order = np.argsort(-values, kind="stable")
    return Spectrum(values[order], vectors[order], parts[order])


def _whole_if_shattered(labels: IntArray, component: IntArray, minimum: int) -> IntArray:
    """Join a component's clusters if all are small, or the whole sea would be dropped."""
    with_real_cluster = component[~_in_small_groups(labels, minimum)]
    shattered = ~np.isin(component, with_real_cluster) & (labels >= 0)
    return np.where(shattered, labels.max() + 1 + component, labels)


def _in_small_groups(groups: IntArray, minimum: int) -> BoolArray:
    return (groups < 0) | (np.bincount(groups + 1)[groups + 1] < minimum)
