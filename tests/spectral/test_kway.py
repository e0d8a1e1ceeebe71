import numpy as np
import pytest
import xarray as xr
from made_up import dense_weighted, ragged, same_partition, walks
from scipy.linalg import block_diag
from sklearn.cluster import KMeans
from test_hierarchy import dense_hierarchy, dense_ncut, random_counts, with_strays

from xdrifter import spectral
from xdrifter.spectral.rounding import weighted_kmeans


@pytest.mark.parametrize("shape", [(30, 9), (400, 150), (150, 400)])
def test_the_spectrum_equals_a_dense_svd_on_either_side(shape):
    counts = random_counts(0, *shape)
    left, singular, _ = np.linalg.svd(spectral.normalize(counts).toarray())
    found = spectral.spectrum(counts, 6)
    np.testing.assert_allclose(found.values, singular[:6] ** 2, atol=1e-11)
    unit = found.vectors * np.sqrt((counts @ counts.T).sum(axis=1))
    np.testing.assert_allclose(np.abs(unit @ left[:, :6]), np.eye(6), atol=1e-6)
    assert np.all(found.vectors.max(axis=1) >= -found.vectors.min(axis=1))


def test_repeated_eigenvalues_of_a_ring_are_all_found():
    counts = sum(np.roll(np.eye(300), shift, axis=1) for shift in range(20))
    expected = np.linalg.svd(spectral.normalize(counts).toarray(), compute_uv=False)[:7] ** 2
    np.testing.assert_allclose(spectral.spectrum(counts, 7).values, expected, atol=1e-11)


def test_components_each_bring_an_eigenvalue_of_one_and_are_never_joined():
    counts = block_diag(random_counts(0, 90), random_counts(1, 120), random_counts(0, 90))
    expected = np.linalg.svd(spectral.normalize(counts).toarray(), compute_uv=False)[:8] ** 2
    found = spectral.kway(counts, 8)
    np.testing.assert_allclose(found.spectrum.values, expected, atol=1e-11)
    assert len(set(zip(found.labels, found.component, strict=True))) == 8
    assert spectral.kway(counts, 2).labels.tolist() == [1] * 90 + [0] * 120 + [-1] * 90


@pytest.mark.parametrize("rows", [200, 5000])
def test_kway_is_as_good_as_kmeans_on_the_dense_embedding(rows):
    counts = random_counts(2, rows)
    left = np.linalg.svd(spectral.normalize(counts).toarray(), full_matrices=False)[0]
    points = left[:, :4] / np.sqrt(counts @ counts.sum(axis=0))[:, None]
    labels = spectral.kway(counts, 4, min_cluster_size=1, rounding="paper").labels
    inertia = sum(points[labels == k].var(axis=0).sum() * np.sum(labels == k) for k in range(4))
    assert inertia <= 1.002 * KMeans(4, n_init=10, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("rows", [200, 5000])
def test_rounding_by_degrees_cuts_as_well_as_weighted_kmeans_on_the_dense_embedding(rows):
    counts = random_counts(2, rows)
    degrees = counts @ counts.sum(axis=0)
    left = np.linalg.svd(spectral.normalize(counts).toarray(), full_matrices=False)[0]
    model = KMeans(4, n_init=10, random_state=0)
    dense = model.fit_predict(left[:, :4] / np.sqrt(degrees)[:, None], sample_weight=degrees)
    found = spectral.kway(counts, 4, min_cluster_size=1)
    assert found.ncut <= 1.002 * spectral.ncut(counts, dense)


def test_weighted_kmeans_leaves_each_point_with_the_nearest_weighted_mean():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(3000, 3)), rng.lognormal(size=3000)
    labels = next(weighted_kmeans(points, weights, 7, 0))
    means = [np.average(points[labels == k], 0, weights[labels == k]) for k in range(7)]
    assert np.array_equal(np.linalg.norm(points[:, None] - means, axis=2).argmin(axis=1), labels)


@pytest.mark.parametrize("n_strays", [2, 12])
def test_a_large_graph_without_its_strays_has_the_spectrum_of_a_dense_svd(n_strays):
    core = random_counts(0, 1500)
    counts = block_diag(core, np.diag(300 + 40 * np.arange(n_strays)))
    counts[1500 + np.arange(n_strays), 3 * np.arange(n_strays)] = 1
    found = spectral.kway(counts, 4, min_cluster_size=5)
    assert np.array_equal(found.status == spectral.Status.OUTLIER, np.arange(len(counts)) >= 1500)
    expected = np.linalg.svd(spectral.normalize(core).toarray(), compute_uv=False)[:4] ** 2
    np.testing.assert_allclose(1 - found.spectrum.values, 1 - expected, 1e-3, 1e-12)


@pytest.mark.filterwarnings("ignore:Many tracks end")  # Where strays are kept as clusters.
def test_rounding_by_degrees_beats_the_papers_on_real_drifters(data):
    ds = xr.open_dataset(data / "gdp" / "north_atlantic_daily.nc")
    paper = {"drop_aground": False, "min_cluster_size": 1, "components": "largest"}
    # One run of weighted k-means on ARPACK's vectors gives 3.00, and the paper's rounding 4.08.
    assert ds.itinerary.cluster(20, method="kway", weights="counts", **paper).ncut < 3.0


