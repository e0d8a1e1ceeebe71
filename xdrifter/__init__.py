"""Find the ocean's regions in drifter and particle trajectories.

Importing the package gives every `xarray.Dataset` the accessor ``ds.itinerary``.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xdrifter.accessor import ItineraryAccessor
from xdrifter.common import XdrifterWarning
from xdrifter.version import __version__

if TYPE_CHECKING:
    from xdrifter import datasets, files, spectral
    from xdrifter.counts.equal_area import EqualArea
    from xdrifter.files import open_dataset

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


def __getattr__(name: str) -> Any:
    """Import the rest on first use: Dask's arrays alone take half a second."""
    homes = {"open_dataset": "xdrifter.files", "EqualArea": "xdrifter.counts.equal_area"}
    if name in homes:
        return getattr(import_module(homes[name]), name)
    if name in ("datasets", "files", "spectral"):
        return import_module(f"xdrifter.{name}")
    raise AttributeError(f"module 'xdrifter' has no attribute {name!r}")
