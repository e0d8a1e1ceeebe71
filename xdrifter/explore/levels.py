"""A result at each level of its tree, with the figures of its regions as text."""

from functools import partial
from typing import Any

import numpy as np

from xdrifter.common import Array, IntArray
from xdrifter.methods.advice import spell_position
from xdrifter.plot.clusters import bin_shades, segment_shades
from xdrifter.result import Result
from xdrifter.result.cautions import omissions, warnings_of
from xdrifter.result.legend import Legend, captions, legend_after_cut
from xdrifter.result.runs import at_level
from xdrifter.result.summary import figures, sides, summary
from xdrifter.spectral.score import coherence
from xdrifter.spelling import number, ratio, spelled
from xdrifter.threads import side_by_side

MOST_LEVELS = 40


def levels(result: Result, tracked: IntArray) -> list[dict[str, Any]]:
    """Describe the result's own level and those of its tree, with the `tracked` segments."""
    deepest = min(len(result.tree.parent), MOST_LEVELS) if result.has("tree_parent") else 0
    others = [n for n in range(1, deepest + 1) if n != result.n_clusters]
    # The first level fills the result's caches, which two threads would each fill.
    found = [_own_level(result, tracked)]
    found += side_by_side(partial(_other_level, result, tracked), others)
    return sorted(found, key=lambda level: len(level["figures"]))


def run_lengths(values: IntArray) -> list[list[int]]:
    """Return the value and the length of each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return [values[starts].tolist(), np.diff(starts, append=len(values)).tolist()]


def _own_level(result: Result, tracked: IntArray) -> dict[str, Any]:
    columns = {name: values.to_numpy() for name, values in summary(result.dataset).items()}
    if result.has("cluster_stability"):
        columns["stability"] = result["cluster_stability"]
    return {
        "names": Legend.stored_in(result.dataset).names,
        "labels": run_lengths(bin_shades(result)),
        "tracks": segment_shades(result)[tracked].tolist(),
        "figures": _figures(result, columns),
        "boundaries": _boundaries(result) if result.has("boundary_verdict") else None,
        "warnings": warnings_of(result),
    }


def _other_level(result: Result, tracked: IntArray, n: int) -> dict[str, Any]:
    """Describe ``cut(n)``, without the cost of making its Dataset."""
    outcome = at_level(result, n)
    votes = outcome.method.vote(result.counts, outcome.partition)
    columns = figures(result, votes.segments.labels, votes.bins, n)
    columns["coherence"] = coherence(result.graph, outcome.partition.labels)
    return {
        "names": legend_after_cut(result, n).names,
        "labels": run_lengths(votes.bins),
        "tracks": votes.segments.labels[tracked].tolist(),
        "figures": _figures(result, columns),
        "boundaries": None,
        "warnings": omissions(outcome.method, result.counts, outcome.partition, votes),
    }


def _figures(result: Result, columns: dict[str, Array]) -> list[dict[str, str]]:
    grid = result.bins.grid
    area = "Mean area" if result.bins.binning.has_sheets else "Area"
    found = []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        texts = {
            "Drifters": f"{row['drifters']:,}",
            "Segments": f"{row['segments']:,}",
            "Centre": spell_position(row[grid.axes[0]], row[grid.axes[1]], grid.sphere),
            area: number(row["area"]) + " km²" * grid.sphere,
            "Coherence": spelled([row["coherence"]], ".3f")[0],
        }
        if "stability" in row:
            texts["Stability"] = ratio(row["stability"])
        found.append(texts)
    return found


def _boundaries(result: Result) -> list[list[list[str]]]:
    """Return, for each region, a table with a row for each neighbour."""
    tables: list[list[list[str]]] = [[] for _ in range(result.n_clusters)]
    names = captions(result.dataset, range(result.n_clusters))
    for side in sides(result).itertuples():
        interval = "-" if np.isnan(side.leak_low) else f"{side.leak_low:.2f}–{side.leak_high:.2f}"
        tables[side.cluster].append(
            [names[side.neighbour], side.verdict, ratio(side.leak), interval, f"{side.drifters:,}"]
        )
    return tables
