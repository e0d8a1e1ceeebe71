"""A result as short tables of text, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.export.cells import intervals
from xdrifter.methods.advice import spell_position
from xdrifter.options import Counting
from xdrifter.result import Result, has_fixes
from xdrifter.result.legend import captions
from xdrifter.result.summary import VERDICTS, chosen_by, sides, summary
from xdrifter.spectral import Status
from xdrifter.spelling import ratio, spelled

LEAK = "The leak is how often drifters cross, as a share of what the motion nearby would give."

_CHOICES = {
    "training": "as in the result that predicted them",
    "user": "as asked for",
    "default": "the default where no evidence can be had",
    "evidence": "chosen by the evidence: down to the last split that holds water back",
    "max_ncut": "chosen by max_ncut",
    "eigengap": "chosen by the eigengap",
}


def clusters(dataset: xr.Dataset, drogue: bool = True) -> pd.DataFrame:
    """Return one row for each cluster."""
    grid, figures = Result.of(dataset).bins.grid, summary(dataset, drogue and has_fixes(dataset))
    table = figures.filter(["name", "segments", "drifters"]).reset_index()
    centres = figures[list(grid.axes)].to_numpy()
    table["centre"] = [spell_position(x, y, grid.sphere) for x, y in centres]
    if "layer_depth" in figures:
        table["layer depth"] = spelled(figures.layer_depth, ".4g")
    if grid.sphere:
        table["area (km2)"] = spelled(figures.area, ",.0f" if figures.area.max() > 1e3 else ".3g")
    else:
        table["area"] = spelled(figures.area, ".3g")
    if figures.coherence.notna().any():
        table["coherence"] = spelled(figures.coherence, ".3f")
    if "undrogued" in figures:
        table["undrogued"] = spelled(figures.undrogued, ".0%", "?")
    return table


def boundaries(dataset: xr.Dataset) -> pd.DataFrame:
    """Return one row for each pair of regions that touch, with the barriers first."""
    found = sides(Result.of(dataset)).query("cluster < neighbour")
    found = found.sort_values("verdict", key=lambda each: each.map(VERDICTS.index), kind="stable")
    ends = (captions(dataset, found[end]) for end in ("cluster", "neighbour"))
    columns = {
        "regions": [f"{a} | {b}" for a, b in zip(*ends, strict=True)],
        "verdict": found.verdict.tolist(),
        "leak": spelled(found.leak, ".2f"),
        "95% interval": intervals(found, "leak", ratio),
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
    count = f"{n} cluster{'s' * (n != 1)}"
    if chooser is None:
        return count
    if chooser == "comovement":
        return "No vortices: the tracks that stay close were not shown to move together"
    if chooser == "evidence" and n == 1:
        return f"{count}: no boundary was found that holds water back"
    if chooser == "evidence" and not is_split(result):
        return f"{count}, which share no bin: no boundary was found that holds water back"
    asked = result.method.arguments().get("n_clusters")
    if chooser in ("user", "default") and isinstance(asked, int) and asked > n:
        return f"{count}, since the data could not be split into {asked}"
    return f"{count}, {_CHOICES[chooser]}"


def is_split(result: Result) -> bool:
    """Say whether any cut was made, or the clusters are only groups that share no bin."""
    components = result[f"{result.method.nodes}_component"][result.node_labels >= 0]
    return len(np.unique(components)) < result.n_clusters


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
    return pd.DataFrame({"what": list(numbers), "number": spelled(numbers.values(), ",.0f")})


def stability(dataset: xr.Dataset) -> pd.DataFrame:
    """Return each cluster's stability, and the mean confidence of its segments and bins."""
    result = Result.of(dataset)
    table = pd.DataFrame({"cluster": captions(dataset, range(result.n_clusters))})
    table["stability"] = spelled(result["cluster_stability"], ".2f")
    for node in ("segment", "bin"):
        means = pd.Series(result[f"{node}_confidence"]).groupby(result[f"{node}_cluster"]).mean()
        table[f"{node} confidence"] = spelled(means.reindex(table.index), ".2f")
    return table


def _unlabelled(result: Result) -> dict[str, int]:
    return {
        status.name.lower().replace("_", " "): n
        for status in list(Status)[1:]
        if (n := int(np.sum(result["segment_status"] == status)))
    }
