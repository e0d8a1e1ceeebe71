"""Find the ocean's regions in drifter and particle trajectories.

Importing the package gives every `xarray.Dataset` the accessor ``ds.itinerary``.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xdrifter.accessor import ItineraryAccessor
from xdrifter.bins import EqualArea
from xdrifter.common import XdrifterWarning
from xdrifter.files import open_dataset
from xdrifter.version import __version__

if TYPE_CHECKING:
    from xdrifter import datasets, spectral

__all__ = [
    "EqualArea",
    "ItineraryAccessor",
    "XdrifterWarning",
    "__version__",
    "datasets",
    "open_dataset",
    "spectral",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "spectral"):
        return import_module(f"xdrifter.{name}")
    raise AttributeError(f"module 'xdrifter' has no attribute {name!r}")
