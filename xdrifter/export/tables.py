"""Findings as short tables of text, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.exchange import FEW_DRIFTERS, checked_exchange
from xdrifter.analysis.residence import FEWEST_WATCHED
from xdrifter.common import BoolArray
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.methods.advice import spell_position
from xdrifter.options import Counting
from xdrifter.result import Result, has_fixes
from xdrifter.result.summary import VERDICTS, chosen_by, sides, summary
from xdrifter.spectral import Status

LEAK = "The leak is how often drifters cross, as a share of what the motion nearby would give."

_INDENT = 16
_CHOICES = {
    "training": "as in the result that predicted them",
    "user": "as asked for",
    "default": "the default where no evidence can be had",
    "evidence": "chosen by the evidence: down to the last split that holds water back",
    "max_ncut": "chosen by max_ncut",
    "eigengap": "chosen by the eigengap",
}


def as_text(table: pd.DataFrame) -> str:
    """Lay a table out for the terminal."""
    if table.empty:
        return "  ".join(map(str, table.columns))
    return str(table.to_string(index=False, col_space=9 if table.shape[1] < 9 else 5))


def listing(title: str, lines: Mapping[str, str]) -> str:
    """Lay named lines out as the accessor's repr."""
    rows = (f"  {name}".ljust(_INDENT) + text for name, text in lines.items())
    indented = (row.replace("\n", "\n" + " " * _INDENT) for row in rows)
    return "\n".join([f"<xdrifter itinerary: {title}>", *indented])


def clusters(dataset: xr.Dataset, drogue: bool = True) -> pd.DataFrame:
    """Return one row for each cluster."""
    grid, figures = Result.of(dataset).bins.grid, summary(dataset, drogue and has_fixes(dataset))
    table = figures[["segments", "drifters"]].reset_index()
    centres = figures[list(grid.axes)].to_numpy()
    table["centre"] = [spell_position(x, y, grid.sphere) for x, y in centres]
    if "layer_depth" in figures:
        table["layer depth"] = _spelled(figures.layer_depth, ".4g")
    if grid.sphere:
        table["area (km2)"] = _spelled(figures.area, ",.0f" if figures.area.max() > 1e3 else ".3g")
    else:
        table["area"] = _spelled(figures.area, ".3g")
    if figures.coherence.notna().any():
        table["coherence"] = _spelled(figures.coherence, ".3f")
    if "undrogued" in figures:
        table["undrogued"] = _spelled(figures.undrogued, ".0%", "?")
    return table


def boundaries(dataset: xr.Dataset) -> pd.DataFrame:
    """Return one row for each pair of regions that touch, with the barriers first."""
    found = sides(Result.of(dataset)).query("cluster < neighbour")
    found = found.sort_values("verdict", key=lambda each: each.map(VERDICTS.index), kind="stable")
    ends = zip(_spelled(found.leak_low, ".2f"), _spelled(found.leak_high, ".2f"), strict=True)
    columns = {
        "regions": [f"{a} | {b}" for a, b in zip(found.cluster, found.neighbour, strict=True)],
        "verdict": found.verdict.tolist(),
        "leak": _spelled(found.leak, ".2f"),
        "95% interval": ["-" if low == "-" else f"{low} to {high}" for low, high in ends],
        "drifters": found.drifters.tolist(),
    }
    return pd.DataFrame(columns)


def verdicts(result: Result) -> str:
    """Count the boundaries of each verdict."""
    found = result["boundary_verdict"].tolist()
    tally = [f"{found.count(verdict)} {verdict}" for verdict in VERDICTS if verdict in found]
    return ", ".join(tally) or "none, since no two regions touch"


def choice(result: Result) -> str:
    """Say how many clusters there are, and what chose that number."""
    n, chooser = result.n_clusters, chosen_by(result)
    number = f"{n} cluster{'s' * (n != 1)}"
    if chooser is None:
        return number
    if chooser == "comovement":
        return "No vortices: the tracks that stay close were not shown to move together"
    if chooser == "evidence" and n == 1:
        return f"{number}: no boundary was found that holds water back"
    return f"{number}, {_CHOICES[chooser]}"


def scales(counting: Counting, names: Sequence[str] = ("bins", "step", "segment")) -> str:
    """Say which bins, step and segment were used."""
    used = counting.arguments()
    if isinstance(bins := used["bins"], Mapping):
        used["bins"] = f"{bins['equal_area_km']:g}km" if "equal_area_km" in bins else "given edges"
    return ", ".join(f"{name}={used[name]}" for name in names)


