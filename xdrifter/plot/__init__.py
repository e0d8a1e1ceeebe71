"""Maps and diagrams of a result. This package is imported, with matplotlib, on first use."""

from xdrifter.plot.plots import Plots

__all__ = ["Plots"]
