"""Every public call, on a small and a large input, with its first run and its extra memory."""

import io
import itertools
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import cartopy.crs as ccrs
import matplotlib.pyplot as plt
import xarray as xr

import xdrifter
from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import Call, profile, report
from benchmarks.transport import SOURCE, TARGET
from benchmarks.yardstick import open_raw, plain_clusters, plain_counts, plain_script

K = 20


def _saved(draw: Call) -> Call:
    def call() -> None:
        draw()
        plt.savefig(io.BytesIO(), dpi=150)
        plt.close("all")

    return call


def _plain_map(out: xr.Dataset) -> None:
    """Scatter the bins with cartopy, without even land."""
    ax: Any = plt.axes(projection=ccrs.Robinson())
    ax.scatter(out.bin_lon, out.bin_lat, 2, out.bin_cluster, transform=ccrs.PlateCarree())
    ax.gridlines(draw_labels=True)


def _measure(size: str, path: Path, folder: Path) -> None:
    ds = xr.open_dataset(path, chunks={})
    it, counts, out = ds.itinerary, plain_counts(open_raw(path)), ds.itinerary.cluster(K)
    on, other, stores = (
        out.itinerary,
        it.cluster(K // 2),
        (folder / f"{size}{i}" for i in itertools.count()),
    )
    stable, flows, compared = on.stability(2), on.exchange("30D"), on.compare(other)
    judged, model = on.boundaries(), it.transport("30D", bins=2).itinerary
    plume, passage = model.forward(SOURCE, "1Y"), model.travel_time(SOURCE, TARGET, "3Y")
    calls: dict[str, tuple[Call, dict[str, Call]]] = {
        "`xr.open_dataset`": (
            partial(xr.open_dataset, path, chunks={}),
            {
                "open_dataset": partial(xdrifter.open_dataset, path),
                "repr": partial(repr, it),
                "select": partial(it.select, months=[12, 1, 2]),
            },
        ),
        "read floor": (
            partial(read_floor, ds),
            {
                "counts": it.counts,
                "predict": partial(on.predict, ds),
                "exchange": partial(on.exchange, "30D"),
                "transport": it.transport,
            },
        ),
        "plain script": (
            partial(plain_script, path, K),
            {
                "cluster": partial(it.cluster, K),
                "cluster(method='kway')": partial(it.cluster, K, method="kway"),
                "cluster(refine=True)": partial(it.cluster, K, refine=True),
                "almost_invariant": partial(it.almost_invariant, K, lag="30D"),
            },
        ),
        "plain script on G": (
            partial(plain_clusters, counts, K),
            {
                "ItineraryClustering.fit": partial(
                    xdrifter.spectral.ItineraryClustering(K).fit, counts
                )
            },
        ),
        "`cluster`": (
            partial(it.cluster, K),
            {
                "cluster()": it.cluster,
                "boundaries": on.boundaries,
                "repr of a result": partial(repr, judged.itinerary),
                "cut": partial(on.cut, 5),
                "regions": on.regions,
                "summary": on.summary,
                "attach": partial(it.attach, out),
                "compare": partial(on.compare, other),
                "stability(4)": partial(on.stability, 4),
                "sensitivity": partial(it.sensitivity, bins=[1, 2, 4]),
                "to_zarr(obs=True)": lambda: on.to_zarr(next(stores), obs=True),
                "annotate": partial(on.annotate, {0: "Gyre"}, {0: "navy"}),
                "explore": judged.itinerary.explore,
                "report": partial(judged.itinerary.report, folder / "report.html", overwrite=True),
                "to_geojson": on.to_geojson,
                "to_networkx": on.to_networkx,
            },
        ),
        "cartopy scatter": (
            _saved(partial(_plain_map, out)),
            {f"plot.{name}": _saved(getattr(on.plot, name)) for name in _PLOTS}
            | {
                "plot.regions with boundaries": _saved(judged.itinerary.plot.regions),
                "plot.plume": _saved(plume.itinerary.plot.plume),
                "plot.arrival": _saved(passage.itinerary.plot.arrival),
                "plot.survival": _saved(flows.itinerary.plot.survival),
                "plot.stability": _saved(stable.itinerary.plot.stability),
                "plot.exchange": _saved(flows.itinerary.plot.exchange),
                "plot.comparison": _saved(compared.itinerary.plot.comparison),
            },
        ),
    }
    for title, (yardstick, ours) in calls.items():
        theirs = profile(yardstick)
        for name, call in ours.items():
            cost = profile(call)
            limit = {"to_zarr(obs=True)": 2}.get(name) if size == "large" else None
            described = (
                f"`{name}`, {size} (first run {cost.first:.2g} s, +{abs(cost.megabytes):.0f} MB)"
            )
            report(described, cost.warm, title, theirs.warm, limit)


_PLOTS = "regions", "start", "end", "tracks", "coverage", "dendrogram", "spectrum", "sweep"


def run() -> None:
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as folder:
        _measure("small", inputs.small(), Path(folder))
        _measure("large", inputs.six_hourly(), Path(folder))
