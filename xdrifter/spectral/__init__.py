"""Normalized-cut spectral clustering on SciPy sparse arrays.

The core knows nothing of xarray, Dask or geography. Its functions take a matrix G of counts, whose
rows are linked by Q = GGᵀ, or any `Graph`.
"""

from xdrifter.spectral.factored import FactoredGraph, normalize
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.hierarchy import hierarchical
from xdrifter.spectral.partition import Partition, Status, Tree
from xdrifter.spectral.score import ncut

__all__ = [
    "FactoredGraph",
    "Graph",
    "Partition",
    "Status",
    "Tree",
    "hierarchical",
    "ncut",
    "normalize",
]
