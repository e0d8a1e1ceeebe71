"""The clustering as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from xdrifter.common import IntArray, warn
from xdrifter.options import USUAL_CLUSTERS, Cut
from xdrifter.spectral.methods import cluster
from xdrifter.spectral.score import assign
from xdrifter.spectral.weights import affinities


class ItineraryClustering(ClusterMixin, BaseEstimator):
    """Cluster the rows of a matrix of counts G by normalized cuts of Q = GGᵀ.

    Parameters
    ----------
    n_clusters : int
        How many clusters to make. If fewer exist, those come back with a warning.
    method : {"hierarchical", "kway"}
        Algorithm 2 or 1 of Wichmann et al. (2020).
    min_cluster_size : int or "auto"
        Smaller groups of rows become outliers. ``"auto"`` is 0.2% of the rows and at least 2.
    components : {"all", "largest"}
        Whether every connected component starts as a cluster, or only the largest is kept.
    refine : bool
        Afterwards, move single rows between clusters while NCut falls.
    random_state : int, numpy.random.RandomState or None
        An integer gives the labels that ``ds.itinerary.cluster`` gives with it. Otherwise a seed
        is drawn from the generator or, for None, from NumPy's global one.
    weights : {"balanced", "counts"}
        Whether to even out crowded columns first, as in `weighted`.
    max_ncut : float, optional
        Stop before a split that would take NCut past this.
    rounding : {"degrees", "paper"}
        Whether K-way's k-means weighs rows by their degrees, as NCut does, or all alike.

    Attributes
    ----------
    labels_ : array of int
        Each row's cluster, or -1.
    status_ : array of int
        Each row's `Status`, which says why it has no cluster.
    n_clusters_ : int
        How many clusters were found.
    ncut_ : float
        Their normalized cut.
    partition_ : Partition
        All of the above, with the components, and the tree or spectrum where there is one.
    cluster_sums_ : sparse array
        The weighted rows of G summed by cluster, which `predict` compares new rows with.

    Examples
    --------
    >>> counts = [[4, 1, 0], [3, 1, 0], [5, 1, 0], [0, 1, 4], [0, 1, 3]]
    >>> ItineraryClustering(2).fit_predict(counts).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = USUAL_CLUSTERS,
        *,
        method: str = Cut.method,
        min_cluster_size: int | str = Cut.min_cluster_size,
        components: str = Cut.components,
        refine: bool = Cut.refine,
        random_state: int | np.random.RandomState | None = Cut.random_state,
        weights: str = Cut.weights,
        max_ncut: float | None = Cut.max_ncut,
        rounding: str = Cut.rounding,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.min_cluster_size = min_cluster_size
        self.components = components
        self.refine = refine
        self.random_state = random_state
        self.weights = weights
        self.max_ncut = max_ncut
        self.rounding = rounding

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array, sparse array or xarray.DataArray
            The matrix G, such as ``ds.itinerary.counts()`` returns. No entry may be negative.
        y : ignored
        """
        counts = validate_data(
            self, _unwrapped(X), accept_sparse="csr", ensure_non_negative=True, ensure_min_samples=2
        )
        found = cluster(
            counts,
            self.n_clusters,
            method=self.method,
            min_cluster_size=self.min_cluster_size,
            components=self.components,
            refine=self.refine,
            random_state=self._seed(),
            weights=self.weights,
            max_ncut=self.max_ncut,
            rounding=self.rounding,
        )
        self.partition_ = found
        self.labels_ = found.labels
        self.status_ = found.status
        self.n_clusters_ = found.n_clusters
        self.ncut_ = found.ncut
        self.cluster_sums_ = affinities(counts, found.labels, found.n_clusters, self.weights)
        if found.n_clusters < self.n_clusters and self.max_ncut is None:
            warn(
                f"Found {found.n_clusters} of the {self.n_clusters} clusters asked for: the rows "
                f"part no further with min_cluster_size={found.min_cluster_size}. Lower it, use "
                "finer bins, or ask for fewer clusters."
            )
        return self

    def predict(self, X: Any) -> IntArray:
        """Give each new row the cluster with most of its summed affinity, or -1 if it meets none.

        Parameters
        ----------
        X : array, sparse array or xarray.DataArray
            Counts on the same columns as the fitted G. Each call of ``counts()`` has columns of
            its own, so label another Dataset with ``out.itinerary.predict``.
        """
        check_is_fitted(self)
        counts = validate_data(
            self, _unwrapped(X), accept_sparse="csr", ensure_non_negative=True, reset=False
        )
        return assign(csr_array(counts), self.cluster_sums_)[0]

    def _seed(self) -> Any:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return check_random_state(self.random_state).randint(np.iinfo(np.int32).max)
        return self.random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def _unwrapped(matrix: Any) -> Any:
    """Open a DataArray and the `sparse.COO` inside it, which scikit-learn does not know."""
    matrix = matrix.data if hasattr(matrix, "dims") else matrix
    return matrix.tocsr() if hasattr(matrix, "to_scipy_sparse") else matrix
