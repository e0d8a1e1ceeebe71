"""The ``ds.itinerary`` accessor. It keeps no state: it documents, and delegates."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import pandas as pd
import xarray as xr
lazy from numpy.typing import ArrayLike

from xdrifter.options import AUTO, RESAMPLES, BinSize, Closeness, Counting, Cut, Duration, Periods
lazy from xdrifter.analysis.annotation import annotate
lazy from xdrifter.analysis.boundaries import boundaries
lazy from xdrifter.analysis.comparison import compare
lazy from xdrifter.analysis.exchange import exchange
lazy from xdrifter.analysis.prediction import predict
lazy from xdrifter.analysis.sensitivity import sensitivity
lazy from xdrifter.analysis.stability import stability
lazy from xdrifter.explore import Explorer, explore
lazy from xdrifter.export.geojson import to_geojson
lazy from xdrifter.export.graphs import to_networkx
lazy from xdrifter.export.overview import overview
lazy from xdrifter.export.printouts import main_figures, printout
lazy from xdrifter.export.report import write_report
lazy from xdrifter.locations import StorageOptions
lazy from xdrifter.methods import AlmostInvariant, ByDistance, Itinerary
lazy from xdrifter.plot import Plots
lazy from xdrifter.result.regions import regions
lazy from xdrifter.result.runs import attach, counts_array, cut, recipe_of_counts, run
lazy from xdrifter.result.summary import summary
lazy from xdrifter.store import write_result
lazy from xdrifter.tracks.selection import Criterion, select
lazy from xdrifter.transport.model import Model, transport
lazy from xdrifter.transport.passages import connectivity, travel_time
lazy from xdrifter.transport.plumes import backward, forward
lazy from xdrifter.transport.skill import skill


def _defaults_from_counts[**P](call: Callable[P, xr.Dataset]) -> Callable[P, xr.Dataset]:
    """Let the options that a call leaves out follow those of its ``counts=``."""

    @wraps(call)
    def with_defaults(*arguments: P.args, **keywords: P.kwargs) -> xr.Dataset:
        if (counts := keywords.get("counts")) is not None:
            for name, value in recipe_of_counts(counts).counting.arguments().items():
                keywords.setdefault(name, value)
        return call(*arguments, **keywords)

    return with_defaults


@xr.register_dataset_accessor("itinerary")
class ItineraryAccessor:
    """Find regions in the trajectories of a Dataset, and work with the result.

    Examples
    --------
    The methods' examples go on from these simulated drifters and this result.

    >>> import xdrifter
    >>> ds = xdrifter.datasets.simulated_ocean(300)
    >>> out = ds.itinerary.cluster(4, bins=4)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    def __repr__(self) -> str:
        try:
            return overview(self._dataset)
        except ValueError as error:
            return f"<xdrifter itinerary: cannot use this Dataset>\n{error}"

    def _repr_html_(self) -> str | None:
        try:
            found = printout(self._dataset)
        except ValueError:
            return None  # The notebook then shows the text, which gives the cause.
        return found.html() if found else None

    def select(
        self,
        *,
        released_in: Any = None,
        within: Any = None,
        time: slice | None = None,
        months: Any = None,
        drogue: str | None = None,
        where: Any = None,
        geometry: str = Counting.geometry,
    ) -> xr.Dataset:
        """Choose the fixes that later calls use. It is lazy, and calls can be chained.

        Parameters
        ----------
        released_in : region, optional
            Keep whole trajectories by their first good fix; the latest, in a backward run. A
            region is a box ``(west, east, south, north)``, which may cross the date line, a
            shapely polygon, or ``"north_atlantic"``. Its edges belong to it.
        within : region, optional
            Keep the fixes in a region.
        time : slice, optional
            Keep a period, both ends included: ``slice("1995", "2004-06")``.
        months : int or sequence of int, optional
            Keep these months, from 1 to 12. A segment then never spans two seasons.
        drogue : {"drogued", "undrogued", "unknown"}, optional
            Keep fixes by the state of the drogue. Unknown never counts as undrogued.
        where : array of bool, optional
            One value for each trajectory, or for each fix. Values labelled by id are aligned.
        geometry : {"auto", "sphere", "plane"}
            As in `counts`.

        Returns
        -------
        xarray.Dataset
            The same rows, plus the lazy mask ``itinerary_selected``.

        Examples
        --------
        >>> winter = ds.itinerary.select(months=[12, 1, 2])
        >>> winter.sizes == ds.sizes
        True
        """
        given = {
            "released_in": released_in,
            "within": within,
            "time": time,
            "months": months,
            "drogue": drogue,
            "where": where,
        }
        criteria = [Criterion(name, value) for name, value in given.items() if value is not None]
        return select(self._dataset, criteria, geometry)

    def counts(
        self,
        *,
        bins: BinSize = Counting.bins,
        step: Duration | None = Counting.step,
        segment: Duration | None = Counting.segment,
        time_bins: Duration | None = Counting.time_bins,
        depth_bins: ArrayLike | None = Counting.depth_bins,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.DataArray:
        """Count how often each segment of a trajectory is sampled in each bin.

        Left at ``"auto"``, `bins`, `step` and `segment` are the paper's 1°, one day and 365 days
        where those suit the data. Elsewhere they are round values that follow from the tracks'
        extent, speed, lifetimes and number, before any selection, and from those that you give.

        Parameters
        ----------
        bins : float, (float, float), dict, str or EqualArea
            The size of the bins, in degrees on the sphere; their edges, as in
            ``{"lon": [...], "lat": [...]}``; or an equal-area grid, as ``"100km"``.
        step : str, timedelta, float or None
            Each trajectory gives one sample per `step`; None takes every fix. Numbers are in the
            units of ``time``.
        segment : str, timedelta, float or None
            Trajectories are cut into segments of this length; None leaves them whole.
        time_bins : str, timedelta, float or None
            Make each bin a new column in every window of this length, counted from the earliest
            selected fix. Segments are then linked only where they meet at about the same time,
            which finds structures that move. An automatic `step` is at most this long.
        depth_bins : sequence of float, optional
            The edges of layers, counted downward in the units of the Dataset's depth or pressure.
            Each bin then lies in one layer, and samples beyond the edges are dropped.
        geometry : {"auto", "sphere", "plane"}
            ``"auto"`` is the sphere for longitude and latitude, and the plane for x and y.
        drop_bad_fixes : bool
            Drop positions that the file flags as bad, fills at (0, 0), lone spikes that no
            drifter could make, and lone clock errors such as 1970. Each reason has its tally.
        drop_aground : bool or float
            Keep only the first sample of a drifter that goes nowhere for 14 days or more, judged
            against its own motion and scatter. A number is a fixed speed instead, in km a day.

        Returns
        -------
        xarray.DataArray
            The matrix G on ``(segment, bin)``, backed by `sparse.COO`, with visited bins only.

        Examples
        --------
        >>> ds.itinerary.counts(bins=2, segment="90D").dims
        ('segment', 'bin')
        """
        return counts_array(self._dataset, Counting.among(locals()))

    @_defaults_from_counts
    def cluster(
        self,
        n_clusters: int | str = Cut.n_clusters,
        *,
        weights: str = Cut.weights,
        max_ncut: float | None = Cut.max_ncut,
        method: str = Cut.method,
        rounding: str = Cut.rounding,
        min_cluster_size: int | str = Cut.min_cluster_size,
        components: str = Cut.components,
        refine: bool = Cut.refine,
        random_state: int = Cut.random_state,
        counts: xr.DataArray | None = None,
        bins: BinSize = Counting.bins,
        step: Duration | None = Counting.step,
        segment: Duration | None = Counting.segment,
        time_bins: Duration | None = Counting.time_bins,
        depth_bins: ArrayLike | None = Counting.depth_bins,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.Dataset:
        """Group the segments that visit the same bins, by normalized cuts.

        Parameters
        ----------
        n_clusters : int or "auto"
            How many clusters to make. If fewer exist, those come back with a warning. ``"auto"``
            splits as far as the drifters show a barrier, reads the fixes a second time, and adds
            the verdicts of `boundaries`. With `time_bins` it is 10.
        weights : {"balanced", "counts"}
            Even out crowded bins, so that cuts follow the flow and not the deployments, or cut
            the plain counts, as the paper does.
        max_ncut : float, optional
            Stop before a split that would take NCut past this, which is the paper's rule. It
            takes the place of the evidence in ``"auto"``.
        method : {"hierarchical", "kway"}
            Split one cluster at a time, which gives a tree, or embed the segments by the singular
            vectors of R and run k-means: Algorithms 2 and 1 of Wichmann et al. (2020).
        rounding : {"degrees", "paper"}
            Whether K-way's k-means weighs segments by their degrees, which gives a lower NCut, or
            all alike, as the paper does.
        min_cluster_size : int or "auto"
            Smaller groups of segments become outliers. ``"auto"`` is 0.2% of the segments and at
            least 2; 1 sets nothing aside.
        components : {"all", "largest"}
            Whether every separate sea starts as a cluster, or only the largest is kept.
        refine : bool
            Afterwards, move single segments between clusters while NCut falls. The result then
            has no tree.
        random_state : int
            The same input and seed give the same labels.
        counts : xarray.DataArray, optional
            A G that `counts` returned for this Dataset. The fixes are then not counted again,
            so later edits to them may go unnoticed; other ids, sizes or options are an error.
        bins, step, segment, time_bins, depth_bins, geometry, drop_bad_fixes, drop_aground
            As in `counts`.

        Returns
        -------
        xarray.Dataset
            This Dataset plus the result's variables, such as ``segment_cluster``, ``cluster``,
            ``obs_cluster`` and ``bin_cluster``. Labels count from 0, and -1 means none.

        Examples
        --------
        >>> ds.itinerary.cluster(3, bins=4).cluster_size.size
        3
        """
        return run(self._dataset, Itinerary(Cut.among(locals())), Counting.among(locals()), counts)

    def almost_invariant(
        self,
        n_clusters: int,
        *,
        lag: Duration,
        max_ncut: float | None = Cut.max_ncut,
        method: str = Cut.method,
        rounding: str = Cut.rounding,
        min_cluster_size: int | str = Cut.min_cluster_size,
        components: str = Cut.components,
        random_state: int = Cut.random_state,
        bins: BinSize = Counting.bins,
        step: Duration | None = Counting.step,
        segment: Duration | None = Counting.segment,
        time_bins: Duration | None = Counting.time_bins,
        depth_bins: ArrayLike | None = Counting.depth_bins,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.Dataset:
        """Find the sets of bins that trajectories seldom leave within `lag`.

        The transitions C between bins are counted, and the graph (C + Cᵀ)/2 is cut, which
        maximises Froyland's coherence ratio (Wichmann et al. 2020, Appendix A). Each segment
        takes the cluster of most of its samples, so a small set may win no segment.

        Parameters
        ----------
        n_clusters, max_ncut, method, rounding, min_cluster_size, components, random_state
            As in `cluster`, but the nodes are bins, and sizes count bins.
        lag : str, timedelta or float
            The time between the two ends of a transition: a multiple of ``step``.
        bins, step, segment, time_bins, depth_bins, geometry, drop_bad_fixes, drop_aground
            As in `counts`.

        Examples
        --------
        >>> ds.itinerary.almost_invariant(3, lag="30D", bins=4).bin_status.dims
        ('bin',)
        """
        by_transitions = AlmostInvariant(Cut.among(locals()), lag)
        return run(self._dataset, by_transitions, Counting.among(locals()))

    def cluster_by_distance(
        self,
        radius: float,
        *,
        distance: str = Closeness.distance,
        n_clusters: int | None = Closeness.n_clusters,
        period: Periods = Closeness.period,
        offset: float | str = Closeness.offset,
        max_gap: Duration = Closeness.max_gap,
        min_overlap: float = Closeness.min_overlap,
        random_state: int = Cut.random_state,
        bins: BinSize = Counting.bins,
        step: Duration | None = Counting.step,
        segment: Duration | None = Counting.segment,
        time_bins: Duration | None = Counting.time_bins,
        depth_bins: ArrayLike | None = Counting.depth_bins,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.Dataset:
        """Find groups of trajectories that stay close together (Hadjighasem et al. 2016).

        Trajectories in none of them are the background, with label -1. Unless the groups move
        together, all are background and there is no cluster. The cost grows with the square of
        their number; ``cluster(time_bins=...)`` finds like structures at linear cost.

        Parameters
        ----------
        radius : float
            Pairs further apart than this are not linked. In km on the sphere.
        distance : {"mean", "max"}
            Whether a pair's distance is its mean or its maximum over time.
        n_clusters : int, optional
            The number of structures. By default the largest gap among 20 eigenvalues decides.
            A given number is kept, with a warning if the groups may be chance.
        period : (float or None, float or None), optional
            The periods of x and y on the plane.
        offset : float or "auto"
            Added to every degree, so that loosely linked trajectories fade into the background.
            ``"auto"`` is the mean degree.
        max_gap : str, timedelta, float or "auto"
            Tracks are interpolated to common times, but not across longer gaps than this.
        min_overlap : float
            The share of the window for which both tracks of a pair must exist.
        random_state : int
            The same input and seed give the same labels.
        bins, step, segment, time_bins, depth_bins, geometry, drop_bad_fixes, drop_aground
            As in `counts`, but `step` spaces the common times, the bins serve only the maps, and
            there are no segments or layers.

        Examples
        --------
        >>> jet = xdrifter.datasets.bickley_jet()
        >>> vortices = jet.itinerary.cluster_by_distance(2, period=(jet.attrs["period"], None))
        >>> vortices.cluster_size.size
        6
        """
        return run(self._dataset, ByDistance(Closeness.among(locals())), Counting.among(locals()))

    def cut(self, n_clusters: int) -> xr.Dataset:
        """Return a hierarchical result with fewer clusters, as a direct run would give it.

        Clusters that remain keep their labels, and so their colours. After ``n_clusters="auto"``
        there may also be more, up to 30.

        Examples
        --------
        >>> out.itinerary.cut(2).cluster_size.size
        2
        """
        return cut(self._dataset, n_clusters)

    def annotate(
        self,
        names: Mapping[Any, str | None] | None = None,
        colours: Mapping[Any, Any] | None = None,
    ) -> xr.Dataset:
        """Name the regions of a result or an exchange, and choose their colours.

        Both carry through plots, tables, GeoJSON, the explorer, the report and `to_zarr`. `cut`
        drops the name of a region that it joins to another, or splits.

        Parameters
        ----------
        names : dict, optional
            A name for some of the labels. None takes one away.
        colours : dict, optional
            A Matplotlib colour for some of the labels or names. None takes one away. The other
            regions get colours that look unlike their neighbours', also to colour-blind readers.

        Examples
        --------
        >>> named = out.itinerary.annotate({0: "Gyre"}, colours={"Gyre": "navy"})
        >>> named.itinerary.summary().name.tolist()
        ['Gyre', '', '', '']
        """
        return annotate(self._dataset, names, colours)

    def attach(self, result: xr.Dataset) -> xr.Dataset:
        """Return this archive joined to a result that was saved in a side store.

        The archive must hold the same ids and row sizes in the same order. ``obs_cluster`` comes
        back too, lazily.
        """
        return attach(self._dataset, result)

    def regions(self, time: Any = None, depth: float | None = None) -> xr.DataArray:
        """Return the cluster that prevails in each bin, on a grid, with -1 for none.

        Parameters
        ----------
        time : date, text or float, optional
            For a result with ``time_bins``, a time in the window to return. Without it, all
            windows come back along a ``time`` dimension.
        depth : float, optional
            Likewise for a result with ``depth_bins``, and its layers.

        Examples
        --------
        >>> out.itinerary.regions().dims
        ('lat', 'lon')
        """
        return regions(self._dataset, time, depth)

    def boundaries(self) -> xr.Dataset:
        """Judge which boundaries hold water back. This reads the fixes, unless it was done.

        The *leak* is how often drifters cross a boundary, as a share of how often the motion
        around it would carry them across. No drifter votes on the map on which it is followed.

        Returns
        -------
        xarray.Dataset
            The result plus, for each pair of regions that touch, ``boundary_first``,
            ``boundary_second``, ``boundary_leak`` with its 95% interval in ``_low`` and
            ``_high``, ``boundary_drifters``, and ``boundary_verdict``: ``"barrier"``, ``"open"``,
            ``"tracks_end"`` or ``"too_few"``.

        Examples
        --------
        >>> walled = xdrifter.datasets.random_flights(walls=[15]).itinerary.cluster(2)
        >>> walled.itinerary.boundaries().boundary_verdict.values.tolist()
        ['barrier']
        """
        return boundaries(self._dataset)

    def stability(self, n: int = 100, *, random_state: int = 0) -> xr.Dataset:
        """Cluster random halves of the drifters again, to see how repeatable the clusters are.

        A cut through noise can be repeatable too. `boundaries` says whether it holds water back.

        Parameters
        ----------
        n : int
            The number of replicates. They run on the active Dask scheduler, from G alone;
            a result of `almost_invariant` also needs its fixes.
        random_state : int
            The same seed draws the same halves.

        Returns
        -------
        xarray.Dataset
            The result plus ``bin_confidence``, ``segment_confidence`` and ``cluster_stability``,
            all from 0 to 1.

        Examples
        --------
        >>> out.itinerary.stability(n=4).cluster_stability.shape
        (4,)
        """
        return stability(self._dataset, n, random_state)

    def sensitivity(
        self, *, bins: Any = None, n_clusters: Any = None, radius: Any = None, **options: object
    ) -> xr.Dataset:
        """Cluster with several settings, from one read of the fixes, and tabulate the evidence.

        Parameters
        ----------
        bins : sequence, optional
            Values of `bins` for `cluster`.
        n_clusters : sequence of int, optional
            By default 2 to 20.
        radius : sequence of float, optional
            Radii for `cluster_by_distance`, which is then used instead. Distances are computed
            once, and `n_clusters` is one number or None.
        **options
            The method's other options. On a result they default to its own.

        Examples
        --------
        >>> ds.itinerary.sensitivity(bins=[4, 8], n_clusters=[2, 3, 4]).ncut.shape
        (2, 3)
        """
        return sensitivity(self._dataset, bins, n_clusters, radius, options)

    def compare(
        self, result: xr.Dataset, *, permutations: int = 0, random_state: int = 0
    ) -> xr.Dataset:
        """Match another result's clusters to this one's, and show where they differ.

        Parameters
        ----------
        result : xarray.Dataset
            A result on the same grid, such as that of another season or decade.
        permutations : int
            How often to deal whole drifters out at random and cluster again, to test whether the
            two differ by more than sampling does. 0 skips the test.
        random_state : int
            Seeds the permutations.

        Returns
        -------
        xarray.Dataset
            With the matched labels, the ``overlap`` table, ``adjusted_rand`` over the bins that
            both sampled and, with permutations, ``p_value`` and ``bin_change_supported``.

        Examples
        --------
        >>> float(out.itinerary.compare(out).adjusted_rand)
        1.0
        """
        return compare(self._dataset, result, permutations, random_state)

    def predict(self, trajectories: xr.Dataset) -> xr.Dataset:
        """Label new trajectories, with this result's own bins and sampling.

        Returns
        -------
        xarray.Dataset
            A result on `trajectories`, with ``segment_membership`` in each cluster and
            ``segment_known_share``. A segment that meets no cluster gets -1.

        Examples
        --------
        >>> new = xdrifter.datasets.simulated_ocean(10, random_state=1)
        >>> out.itinerary.predict(new).cluster.shape
        (10,)
        """
        return predict(self._dataset, trajectories)

    def exchange(
        self,
        lag: Duration,
        regions: Mapping[str, Any] | None = None,
        *,
        step: Duration | None = Counting.step,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.Dataset:
        """Measure how water passes between regions, and how long it stays. This reads the fixes.

        Parameters
        ----------
        lag : str, timedelta or float
            The time after which the ``probability`` holds: a multiple of ``step``.
        regions : dict, optional
            Names, each with a box or polygon as in `select`. They may touch but not overlap, and
            need no clustering. By default the regions are those of this result.
        step, geometry, drop_bad_fixes, drop_aground
            As in `counts`, for named `regions`. A result keeps its own.

        Returns
        -------
        xarray.Dataset
            The ``probability`` from each region to each, the ``survival`` of the water in each,
            and its median, the ``residence_time``. All have a 95% interval by drifter in ``_low``
            and ``_high``. Where the tracks ran out before half had left,
            ``residence_time_is_lower_bound`` is true. ``elsewhere`` is the share that ends outside
            all regions, as by leaving a selected area.

        Examples
        --------
        >>> out.itinerary.exchange("30D").probability.dims
        ('origin', 'destination')
        >>> boxes = {"south": (-80, 0, 10, 35), "north": (-80, 0, 35, 60)}
        >>> ds.itinerary.exchange("30D", boxes).origin.values.tolist()
        ['south', 'north']
        """
        return exchange(self._dataset, lag, regions, Counting.among(locals()))

    def transport(
        self,
        lag: Duration = AUTO,
        *,
        seasons: int | Sequence[Sequence[int]] = 1,
        bins: BinSize = Counting.bins,
        step: Duration | None = Counting.step,
        depth_bins: ArrayLike | None = Counting.depth_bins,
        geometry: str = Counting.geometry,
        drop_bad_fixes: bool = Counting.drop_bad_fixes,
        drop_aground: bool | float = Counting.drop_aground,
    ) -> xr.Dataset:
        """Build a Markov model of where water goes within `lag`. This reads the fixes.

        Ask it with `forward`, `backward`, `travel_time` and `connectivity`, and see with `skill`
        how far to trust it. It knows nothing of beaching.

        Parameters
        ----------
        lag : str, timedelta or float
            The model's time step: a multiple of ``step``. ``"auto"`` is at least five times the
            memory of the drifters' velocity, as far as their lifetimes allow.
        seasons : int or lists of months
            Give each season its own transitions. A number parts the year evenly from December.
        bins, step, depth_bins, geometry, drop_bad_fixes, drop_aground
            As in `counts`, but automatic bins grow until they hold enough drifters.

        Returns
        -------
        xarray.Dataset
            A plain Dataset, which ``to_netcdf`` or ``to_zarr`` saves. It needs no archive.

        Examples
        --------
        >>> model = ds.itinerary.transport("30D")
        >>> plume = model.itinerary.forward((-60, 35), "2Y")
        >>> plume.share.dims
        ('time', 'bin')
        """
        return transport(self._dataset, lag, seasons, Counting.among(locals()))

    def forward(
        self,
        source: Any,
        duration: Duration,
        *,
        month: int | None = None,
        every: Duration | None = None,
    ) -> xr.Dataset:
        """Ask a `transport` model where the water of a place goes.

        Parameters
        ----------
        source : place
            A region as in `select`, a point ``(lon, lat)`` or ``(lon, lat, depth)``,
            ``"everywhere"``, or amounts on the model's bins. Water fills a region evenly by area.
        duration : str, timedelta or float
            At least one lag, and ``"10Y"`` is ten years of 365.25 days. Between two lags the
            answer is interpolated.
        month : int, optional
            For a seasonal model, the month in whose middle the water is released.
        every : str, timedelta or float, optional
            Keep a map about this often, and the last. By default there is one for each lag.

        Returns
        -------
        xarray.Dataset
            ``share(time, bin)`` and ``lost(time)``, which sum to 1. Lost water has gone where too
            few drifters were seen. ``time`` is the time since the release.
        """
        return forward(Model.of(self._dataset), source, duration, month, every)

    def backward(
        self,
        target: Any,
        duration: Duration,
        *,
        prior: Any = "everywhere",
        month: int | None = None,
        every: Duration | None = None,
    ) -> xr.Dataset:
        """Ask a `transport` model where the water in a place came from, by Bayes' rule.

        Parameters
        ----------
        target, duration, every
            As `source`, `duration` and `every` in `forward`.
        prior : place
            Where the water might have started: by default anywhere known, evenly by area.
        month : int, optional
            For a seasonal model, the month in whose middle the water is in the target.

        Returns
        -------
        xarray.Dataset
            ``share(time, bin)``, the chance of each origin that long before, and the ``prior``.
            ``lost`` is 1 at times when no known bin can be the origin, and otherwise 0.
        """
        return backward(Model.of(self._dataset), target, duration, prior, month, every)

    def travel_time(
        self,
        source: Any,
        target: Any,
        within: Duration,
        *,
        month: int | None = None,
        resamples: int = RESAMPLES,
        random_state: int = 0,
    ) -> xr.Dataset:
        """Ask a `transport` model how much water gets from one place to another, and how soon.

        Water has arrived once it touches the target, also between the two ends of a lag.

        Parameters
        ----------
        source, target, within, month
            Places, a duration and a month as in `forward`.
        resamples : int
            How often to weigh whole drifters at random, for the intervals. 0 leaves those out.
        random_state : int
            The same seed gives the same intervals.

        Returns
        -------
        xarray.Dataset
            The share that has ``arrived(time)``, and the ``median_time`` of those that do, in days,
            both with a 95% interval in ``_low`` and ``_high``. ``route(bin)`` is the mean time
            that they spend in each bin on the way.
        """
        model = Model.of(self._dataset)
        return travel_time(model, source, target, within, month, resamples, random_state)

    def connectivity(
        self,
        regions: Mapping[str, Any],
        duration: Duration,
        *,
        month: int | None = None,
        resamples: int = RESAMPLES,
        random_state: int = 0,
    ) -> xr.Dataset:
        """Ask a `transport` model how much of each region's water is in each after a time.

        Parameters
        ----------
        regions : dict
            Names, each with a place as in `forward`.
        duration, month, resamples, random_state
            As in `forward` and `travel_time`.

        Returns
        -------
        xarray.Dataset
            ``probability(origin, destination)``, with a 95% interval in ``_low`` and ``_high``.
        """
        model = Model.of(self._dataset)
        return connectivity(model, regions, duration, month, resamples, random_state)

    def skill(
        self, horizons: Sequence[Duration] | None = None, *, random_state: int = 0
    ) -> xr.Dataset:
        """Score a `transport` model's forecasts on drifters that it has not seen.

        Each fifth of the drifters is forecast by a model of the others.

        Parameters
        ----------
        horizons : sequence of durations, optional
            Multiples of the lag. By default 1, 2, 3, 6 and 12 lags, as far as the tracks last.
        random_state : int
            Seeds the fifths and the forecasts.

        Returns
        -------
        xarray.Dataset
            The ``error`` of the model, of plain diffusion and of staying put; the model's
            ``skill`` against those two; the ``spread`` of its water over the drifters'; and the
            ``memory`` that a Markov chain should not have, with ``bin_markov_fails`` as its map.
        """
        return skill(Model.of(self._dataset), horizons, random_state)

    def summary(self, *, drogue: bool = False) -> pd.DataFrame:
        """Return a table with one row for each cluster.

        If the result has verdicts, the columns ``barrier``, ``open``, ``tracks_end`` and
        ``too_few`` list the neighbours whose boundary has each.

        On what `exchange`, `compare`, `sensitivity` or a question to a `transport` model returns,
        it gives the numbers of the first table that ``print(found.itinerary)`` shows, in full.

        Parameters
        ----------
        drogue : bool
            Add the undrogued share of the fixes whose drogue state is known, if the Dataset
            records that state. This reads the fixes.

        Examples
        --------
        >>> out.itinerary.summary().columns.tolist()
        ['segments', 'drifters', 'lon', 'lat', 'area', 'coherence']
        """
        figures = main_figures(self._dataset)
        return summary(self._dataset, drogue) if figures is None else figures

    @property
    def plot(self) -> Plots:
        """Maps and diagrams of a result, as in ``out.itinerary.plot.regions()``."""
        return Plots(self._dataset)

    def explore(
        self, *, transport: xr.Dataset | None = None, tracks: int = 150, random_state: int = 0
    ) -> Explorer:
        """Return an interactive map of a result, which needs no server and no network.

        It shows each region's figures, the boundaries' verdicts, the levels of the tree, the
        coverage, and the windows of time and layers of depth.

        Parameters
        ----------
        transport : xarray.Dataset, optional
            A `transport` model without seasons or layers. A click can then show where the water
            of a place goes.
        tracks : int
            How many segments to draw as a sample of the tracks. This reads the fixes, unless it
            is 0 or the result has none.
        random_state : int
            Seeds that sample.

        Returns
        -------
        Explorer
            It shows itself in Jupyter. ``save(path, overwrite=False)`` writes it as one HTML file.

        Examples
        --------
        >>> out.itinerary.explore().save("map.html")
        """
        return explore(self._dataset, transport, tracks, random_state)

    def to_networkx(self) -> Any:
        """Return an `exchange` as a DiGraph, or a result as its graph of segments and bins."""
        return to_networkx(self._dataset)

    def to_geojson(
        self, path: Any = None, *, time: Any = None, depth: float | None = None
    ) -> dict[str, Any]:
        """Return the regions as GeoJSON polygons with each cluster's figures, and save them.

        If the result has verdicts, the property ``boundaries`` gives each neighbour's, with the
        leak and its interval. With windows or layers, ``area`` is the feature's own, and all other
        figures are those of the whole cluster.

        Parameters
        ----------
        path : path, optional
            The file to write.
        time, depth
            As in `regions`.
        """
        return to_geojson(self._dataset, path, time, depth)

    def report(
        self,
        path: Any,
        *,
        title: str = "Regions in the trajectories",
        transport: xr.Dataset | None = None,
        replicates: int = 0,
        exchange_lag: Duration | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write one HTML page on this result, which needs no other file and no network.

        It gives the finding and how far to trust it, the map of `explore`, the coverage and the
        warnings, and then the details and the code that repeats the run. This reads the fixes, if
        it has them.

        Parameters
        ----------
        path : path
            The ``.html`` file to write, in a folder that exists.
        title : str
            The page's heading.
        transport : xarray.Dataset, optional
            A model with which the map follows water, as in `explore`.
        replicates : int
            Measure `stability` with this many replicates, unless the result holds it already.
        exchange_lag : str, timedelta or float, optional
            The lag of the `exchange`. By default it is 30 steps.
        overwrite : bool
            Replace an earlier page. An input is never replaced.

        Examples
        --------
        >>> out.itinerary.report("report.html", title="Simulated drifters")
        """
        write_report(
            self._dataset,
            path,
            title,
            transport=transport,
            replicates=replicates,
            exchange_lag=exchange_lag,
            overwrite=overwrite,
        )

    def to_zarr(
        self,
        store: Any,
        *,
        overwrite: bool = False,
        obs: bool | None = None,
        group: str | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        """Write the result to a new Zarr store, or add it to the archive's own.

        Whenever the process dies, the store still opens, your own variables are unchanged, and
        an earlier result can be recovered until the new one is whole.

        Parameters
        ----------
        store : path, URL or Zarr store
            An existing store must hold these trajectories in this order.
        overwrite : bool
            Replace an earlier result. Nothing else is ever replaced.
        obs : bool, optional
            Whether to write ``obs_cluster``. By default it goes into the archive's store, and
            into a side store that held it.
        group : str, optional
            The group to write to, if not the root.
        storage_options : dict, optional
            Passed to fsspec for a URL.

        Examples
        --------
        >>> out.itinerary.to_zarr("labels.zarr")
        >>> joined = ds.itinerary.attach(xdrifter.open_dataset("labels.zarr"))
        >>> joined.obs_cluster.equals(out.obs_cluster)
        True
        """
        write_result(
            self._dataset,
            store,
            overwrite=overwrite,
            obs=obs,
            group=group,
            storage_options=storage_options,
        )
