"""A result at each level of its tree, with the figures of its regions as text."""

import warnings
from typing import Any

import numpy as np

from xdrifter.common import IntArray, XdrifterWarning
from xdrifter.methods.advice import spell_position
from xdrifter.plot.clusters import bin_shades, segment_shades
from xdrifter.result import Result, result_names
from xdrifter.result.runs import cut
from xdrifter.result.summary import sides, summary

MOST_LEVELS = 40


def levels(result: Result, tracked: IntArray) -> list[dict[str, Any]]:
    """Describe the result's own level and those of its tree, with the `tracked` segments."""
    if not result.has("tree_parent"):
        return [_level(result, tracked, [])]
    # Without its fixes, a cut reads none.
    kept = set(result_names(result.dataset)) - {"obs_cluster"}
    alone = result.dataset.drop_vars(set(result.dataset.variables) - kept)
    found = []
    for n in sorted({*range(1, min(len(result.tree.parent), MOST_LEVELS) + 1), result.n_clusters}):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", XdrifterWarning)
            level = Result.of(cut(alone, n))
        cautions = [str(each.message) for each in caught if each.category is XdrifterWarning]
        found.append(_level(result if n == result.n_clusters else level, tracked, cautions))
    return found


def run_lengths(values: IntArray) -> list[list[int]]:
    """Return the value and the length of each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return [values[starts].tolist(), np.diff(starts, append=len(values)).tolist()]


def _level(result: Result, tracked: IntArray, cautions: list[str]) -> dict[str, Any]:
    return {
        "labels": run_lengths(bin_shades(result)),
        "tracks": segment_shades(result)[tracked].tolist(),
        "figures": _figures(result),
        "boundaries": _boundaries(result) if result.has("boundary_verdict") else None,
        "warnings": cautions,
    }


def _figures(result: Result) -> list[dict[str, str]]:
    grid, table = result.bins.grid, summary(result.dataset)
    area = "Mean area" if result.bins.binning.has_sheets else "Area"
    found = []
    for label, row in enumerate(table.to_dict("records")):
        figures = {
            "Drifters": f"{row['drifters']:,}",
            "Segments": f"{row['segments']:,}",
            "Centre": spell_position(row[grid.axes[0]], row[grid.axes[1]], grid.sphere),
            area: _spelled(row["area"], ",.0f" if row["area"] >= 1e3 else ".3g")
            + " km²" * grid.sphere,
            "Coherence": _spelled(row["coherence"], ".3f"),
        }
        if result.has("cluster_stability"):
            figures["Stability"] = _spelled(result["cluster_stability"][label], ".2f")
        found.append(figures)
    return found


def _boundaries(result: Result) -> list[list[list[str]]]:
    """Return, for each region, a table with a row for each neighbour."""
    tables: list[list[list[str]]] = [[] for _ in range(result.n_clusters)]
    for side in sides(result).itertuples():
        interval = "-" if np.isnan(side.leak_low) else f"{side.leak_low:.2f}–{side.leak_high:.2f}"
        leak = _spelled(side.leak, ".2f")
        tables[side.cluster].append(
            [str(side.neighbour), side.verdict, leak, interval, f"{side.drifters:,}"]
        )
    return tables


def _spelled(value: float, form: str) -> str:
    return "-" if np.isnan(value) else format(value, form)