def outcome(dataset: xr.Dataset) -> str:
    """Return a few lines on the result as a whole."""
    result = Result.of(dataset)
    line = f"{np.sum(result.labels >= 0):,} of {len(result.labels):,} segments are in a cluster"
    if reasons := [f"{n:,} {reason}" for reason, n in _unlabelled(result).items()]:
        line += f"; the rest: {', '.join(reasons)}"
    line += "." if np.isnan(result["ncut"]) else f". NCut {result['ncut']:.4f}."
    if "gap_confidence" in dataset:
        line += f" The eigengap is {result['gap_confidence']:.2f} times the next largest."
        line += f" {result['pair_share']:.1%} of the pairs are linked."
    if result.has("comovement"):
        line += f" Comovement is {result['comovement']:.2f}"
        line += f", and vortices need {result['comovement_needed']:.2f}."
    return f"{line}\n{choice(result)}.\nCounted with {scales(result.recipe.counting)}."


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
    if "p_value" not in found:
        return line
    supported = int(found.bin_change_supported.sum())
    return f"{line} p = {float(found.p_value):.3g}. The change is supported in {supported:,} bins."


def exchange(found: xr.Dataset) -> pd.DataFrame:
    """Return the probabilities from each region to each."""
    found = checked_exchange(found).transpose("origin", "destination", ...)
    names, shares = found.origin.values.tolist(), found.probability.values
    columns = ["from \\ to", *names]
    if "elsewhere" in found and (found.elsewhere > 0).any():
        columns, shares = [*columns, "(elsewhere)"], np.column_stack([shares, found.elsewhere])
    rows = [[name, *_spelled(row, ".3f")] for name, row in zip(names, shares, strict=True)]
    for origin, destination in np.argwhere(_is_unsure(found)):
        rows[origin][1 + destination] += "*"
    return pd.DataFrame(rows, columns=columns)


def residence(found: xr.Dataset) -> pd.DataFrame:
    """Return how long water stays in each region, and how much is there one lag later."""
    found = checked_exchange(found)
    unit = " (days)" * ("units" in found.mean_visit.attrs)
    table = pd.DataFrame({"region": found.origin.values})
    if "residence_time" in found:
        bounds = np.where(found.residence_time_is_lower_bound, "over ", "")
        table[f"residence{unit}"] = np.char.add(bounds, _durations(found.residence_time))
        ends = zip(
            *map(_durations, (found.residence_time_low, found.residence_time_high)), strict=True
        )
        table["95% interval"] = [_span(low, high) for low, high in ends]
        shares = (found.probability, found.probability_low, found.probability_high)
        table["still there"], lows, highs = (_spelled(np.diag(each), ".3f") for each in shares)
        table["its 95% interval"] = list(map(_span, lows, highs, strict=True))
    table[f"mean visit{unit}"] = _durations(found.mean_visit)
    return table


def exchange_notes(found: xr.Dataset) -> str:
    """Say what the figures of an exchange mean, and where they fall short."""
    found, notes = checked_exchange(found), []
    if _is_unsure(found).any():
        notes.append(f"* marks a probability that rests on fewer than {FEW_DRIFTERS} drifters.")
    if "residence_time" in found:
        notes.append("Residence is the median time until water now in a region first leaves.")
        if found.residence_time_is_lower_bound.any():
            notes.append('"Over" marks a lower bound: fewer than half were seen to leave.')
        if found.residence_time.isnull().any():
            notes.append(f"A residence time needs {FEWEST_WATCHED} drifters in the region.")
        notes.append(f'"Still there" is the share in the region after {found.attrs["lag"]}.')
    notes.append("The mean visit counts every flicker across an edge as an exit.")
    if found.attrs["fitted_to_same_drifters"]:
        notes.append("The regions were fitted to these drifters, so small ones look too closed.")
    return "\n".join(notes)


def _is_unsure(found: xr.Dataset) -> BoolArray:
    unsure = (found.probability > 0) & (found.drifters < FEW_DRIFTERS)
    return unsure.transpose("origin", "destination").values


def _durations(times: xr.DataArray) -> list[str]:
    return [_spelled([time], ",.0f" if time >= 100 else ".3g")[0] for time in times.values]


def _span(low: str, high: str) -> str:
    return "-" if low == "-" else f"{low} or more" if high == "inf" else f"{low} to {high}"


def _unlabelled(result: Result) -> dict[str, int]:
    return {
        status.name.lower().replace("_", " "): n
        for status in list(Status)[1:]
        if (n := int(np.sum(result["segment_status"] == status)))
    }


def _spelled(values: Any, form: str, missing: str = "-") -> list[str]:
    return [missing if np.isnan(value) else format(value, form) for value in values]
