"""Find the ocean's regions in drifter and particle trajectories."""

from xdrifter.common import XdrifterWarning
from xdrifter.version import __version__

__all__ = ["XdrifterWarning", "__version__"]
