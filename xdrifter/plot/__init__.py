"""The object behind ``out.itinerary.plot``. It documents, and delegates."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import xarray as xr
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from xdrifter.common import Array
from xdrifter.options import AUTO, BinSize, Counting, Duration
from xdrifter.plot.clusters import regions, segments, stability
from xdrifter.plot.comparison import comparison
from xdrifter.plot.coverage import coverage
from xdrifter.plot.diagrams import dendrogram, spectrum, sweep
from xdrifter.plot.exchange import exchange
from xdrifter.plot.passages import arrival, connectivity
from xdrifter.plot.plumes import animation, plume
from xdrifter.plot.sensitivity import sensitivity
from xdrifter.plot.skill import skill
from xdrifter.plot.survival import survival
from xdrifter.plot.tracks import tracks
from xdrifter.plot.trajectories import trajectories
from xdrifter.result import Result, holds_result
from xdrifter.result.legend import Legend


class Plots:
    """Maps and diagrams of a result. A cluster has the same colour in all of them."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    @cached_property
    def _result(self) -> Result:
        return Result.of(self._dataset)

    def colours(self) -> list[str]:
        """Return each cluster's colour, such as ``"#0072b2"``, for figures of your own."""
        return Legend.of(self._result).colours

    def regions(
        self,
        time: Any = None,
        *,
        depth: float | None = None,
        ax: Axes | None = None,
        coast: str | None = AUTO,
        legend: bool = True,
        numbers: bool = True,
        boundaries: bool = True,
    ) -> Axes:
        """Map the cluster of each bin; grey if only outliers visit it.

        Parameters
        ----------
        time : date, text or float, optional
            For a result with ``time_bins``, a time in the window to map. By default, the first.
        depth : float, optional
            For a result with ``depth_bins``, a depth in the layer to map. By default, the top one.
        ax : matplotlib.axes.Axes, optional
            A plain Axes, or a GeoAxes in any projection. Limits already set are kept. By default
            a new figure gets a projection that suits the data.
        coast : {"auto", "110m", "50m", "10m", None}
            The scale of Natural Earth's land. ``"110m"`` ships with xdrifter; cartopy downloads
            the finer ones on first use. None draws no land. ``"auto"`` downloads nothing: a map
            under 12° across gets a finer scale if cartopy already has it, or else no land.
        legend : bool
            Put a legend to the right of the map.
        numbers : bool
            Write each cluster's number on its region.
        boundaries : bool
            If the result has verdicts, draw them: a black line for a barrier, white for open
            water, red dashes where tracks end, and dots for too few drifters. Specks get no line.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return regions(self._result, time, depth, ax, coast, legend, numbers, boundaries)

    def start(
        self,
        *,
        ax: Axes | None = None,
        coast: str | None = AUTO,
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
        return segments(self._result, "start", ax, coast, legend, size)

    def end(
        self,
        *,
        ax: Axes | None = None,
        coast: str | None = AUTO,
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
        return segments(self._result, "end", ax, coast, legend, size)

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

    def spectrum(self, n: int = 20, *, ax: Axes | None = None) -> Axes:
        """Draw the leading singular values of R, or the eigenvalues after `almost_invariant`.

        A K-way result that stores `n` values shows those, which leave out what it set aside.
        Otherwise they are computed for the whole graph, where each component gives a 1.
        After `cluster_by_distance` it draws ``gap_eigenvalue``, and marks the gap that was chosen.

        Parameters
        ----------
        n : int
            How many values to draw. Zeros are left out.
        ax
            As in `dendrogram`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return spectrum(self._result, n, ax)

    def sensitivity(self, *, axes: Any = None) -> Any:
        """Draw the Dataset that `sensitivity` returned.

        Against the radius, the panels show the eigenvalues with the chosen gap, the number of
        structures, the gap's confidence, and the share of pairs that were kept.

        Parameters
        ----------
        axes : sequence or array of matplotlib.axes.Axes, optional
            One plain Axes for each panel. By default a new figure is made.

        Returns
        -------
        numpy.ndarray of matplotlib.axes.Axes
        """
        return sensitivity(self._dataset, axes)

    def sweep(self, split: int | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw NCut against the threshold of one split, as in Fig. B5a of Wichmann et al. (2020).

        The curve is the NCut of all clusters at that step, so its marked minimum is
        ``tree_ncut[split]``. A flat or double minimum means that the boundary is uncertain.

        Parameters
        ----------
        split : int, optional
            The label that the split made. By default the first split is drawn. After
            ``n_clusters="auto"``, the splits that were not kept can be drawn too.
        ax
            As in `dendrogram`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return sweep(self._result, split, ax)

    def tracks(
        self,
        n: int = 300,
        *,
        clusters: int | str | Sequence[int | str] | None = None,
        random_state: int = 0,
        ax: Axes | None = None,
        coast: str | None = AUTO,
        legend: bool = True,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
    ) -> Axes:
        """Map randomly chosen tracks as lines. This reads the fixes, and needs no result.

        Before clustering it draws the selected fixes of whole trajectories. A result gives the
        samples of segments, in their clusters' colours.

        A line breaks where samples lie over 2.5 times farther apart in time than is usual for it.

        Parameters
        ----------
        n : int
            How many trajectories to draw, or how many segments, shared evenly between the clusters.
        clusters : int, str or a sequence of them, optional
            The labels to draw, with -1 for the unlabelled segments and the background. By
            default, all but -1.
        random_state : int
            The same seed draws the same tracks.
        ax, coast, legend
            As in `regions`.
        geometry, drop_bad_fixes
            As in `counts`, before clustering. A result keeps its own.

        Returns
        -------
        matplotlib.axes.Axes
        """
        counting = Counting.among(locals())
        if not holds_result(self._dataset):
            if clusters is not None:
                raise ValueError("clusters= needs a result. Call cluster() first, or leave it out.")
            return trajectories(self._dataset, n, random_state, ax, coast, counting)
        if counting != Counting():
            raise ValueError(
                "A result keeps its own geometry and drop_bad_fixes. Leave them out, or pass them "
                "to cluster()."
            )
        return tracks(self._result, n, clusters, random_state, ax, coast, legend)

    def coverage(
        self,
        kind: str = "samples",
        *,
        bins: BinSize = 2,
        ax: Axes | None = None,
        coast: str | None = AUTO,
        legend: bool = True,
        step: Duration | None = Counting.step,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> Axes:
        """Map where the selected data lie, as in Fig. 1 of Wichmann et al. (2020).

        This reads the fixes, and needs no result.

        Parameters
        ----------
        kind : {"samples", "releases", "lifetime"}
            The samples in each bin, the trajectories released in it, or each release coloured by
            the time that the trajectory's selected fixes span. A release is as in `select`.
        bins
            As in `counts`.
        ax, coast
            As in `regions`.
        legend : bool
            Put a colour bar to the right of the map.
        step, geometry, drop_bad_fixes, drop_aground
            As in `counts`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return coverage(self._dataset, kind, ax, coast, legend, Counting.among(locals()))

    def stability(
        self,
        *,
        depth: float | None = None,
        ax: Axes | None = None,
        coast: str | None = AUTO,
        legend: bool = True,
    ) -> Axes:
        """Map the regions after `stability`, faded where replicates disagree.

        The parameters are those of `regions`.
        """
        return stability(self._result, depth, ax, coast, legend)

    def comparison(
        self, *, depth: float | None = None, axes: Any = None, coast: str | None = AUTO
    ) -> Array:
        """Map both results of `compare` in matched colours, and the bins that changed.

        Parameters
        ----------
        axes : sequence of three Axes, optional
        depth, coast
            As in `regions`.
        """
        return comparison(self._dataset, depth, axes, coast)

    def exchange(
        self,
        *,
        depth: float | None = None,
        ax: Axes | None = None,
        coast: str | None = AUTO,
        minimum: float | str = AUTO,
    ) -> Axes:
        """Map what `exchange` found, as arrows between the regions.

        The title says what is left out. A flow that under 5 drifters made is hollow. What goes
        elsewhere, outside all regions, stands under a region's name, with "?" if so few made it.

        Parameters
        ----------
        depth, ax, coast
            As in `regions`.
        minimum : float or "auto"
            The smallest probability that gets an arrow. By default each region gets its largest
            flows, until they hold 80% of what it passes to the others.
        """
        return exchange(self._dataset, depth, ax, coast, minimum)

    def survival(self, *, ax: Axes | None = None) -> Axes:
        """Draw the share of each region's water that has not yet left, from `exchange`.

        A dot marks the residence time, and a band the 95% interval.
        """
        return survival(self._dataset, ax)

    def plume(
        self, times: Duration | Sequence[Duration] | None = None, *, coast: str | None = AUTO
    ) -> Array:
        """Map what `forward` or `backward` found, as a density on one logarithmic scale.

        The scale reaches down far enough to show 99% of each map. Layers are summed.

        Parameters
        ----------
        times : duration or sequence of durations, optional
            Each gets the nearest stored map, whose own time is its title. By default, up to four.
        coast
            As in `regions`.

        Returns
        -------
        numpy.ndarray of matplotlib.axes.Axes
        """
        return plume(self._dataset, times, coast)

    def animation(
        self, path: str | PathLike[str] | None = None, *, coast: str | None = AUTO
    ) -> FuncAnimation:
        """Animate the maps of `plume`, in at most 48 frames.

        Parameters
        ----------
        path : str or path, optional
            A ``.gif`` file to write. In a notebook, show the animation's ``to_jshtml()``.
        coast
            As in `regions`.
        """
        return animation(self._dataset, path, coast)

    def arrival(self, *, coast: str | None = AUTO) -> Array:
        """Draw the arrival curve of `travel_time` beside a map of the route, and return both Axes.

        A band marks the curve's 95% interval, and a dot the median time of the water that arrives.
        """
        return arrival(self._dataset, coast)

    def connectivity(self, *, ax: Axes | None = None) -> Axes:
        """Draw the matrix of `connectivity`, with each share, its interval, and what is lost."""
        return connectivity(self._dataset, ax)

    def skill(self, *, coast: str | None = AUTO) -> Array:
        """Draw the errors of `skill` beside a map of the chain's memory, and return both Axes.

        Dots mark the bins in which the Markov assumption fails.
        """
        return skill(self._dataset, coast)
