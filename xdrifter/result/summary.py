"""One row of figures for each cluster."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import EARTH_RADIUS_KM, FloatArray, IntArray, one_of
from xdrifter.result.centres import centres
from xdrifter.result.format import PREDICTED, Result
from xdrifter.result.identity import require_fixes
from xdrifter.spectral.score import coherence
from xdrifter.tasks import Plan
from xdrifter.tracks.drogue import Drogue, drogue_states


def summary(dataset: xr.Dataset, drogue: bool = False) -> pd.DataFrame:
    """Return each cluster's segments, distinct drifters, centre, area and coherence."""
    one_of("drogue", drogue, True, False)
    result = Result.of(dataset)
    labelled = np.flatnonzero(result.labels >= 0)
    labels = result.labels[labelled]
    by_cluster = pd.Series(result["segment_id"][labelled]).groupby(labels)
    table = pd.DataFrame({"segments": by_cluster.size(), "drifters": by_cluster.nunique()})
    groups = np.searchsorted(table.index, labels)
    table[list(result.grid.axes)] = np.transpose(centres(result.counts, labelled, groups))
    # A cluster of bins may be the majority of no segment.
    table = table.reindex(range(result.n_clusters)).fillna({"segments": 0, "drifters": 0})
    table = table.astype({"segments": int, "drifters": int})
    table["area"] = areas(result).groupby("cluster").mean().reindex(table.index, fill_value=0.0)
    table["coherence"] = pd.Series(_coherence(result))
    if drogue and (share := _undrogued_share(result)) is not None:
        table["undrogued"] = share
    return table.rename_axis("cluster")


def areas(result: Result) -> pd.Series:
    """Return the area of the bins that each cluster holds, by window of time and cluster."""
    west, east, south, north = result.grid.bounds(result.counts.keys)
    if result.grid.sphere:
        heights = np.sin(np.radians(north)) - np.sin(np.radians(south))
        area = EARTH_RADIUS_KM**2 * np.radians(east - west) * heights
    else:
        area = (east - west) * (north - south)
    bins = pd.DataFrame(
        {"window": result.counts.windows, "cluster": result["bin_cluster"], "area": area}
    )
    return bins[bins.cluster >= 0].groupby(["window", "cluster"]).area.sum()


def _coherence(result: Result) -> FloatArray:
    if "cluster_coherence" in result.dataset:
        return result["cluster_coherence"]
    if result.parameters["method"]["method"] == PREDICTED:
        return np.full(result.n_clusters, np.nan)
    return coherence(result.graph, result["bin_cluster"] if result.on_bins else result.labels)


def _undrogued_share(result: Result) -> FloatArray | None:
    """Return the undrogued share of each cluster's fixes whose state is known."""
    fixes = require_fixes(result.dataset, result.parameters["options"]["geometry"])
    if "obs_cluster" not in result.dataset or (states := drogue_states(fixes)) is None:
        return None
    chunks = fixes.column(result.dataset.variables["obs_cluster"], np.int32)
    plan = Plan("Reading the drogues")
    pairs = zip(plan.chunks(chunks), plan.chunks(states), strict=True)
    tally = np.sum(plan.run([plan.add(_tally, result.n_clusters, *pair) for pair in pairs]), 0)
    known = tally[:, Drogue.DROGUED] + tally[:, Drogue.UNDROGUED]
    return np.where(known > 0, tally[:, Drogue.UNDROGUED] / known.clip(1), np.nan)


def _tally(n_clusters: int, labels: IntArray, states: IntArray) -> IntArray:
    cells = ((labels + 1) * len(Drogue) + states).ravel()
    return np.bincount(cells, minlength=(n_clusters + 1) * len(Drogue)).reshape(-1, len(Drogue))[1:]
