"""One row of figures for each cluster."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import FloatArray, IntArray, one_of
from xdrifter.result.archive import require_fixes
from xdrifter.result.format import Result
from xdrifter.result.legend import Legend
from xdrifter.spectral.score import coherence
from xdrifter.tasks import Plan
from xdrifter.tracks.drogue import Drogue, drogue_states

VERDICTS = ("barrier", "open", "tracks_end", "too_few")

_BOUNDARY_FIGURES = ("verdict", "leak", "leak_low", "leak_high", "drifters")


def summary(dataset: xr.Dataset, drogue: bool = False) -> pd.DataFrame:
    """Return each cluster's segments, distinct drifters, centre, area, coherence and verdicts."""
    one_of("drogue", drogue, True, False)
    result = Result.of(dataset)
    labelled = np.flatnonzero(result.labels >= 0)
    labels = result.labels[labelled]
    ids = result.drifter_ids
    # Tracks that lack an id are not one drifter.
    lacks_id = ids == ("" if ids.dtype.kind == "U" else -1)
    drifters = np.where(lacks_id, -1 - result.rows, pd.factorize(ids)[0])
    by_cluster = pd.Series(drifters[labelled]).groupby(labels)
    table = pd.DataFrame({"segments": by_cluster.size(), "drifters": by_cluster.nunique()})
    groups = np.searchsorted(table.index, labels)
    table[list(result.bins.grid.axes)] = np.transpose(result.counts.centres(labelled, groups))
    if (ranges := result.bins.depth_ranges) is not None:
        table["layer_depth"] = result.counts.means(ranges, labelled, groups).mean(axis=0)
    # A cluster of bins may be the majority of no segment.
    table = table.reindex(range(result.n_clusters)).fillna({"segments": 0, "drifters": 0})
    table = table.astype({"segments": int, "drifters": int})
    table["area"] = areas(result).groupby("cluster").mean().reindex(table.index, fill_value=0.0)
    table["coherence"] = pd.Series(_coherence(result))
    if any(names := Legend.stored_in(dataset).names):
        table.insert(0, "name", names)
    if drogue and (share := _undrogued_share(result)) is not None:
        table["undrogued"] = share
    if result.has("boundary_verdict"):
        neighbours = sides(result).groupby(["verdict", "cluster"]).neighbour.agg(list)
        for verdict in VERDICTS:
            table[verdict] = [neighbours.get((verdict, cluster), []) for cluster in table.index]
    return table.rename_axis("cluster")


def sides(result: Result) -> pd.DataFrame:
    """Return two rows for each judged boundary: one for the cluster on either side."""
    first, second = result["boundary_first"], result["boundary_second"]
    columns = {"cluster": np.append(first, second), "neighbour": np.append(second, first)}
    columns |= {name: np.tile(result[f"boundary_{name}"], 2) for name in _BOUNDARY_FIGURES}
    return pd.DataFrame(columns).sort_values(["cluster", "neighbour"], ignore_index=True)


def chosen_by(result: Result) -> str | None:
    """Return what chose the number of clusters. Format 1 does not say."""
    return result.dataset["cluster_size"].attrs.get("chosen_by")


def areas(result: Result) -> pd.Series:
    """Return the area of the bins that each cluster holds, by sheet and cluster."""
    columns = {"sheet": result.bins.sheets, "cluster": result["bin_cluster"]}
    bins = pd.DataFrame(columns | {"area": result.bins.areas})
    return bins[bins.cluster >= 0].groupby(["sheet", "cluster"]).area.sum()


def _coherence(result: Result) -> FloatArray:
    if "cluster_coherence" in result.dataset:
        return result["cluster_coherence"]
    return coherence(result.graph, result.node_labels)


def _undrogued_share(result: Result) -> FloatArray | None:
    """Return the undrogued share of each cluster's fixes whose state is known."""
    fixes = require_fixes(result.dataset, result.recipe.counting)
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
