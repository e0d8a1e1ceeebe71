"""One row of figures for each cluster."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray, IntArray, one_of
from xdrifter.counts import Bins
from xdrifter.evidence.leaks import drifter_numbers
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
    table = pd.DataFrame(figures(result, result.labels, result["bin_cluster"], result.n_clusters))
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


def figures(result: Result, labels: IntArray, bin_labels: IntArray, n: int) -> dict[str, Array]:
    """Measure `n` clusters of a result's segments and bins, which need not be its own."""
    counts, bins = result.counts, result.bins
    labelled = np.flatnonzero(labels >= 0)
    labels = labels[labelled]
    present, groups = np.unique(labels, return_inverse=True)
    means = dict(zip(bins.grid.axes, counts.centres(labelled, groups), strict=True))
    if (ranges := bins.depth_ranges) is not None:
        means["layer_depth"] = counts.means(ranges, labelled, groups).mean(axis=0)
    drifters = drifter_numbers(result.drifter_ids, result.rows)[labelled]
    found = {"segments": np.bincount(labels, minlength=n)}
    memberships = pd.unique(drifters.astype(np.int64) * n + labels)
    found["drifters"] = np.bincount(memberships % n, minlength=n)
    for name, values in means.items():
        found[name] = np.full(n, np.nan)  # A cluster of bins may be the majority of no segment.
        found[name][present] = values
    by_sheet = areas(bins, bin_labels)
    holders = np.array([cluster for _, cluster in by_sheet], int)
    n_sheets = np.bincount(holders, minlength=n).clip(1)
    return found | {"area": np.bincount(holders, list(by_sheet.values()), n) / n_sheets}


def sides(result: Result) -> pd.DataFrame:
    """Return two rows for each judged boundary: one for the cluster on either side."""
    first, second = result["boundary_first"], result["boundary_second"]
    columns = {"cluster": np.append(first, second), "neighbour": np.append(second, first)}
    columns |= {name: np.tile(result[f"boundary_{name}"], 2) for name in _BOUNDARY_FIGURES}
    return pd.DataFrame(columns).sort_values(["cluster", "neighbour"], ignore_index=True)


def chosen_by(result: Result) -> str | None:
    """Return what chose the number of clusters. Format 1 does not say."""
    return result.dataset["cluster_size"].attrs.get("chosen_by")


def areas(bins: Bins, labels: IntArray) -> dict[tuple[int, int], float]:
    """Return the area of the bins that each cluster holds, by sheet and cluster."""
    held, n = labels >= 0, int(labels.max(initial=0)) + 1
    places, codes = pd.factorize(bins.sheets[held] * n + labels[held])
    sums = np.bincount(places, bins.areas[held])
    return {divmod(code, n): area for code, area in zip(codes.tolist(), sums.tolist(), strict=True)}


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
