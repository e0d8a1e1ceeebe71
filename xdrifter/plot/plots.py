"""The object behind ``out.itinerary.plot``. It documents, and delegates."""

import xarray as xr
from matplotlib.axes import Axes

from xdrifter.plot import clusters
from xdrifter.plot.dendrogram import dendrogram
from xdrifter.result import Result


class Plots:
    """Maps and diagrams of a result. A cluster has the same colour in all of them."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._result = Result.of(dataset)

    def regions(
        self,
        *,
        ax: Axes | None = None,
        coast: str | None = "110m",
        legend: bool = True,
        numbers: bool = True,
    ) -> Axes:
        """Map the cluster with most samples in each bin; grey if only outliers visit it.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            A plain Axes, or a GeoAxes in any projection. Limits already set are kept. By default
            a new figure gets a projection that suits the data.
        coast : {"110m", "50m", "10m", None}
            The scale of Natural Earth's land. ``"110m"`` ships with xdrifter; cartopy downloads
            the finer ones on first use. None draws no land.
        legend : bool
            Put a legend to the right of the map.
        numbers : bool
            Write each cluster's number on its region.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return clusters.regions(self._result, ax, coast, legend, numbers)

    def start(
        self,
        *,
        ax: Axes | None = None,
        coast: str | None = "110m",
        legend: bool = True,
        size: float | None = None,
    ) -> Axes:
        """Map where each segment starts, in its cluster's colour; grey if it has none.

        The points are drawn in a fixed random order, so that no cluster hides another.

        Parameters
        ----------
        ax, coast, legend
            As in `regions`.
        size : float, optional
            The area of a marker in points². By default it shrinks as the segments multiply.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return clusters.segments(self._result, "start", ax, coast, legend, size)

    def end(
        self,
        *,
        ax: Axes | None = None,
        coast: str | None = "110m",
        legend: bool = True,
        size: float | None = None,
    ) -> Axes:
        """Map where each segment ends, in its cluster's colour; grey if it has none.

        Parameters
        ----------
        ax, coast, legend, size
            As in `start`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return clusters.segments(self._result, "end", ax, coast, legend, size)

    def dendrogram(self, *, ax: Axes | None = None) -> Axes:
        """Draw the hierarchy of splits, as in Fig. 6c of Wichmann et al. (2020).

        Each split is drawn at the normalized cut after it, which grows downwards. Seas that share
        no bin are joined by a dashed line at 0. Under each leaf is its number of segments.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            A plain Axes. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return dendrogram(self._result, ax)
