"""Normalized-cut spectral clustering on SciPy sparse arrays.

The core knows nothing of xarray, Dask or geography. Its functions take a matrix G of counts, whose
rows are linked by Q = GGᵀ, or any `Graph`. Only `cluster` and the estimator weigh G first; to
score or refine their clusters, pass ``weighted(G)``.
"""

from xdrifter.spectral.eigen import Spectrum, spectrum
from xdrifter.spectral.factored import FactoredGraph, normalize
from xdrifter.spectral.graph import ExplicitGraph, Graph
from xdrifter.spectral.hierarchy import hierarchical
from xdrifter.spectral.methods import cluster
from xdrifter.spectral.partition import Partition, Status, Tree
from xdrifter.spectral.score import ncut, refine
from xdrifter.spectral.simultaneous import kway
from xdrifter.spectral.weights import weighted
lazy from xdrifter.spectral.estimator import ItineraryClustering

__all__ = [
    "ExplicitGraph",
    "FactoredGraph",
    "Graph",
    "ItineraryClustering",
    "Partition",
    "Spectrum",
    "Status",
    "Tree",
    "cluster",
    "hierarchical",
    "kway",
    "ncut",
    "normalize",
    "refine",
    "spectrum",
    "weighted",
]
