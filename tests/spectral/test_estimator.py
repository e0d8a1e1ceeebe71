"""`ItineraryClustering` behaves as scikit-learn expects, and agrees with the accessor."""

import numpy as np
import pytest
from made_up import balanced_votes, dense_weighted
from scipy.sparse import coo_matrix, csc_array, csr_array
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from xdrifter import XdrifterWarning
from xdrifter.datasets import double_gyre
from xdrifter.spectral import ItineraryClustering, Status

METHODS = ["hierarchical", "kway"]
CANNOT_APPLY = {"check_clustering": "It fits negative values, in spite of the positive_only tag."}
SEAS = np.repeat([0, 1, 2], [30, 20, 10])


@pytest.fixture
def counts():
    """Three seas of four bins each, with a few strays between them."""
    at_home = SEAS[:, None] == np.arange(12) // 4
    return np.random.default_rng(0).poisson(np.where(at_home, 8, 0.2))


@pytest.mark.filterwarnings("ignore:Found . of the:xdrifter.XdrifterWarning")
@parametrize_with_checks(
    [ItineraryClustering(2), ItineraryClustering(2, method="kway", refine=True)],
    expected_failed_checks=lambda _: CANNOT_APPLY,
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "container", [np.array, np.ndarray.tolist, csr_array, csc_array, coo_matrix]
)
@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_finds_planted_clusters_in_any_container(counts, container, method, weights):
    model = ItineraryClustering(3, method=method, weights=weights).fit(container(counts))
    matrix = dense_weighted(counts, weights)
    links = matrix @ matrix.T
    cut = sum(links[k == SEAS][:, k != SEAS].sum() / links[k == SEAS].sum() for k in range(3))
    assert adjusted_rand_score(SEAS, model.labels_) == 1
    assert model.ncut_ == pytest.approx(cut)
    assert (model.n_clusters_, model.n_features_in_) == (3, 12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("refine", [False, True])
def test_gives_the_accessors_labels_from_its_counts(method, refine):
    ds = double_gyre(30, 15, periods=5)
    options = {"method": method, "refine": refine, "min_cluster_size": 30, "random_state": 3}
    model = ItineraryClustering(6, **options).fit(ds.itinerary.counts(bins=0.1))
    out = ds.itinerary.cluster(6, bins=0.1, **options)
    np.testing.assert_array_equal(model.labels_, out.segment_cluster)
    assert model.ncut_ == pytest.approx(out.ncut.item())


def test_ends_a_pipeline(counts):
    visits = [{f"bin {i}": n for i, n in enumerate(row) if n} for row in counts]
    pipeline = make_pipeline(DictVectorizer(), ItineraryClustering())
    labels = pipeline.set_params(itineraryclustering__n_clusters=3).fit_predict(visits)
    assert adjusted_rand_score(SEAS, labels) == 1


def test_status_says_why_a_row_has_no_cluster():
    counts = np.eye(3)[[0, 0, 0, 1, 1, 2]] * [1, 1, 0]
    model = ItineraryClustering(1, components="largest").fit(counts)
    assert model.labels_.tolist() == [0, 0, 0, -1, -1, -1]
    assert model.status_.tolist() == [Status.CLUSTERED] * 3 + [Status.COMPONENT_LEFT_OUT] * 3


@pytest.mark.parametrize("method", METHODS)
def test_warns_when_fewer_clusters_exist(method):
    with pytest.warns(XdrifterWarning, match="Found 2 of the 4 clusters"):
        model = ItineraryClustering(4, method=method).fit(np.repeat(np.eye(2), 10, axis=0))
    assert model.n_clusters_ == 2


def test_draws_its_seed_from_a_generator_or_from_numpy(counts):
    generator = np.random.RandomState(0)
    for source in (generator, None):
        labels = ItineraryClustering(3, method="kway", random_state=source).fit_predict(counts)
        assert adjusted_rand_score(SEAS, labels) == 1
    assert generator.rand() != np.random.RandomState(0).rand()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("method", "kmeans"),
        ("min_cluster_size", 0.5),
        ("components", "some"),
        ("refine", "no"),
        ("random_state", -1),
        ("weights", "even"),
        ("max_ncut", -1),
    ],
)
def test_names_a_bad_option(counts, name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*{value}"):
        ItineraryClustering(**{name: value}).fit(counts)


@pytest.mark.parametrize("container", [np.array, csr_array, coo_matrix])
@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_predicts_the_cluster_with_most_affinity(counts, container, weights):
    model = ItineraryClustering(3, weights=weights).fit(np.pad(counts, [(0, 0), (0, 1)]))
    new = np.random.default_rng(1).poisson(2, (40, 13))
    new[0] = np.eye(13)[12]
    votes = balanced_votes(counts)
    links = new[:, :12] @ (counts if weights == "counts" else votes / votes.sum(axis=0)).T
    expected = np.argmax([links[:, model.labels_ == k].sum(axis=1) for k in range(3)], axis=0)
    assert model.predict(container(new)).tolist() == [-1, *expected[1:]]
