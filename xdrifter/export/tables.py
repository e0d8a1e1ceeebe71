"""Findings as short tables of text, for the terminal and the report alike."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.methods.advice import spell_position
from xdrifter.result import Result, has_fixes
from xdrifter.result.summary import summary
from xdrifter.spectral import Status


def as_text(table: pd.DataFrame) -> str:
    """Lay a table out for the terminal."""
    return str(table.to_string(index=False, col_space=9 if table.shape[1] < 9 else 5))


def clusters(dataset: xr.Dataset, drogue: bool = True) -> pd.DataFrame:
    """Return one row for each cluster."""
    grid, figures = Result.of(dataset).bins.grid, summary(dataset, drogue and has_fixes(dataset))
    table = figures[["segments", "drifters"]].reset_index()
    centres = figures[list(grid.axes)].to_numpy()
    table["centre"] = [spell_position(x, y, grid.sphere) for x, y in centres]
    if "depth" in figures:
        table["depth"] = _spelled(figures.depth, ".4g")
    if grid.sphere:
        table["area (km2)"] = _spelled(figures.area, ",.0f" if figures.area.max() > 1e3 else ".3g")
    else:
        table["area"] = _spelled(figures.area, ".3g")
    if figures.coherence.notna().any():
        table["coherence"] = _spelled(figures.coherence, ".3f")
    if "undrogued" in figures:
        table["undrogued"] = _spelled(figures.undrogued, ".0%", "?")
    return table


def outcome(dataset: xr.Dataset) -> str:
    """Return a line on the result as a whole."""
    result = Result.of(dataset)
    line = f"{np.sum(result.labels >= 0):,} of {len(result.labels):,} segments are in a cluster"
    if reasons := [f"{n:,} {reason}" for reason, n in _unlabelled(result).items()]:
        line += f"; the rest: {', '.join(reasons)}"
    line += "." if np.isnan(result["ncut"]) else f". NCut {result['ncut']:.4f}."
    if "gap_confidence" in dataset:
        line += f" The eigengap is {result['gap_confidence']:.2f} times the next largest."
        line += f" {result['pair_share']:.1%} of the pairs are linked."
    return line


def dropped(dataset: xr.Dataset) -> pd.DataFrame:
    """Return how many fixes, samples and segments were left out, and why."""
    result = Result.of(dataset)
    numbers = {DROP_REASONS[why]: n for why, n in result.counts.dropped._asdict().items()}
    numbers |= {f"segments without a cluster: {why}": n for why, n in _unlabelled(result).items()}
    return pd.DataFrame({"what": list(numbers), "number": _spelled(numbers.values(), ",.0f")})


def stability(dataset: xr.Dataset) -> pd.DataFrame:
    """Return each cluster's stability, and the mean confidence of its segments and bins."""
    result = Result.of(dataset)
    table = pd.DataFrame({"cluster": range(result.n_clusters)})
    table["stability"] = _spelled(result["cluster_stability"], ".2f")
    for node in ("segment", "bin"):
        means = pd.Series(result[f"{node}_confidence"]).groupby(result[f"{node}_cluster"]).mean()
        table[f"{node} confidence"] = _spelled(means.reindex(table.index), ".2f")
    return table


def sensitivity(found: xr.Dataset) -> pd.DataFrame:
    """Return one row for each setting."""
    dims = ["radius"] if "radius" in found.dims else ["bins", "n_clusters"]
    names = [name for name, v in found.data_vars.items() if set(v.dims) == set(dims)]
    table = found[names].to_dataframe(dims)
    for name in table.select_dtypes("floating"):
        table[name] = _spelled(table[name], ".3f")
    return table.reset_index()


def overlap(found: xr.Dataset) -> pd.DataFrame:
    """Return the bins that each cluster of the first result shares with each of the second."""
    return (
        found.overlap.to_pandas().rename_axis(index="first \\ second", columns=None).reset_index()
    )


def agreement(found: xr.Dataset) -> str:
    """Return a line on how far two results agree."""
    line = (
        f"{int(found.bin_changed.sum()):,} of the {int(found.overlap.sum()):,} bins that both "
        f"label changed. Adjusted Rand index {float(found.adjusted_rand):.3f}."
    )
    return f"{line} p = {float(found.p_value):.3g}." if "p_value" in found else line


def exchange(found: xr.Dataset) -> pd.DataFrame:
    """Return the probabilities from each region, and the time that drifters stay in it."""
    table = pd.DataFrame({"from \\ to": found.origin.values})
    columns = {k: _spelled(found.probability.sel(destination=k).values, ".3f") for k in table.index}
    unit = " (days)" * ("units" in found.residence_time.attrs)
    stays = {f"residence{unit}": _spelled(found.residence_time.values, ",.1f")}
    return table.join(pd.DataFrame(stays | columns))


def _unlabelled(result: Result) -> dict[str, int]:
    return {
        status.name.lower().replace("_", " "): n
        for status in list(Status)[1:]
        if (n := int(np.sum(result["segment_status"] == status)))
    }


def _spelled(values: Any, form: str, missing: str = "-") -> list[str]:
    return [missing if np.isnan(value) else format(value, form) for value in values]
