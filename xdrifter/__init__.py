"""Find the ocean's regions in drifter and particle trajectories.

Importing the package gives every `xarray.Dataset` the accessor ``ds.itinerary``.
"""

from xdrifter.accessor import ItineraryAccessor
from xdrifter.common import XdrifterWarning
from xdrifter.version import __version__
lazy from xdrifter import datasets, files, spectral
lazy from xdrifter.counts.equal_area import EqualArea
lazy from xdrifter.files import open_dataset

__all__ = [
    "EqualArea",
    "ItineraryAccessor",
    "XdrifterWarning",
    "__version__",
    "datasets",
    "files",
    "open_dataset",
    "spectral",
]
