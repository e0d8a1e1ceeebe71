import numpy as np
import pytest
from made_up import same_partition
from scipy.linalg import block_diag
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from xdrifter import spectral


def random_counts(seed, rows=60, columns=45):
    """Return a connected band of counts, like tracks along a coast."""
    rng = np.random.default_rng(seed)
    distance = np.abs(rng.random(rows)[:, None] - np.linspace(0, 1, columns))
    return rng.poisson(5 * np.exp(-((distance / 0.15) ** 2))) + (distance < 0.04)


def dense_ncut(q, clusters):
    return sum(1 - q[np.ix_(nodes, nodes)].sum() / q[nodes].sum() for nodes in clusters)


def dense_hierarchy(q, n_clusters):
    """Yield the labels after each split, trying every threshold of every cluster."""
    clusters = [np.arange(len(q))]
    while len(clusters) < n_clusters:
        options = []
        for i, nodes in enumerate(clusters):
            sub = q[np.ix_(nodes, nodes)]
            if len(nodes) < 2:
                continue
            assert connected_components(sub)[0] == 1
            scale = sub.sum(axis=1) ** -0.5
            order = nodes[
                np.argsort(scale * np.linalg.eigh(scale[:, None] * sub * scale)[1][:, -2])
            ]
            others = clusters[:i] + clusters[i + 1 :]
            options += [[*others, order[:cut], order[cut:]] for cut in range(1, len(nodes))]
        clusters = min(options, key=lambda option: dense_ncut(q, option))
        labels = np.empty(len(q), int)
        for label, nodes in enumerate(clusters):
            labels[nodes] = label
        yield labels, dense_ncut(q, clusters)


@pytest.mark.parametrize("shape", [(25, 12), (70, 50), (50, 90)])
@pytest.mark.parametrize("seed", range(4))
def test_each_split_equals_dense_brute_force(seed, shape):
    counts = random_counts(seed, *shape)
    for k, (labels, ncut) in enumerate(dense_hierarchy(1.0 * counts @ counts.T, 6), start=2):
        found = spectral.hierarchical(csr_array(counts), k, min_cluster_size=1)
        assert same_partition(found.labels, labels)
        assert found.ncut == pytest.approx(ncut, abs=1e-12)
        assert spectral.ncut(counts, found.labels) == pytest.approx(ncut, abs=1e-12)


def with_strays(seed):
    """Add three heavy rows that hang on by a single count."""
    counts = block_diag(random_counts(seed, 200), 300 * np.eye(3, dtype=int))
    counts[-3:, [3, 20, 40]] = np.eye(3)
    return counts


def test_a_cut_that_reuses_a_finer_cuts_splits_equals_a_fresh_one():
    counts = with_strays(0)
    graph = spectral.FactoredGraph.of(counts)
    graph.known_splits = {}
    spectral.hierarchical(graph, 9, min_cluster_size=1)
    assert graph.known_splits
    reused, fresh = (spectral.hierarchical(each, 5, min_cluster_size=8) for each in (graph, counts))
    assert np.array_equal(reused.labels, fresh.labels)


def test_stray_tracks_become_outliers_instead_of_clusters():
    counts = with_strays(0)
    paper = spectral.hierarchical(counts, 4, min_cluster_size=1)
    assert sorted(np.bincount(paper.labels)) == [1, 1, 1, 200]
    found = spectral.hierarchical(counts, 4, min_cluster_size=5)
    assert np.flatnonzero(found.status == spectral.Status.OUTLIER).tolist() == [200, 201, 202]
    assert found.n_clusters == 4
    assert found.ncut == pytest.approx(spectral.ncut(counts, found.labels))


def test_a_leaf_without_a_real_split_keeps_its_strays():
    counts = block_diag(np.ones((20, 4)), [[50]])
    counts[-1, 0] = 1
    assert spectral.hierarchical(counts, 2, min_cluster_size=3).labels.tolist() == [0] * 21


@pytest.mark.parametrize("seed", range(3))
def test_cutting_the_tree_equals_a_direct_run(seed):
    counts = block_diag(with_strays(seed), random_counts(seed + 1, 30), [[1]])
    full = spectral.hierarchical(counts, 9, min_cluster_size=4)
    for k in range(1, 10):
        direct = spectral.hierarchical(counts, k, min_cluster_size=4)
        cut = full.tree.cut(k).partition(full.component, 4)
        np.testing.assert_array_equal(cut.labels, direct.labels)
        np.testing.assert_array_equal(cut.status, direct.status)
        assert cut.ncut == direct.ncut


def test_the_larger_child_keeps_its_parents_label():
    tree = spectral.hierarchical(random_counts(1, 200), 8).tree
    for label in range(1, 8):
        sizes = np.bincount(tree.cut(label + 1).branch)
        assert sizes[tree.parent[label]] >= sizes[label]


def test_components_start_as_clusters_largest_first():
    counts = block_diag(random_counts(0, 30), random_counts(1, 50), [[1]], random_counts(2, 40))
    sizes = [30, 50, 1, 40]
    for k, options, expected in [
        (3, {}, [2, 0, -1, 1]),
        (2, {}, [-1, 0, -1, 1]),
        (1, {"components": "largest"}, [-1, 0, -1, -1]),
    ]:
        found = spectral.hierarchical(counts, k, **options)
        np.testing.assert_array_equal(found.labels, np.repeat(expected, sizes))
        assert found.ncut == 0


def test_row_order_and_seed_do_not_change_the_partition():
    counts = with_strays(3)
    order = np.random.default_rng(0).permutation(len(counts))
    shuffled = spectral.hierarchical(counts[order], 7, random_state=5)
    assert same_partition(spectral.hierarchical(counts, 7).labels[order], shuffled.labels)


def test_identical_rows_are_never_parted():
    counts = np.repeat(random_counts(0, 6, 8), 30, axis=0)
    labels = spectral.hierarchical(counts, 20, min_cluster_size=1).labels
    assert same_partition(labels, np.unique(counts, axis=0, return_inverse=True)[1].ravel())


def test_empty_rows_have_no_cluster():
    counts = np.vstack([np.zeros(45), random_counts(0)])
    found = spectral.hierarchical(counts, 3, min_cluster_size=1)
    assert np.flatnonzero(found.labels < 0).tolist() == [0]


def test_normalize_gives_the_factor_of_the_normalized_graph():
    counts = random_counts(0)
    q, r = counts @ counts.T, spectral.normalize(counts).toarray()
    np.testing.assert_allclose(r @ r.T, q / np.sqrt(np.outer(q.sum(1), q.sum(1))))


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_impossible_counts_are_refused(value):
    with pytest.raises(ValueError, match="finite and not negative"):
        spectral.hierarchical([[1, value], [1, 1]], 2)