def test_kway_drops_stray_tracks_and_embeds_again():
    counts = with_strays(0)
    assert sorted(np.bincount(spectral.kway(counts, 4, min_cluster_size=1).labels)) == [
        1,
        1,
        1,
        200,
    ]
    found = spectral.kway(counts, 4, min_cluster_size=5)
    assert np.flatnonzero(found.status == spectral.Status.OUTLIER).tolist() == [200, 201, 202]
    assert same_partition(found.labels[:200], spectral.kway(counts[:200], 4).labels)


def test_kway_never_drops_more_than_a_tenth():
    counts = block_diag(random_counts(0, 100), np.diag(np.arange(300, 340)))
    counts[100:, 5:45] = np.eye(40)
    assert 0 < np.sum(spectral.kway(counts, 5, min_cluster_size=5).labels < 0) <= 14


def test_few_distinct_rows_give_few_clusters():
    counts = np.repeat([[5, 1, 0], [1, 5, 1], [0, 1, 5]], 100, axis=0)
    assert same_partition(spectral.kway(counts, 8).labels, np.arange(300) // 100)


@pytest.mark.parametrize("options", [{"method": "kway"}, {"refine": True}])
def test_row_order_does_not_matter(options):
    counts, order = random_counts(5, 3000), np.random.default_rng(0).permutation(3000)
    a, b = (spectral.cluster(rows, 5, **options).labels for rows in (counts, counts[order]))
    assert same_partition(a[order], b)


@pytest.mark.parametrize("seed", range(3))
def test_after_refining_no_allowed_move_lowers_ncut(seed):
    counts = random_counts(seed, 80)
    q, start = 1.0 * counts @ counts.T, spectral.hierarchical(counts, 7, min_cluster_size=7)
    found = spectral.refine(counts, start)

    def score(labels):
        return dense_ncut(q, [np.flatnonzero(labels == k) for k in range(start.n_clusters)])

    assert found.ncut == pytest.approx(score(found.labels))
    assert found.ncut < start.ncut
    sizes = np.bincount(found.labels[found.labels >= 0])
    assert sizes.min() >= 7
    for node in np.flatnonzero((found.labels >= 0) & (sizes[found.labels] > 7)):
        for target in range(start.n_clusters):
            assert score(np.where(np.arange(80) == node, target, found.labels)) > found.ncut - 1e-12


def test_refining_beats_the_papers_code_by_four_per_cent(data):
    ds = xr.open_dataset(data / "gdp" / "north_atlantic_daily.nc")
    paper = {"drop_aground": False, "min_cluster_size": 1, "components": "largest"}
    out = ds.itinerary.cluster(20, refine=True, **paper)
    assert out.ncut <= 0.96 * 2.9066
    with pytest.raises(ValueError, match="no tree"):
        out.itinerary.cut(5)


def test_an_explicit_graph_is_cut_like_dense_brute_force():
    counts = random_counts(3, 120)
    q = 1.0 * counts @ counts.T
    *_, (labels, ncut) = dense_hierarchy(q, 5)
    found = spectral.hierarchical(spectral.ExplicitGraph.of(q), 5, min_cluster_size=1)
    assert same_partition(found.labels, labels)
    assert found.ncut == pytest.approx(ncut)


@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_a_kway_result_carries_the_singular_triplets_of_r(tmp_path, weights):
    ds = ragged(walks(150, spread=1.5))
    made = ds.itinerary.cluster(4, method="kway", min_cluster_size=1, weights=weights)
    made.itinerary.to_zarr(tmp_path / "a")
    out = xr.open_zarr(tmp_path / "a").compute()
    counts = dense_weighted(ds.itinerary.counts().data.todense(), weights)
    left = out.segment_embedding.values * np.sqrt(counts @ counts.sum(axis=0))[:, None]
    right = out.bin_singular_vector.values
    np.testing.assert_allclose(
        spectral.normalize(counts) @ right, left * out.singular_value.values, atol=1e-7
    )
    np.testing.assert_allclose(right.T @ right, np.eye(4), atol=1e-7)


def test_kway_keeps_a_small_sea_that_it_cannot_split():
    counts = block_diag(random_counts(0, 100), 50 * np.eye(4) + 1)
    assert spectral.kway(counts, 5, min_cluster_size=4).labels[100:].min() >= 0


@pytest.mark.parametrize("link", [1, 1e-3, 1e-6])
def test_dense_blocks_with_weak_links_have_the_spectrum_of_a_dense_svd(link):
    rng = np.random.default_rng(0)
    counts = block_diag(*rng.poisson(2.0, (6, 60, 50))).astype(float)
    counts[60 * np.arange(5), 50 * np.arange(1, 6)] = link * np.arange(1, 6)
    expected = np.linalg.svd(spectral.normalize(counts).toarray(), compute_uv=False)[:3] ** 2
    np.testing.assert_allclose(1 - spectral.spectrum(counts, 3).values, 1 - expected, 1e-3, 1e-14)
    assert same_partition(spectral.hierarchical(counts, 6).labels, np.arange(360) // 60)
