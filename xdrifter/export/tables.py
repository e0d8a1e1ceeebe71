"""Findings as short tables of text, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.comparison import checked_comparison
from xdrifter.analysis.exchange import current_exchange
from xdrifter.analysis.residence import FEWEST_WATCHED
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.export.cells import intervals, number, percent, ratio, rows, spelled
from xdrifter.export.flows import flow_notes, flow_table
from xdrifter.methods.advice import spell_position
from xdrifter.options import Counting
from xdrifter.result import Result, has_fixes
from xdrifter.result.legend import captions
from xdrifter.result.summary import VERDICTS, chosen_by, sides, summary
from xdrifter.spectral import Status

LEAK = "The leak is how often drifters cross, as a share of what the motion nearby would give."

_INDENT = 16
_OF_NAMES = ("cluster", "name", "region", "regions", "from", "to")  # These read from the left.
_ANY_SIZE = ("ncut", "degree_offset")
# With their full names, the tables of sensitivity would not fit a terminal.
_SHORT_NAMES = {
    "labelled_share": "labelled",
    "gap_confidence": "gap",
    "comovement_needed": "needed",
    "pair_share": "linked",
    "degree_offset": "offset",
    "background_share": "background",
}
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
    table = table.copy()
    for name in table.columns[table.columns.str.strip().isin(_OF_NAMES)]:
        width = max(len(str(cell)) for cell in [name, *table[name]])
        table[name] = [str(cell).ljust(width) for cell in table[name]]
        table = table.rename(columns={name: name.ljust(width)})
    return str(table.to_string(index=False, col_space=9 if table.shape[1] < 9 else 5))


def listing(title: str, lines: Mapping[str, str]) -> str:
    """Lay named lines out as the accessor's repr."""
    named = (f"  {name}".ljust(_INDENT) + text for name, text in lines.items())
    indented = (row.replace("\n", "\n" + " " * _INDENT) for row in named)
    return "\n".join([f"<xdrifter itinerary: {title}>", *indented])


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
    return f"{count}, {_CHOICES[chooser]}"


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


def sensitivity_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return the numbers for each setting."""
    return rows(found, "radius") if "radius" in found else rows(found, "bins", "n_clusters")


def sensitivity(found: xr.Dataset) -> pd.DataFrame:
    """Return one row for each setting."""
    table = sensitivity_figures(found).dropna(axis="columns", how="all")
    for name in table.select_dtypes("floating").columns.difference(["bins", "radius"]):
        if name.endswith("_share"):
            table[name] = table[name].map(percent)
        else:
            table[name] = spelled(table[name], ".3g" if name in _ANY_SIZE else ".2f")
    return table.rename(columns=_SHORT_NAMES)


def sensitivity_notes(found: xr.Dataset) -> str:
    """Say what the columns of `sensitivity` mean."""
    agreement = "Agreement is the adjusted Rand index with the previous value tried: 1 is the same."
    if "radius" in found:
        return (
            f"{agreement}\nThe gap is the chosen eigengap over the next largest.\n"
            "Vortices count only if the comovement reaches what is needed. Linked is of all pairs."
        )
    return f"{agreement}\ngap_ratio is the spectrum's gap at n_clusters, over the largest other."


def overlap_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return each cluster's match and bins. Only the bins that both results label count."""
    shared = checked_comparison(found)["overlap"].to_pandas()
    numbers = shared.index.union(shared.columns)
    shared = shared.reindex(index=numbers, columns=numbers, fill_value=0)
    moved = shared.mask(np.eye(len(numbers), dtype=bool), 0)
    table = pd.DataFrame(
        {
            "original_cluster": found["original_cluster"].to_series().astype("Int64"),
            "bins_first": shared.sum(axis=1),
            "bins_second": shared.sum(axis=0),
            "bins_both": pd.Series(np.diag(shared), numbers),
            "most_moved_to": moved.idxmax(axis=1).astype("Int64").where(moved.any(axis=1)),
        },
        numbers,
    )
    if "bin_change_supported" in found:
        labels = found["bin_cluster"].sel(result="first").values
        supported = pd.Series(found["bin_change_supported"].values).groupby(labels).sum()
        table["bins_supported"] = supported.reindex(numbers, fill_value=0)
    return table.rename_axis("cluster").reset_index()


def overlap(found: xr.Dataset) -> pd.DataFrame:
    """Return one row for each cluster of either result."""
    figures = overlap_figures(found).astype(float)
    either = figures.bins_first + figures.bins_second - figures.bins_both
    columns = {
        "cluster": captions(found, figures.cluster.astype(int)),
        "its match": spelled(figures.original_cluster, ".0f"),
        "bins: first": spelled(figures.bins_first, ",.0f"),
        "second": spelled(figures.bins_second, ",.0f"),
        "both": spelled(figures.bins_both, ",.0f"),
        "overlap": list(map(percent, figures.bins_both / either)),
        "most moved to": spelled(figures.most_moved_to, ".0f"),
    }
    if "bins_supported" in figures:
        columns["supported moves"] = spelled(figures.bins_supported, ",.0f")
    return pd.DataFrame(columns)


def agreement(found: xr.Dataset) -> str:
    """Say how far two results agree, and whether chance could explain the rest."""
    found = checked_comparison(found)
    lines = [
        "The match is the second result's own number. Overlap is bins in both over bins in either.",
        f"{int(found['bin_changed'].sum()):,} of the {int(found['overlap'].sum()):,} bins that "
        f"both label changed. Adjusted Rand index {float(found['adjusted_rand']):.3f}.",
    ]
    if "p_value" not in found:
        test = "Sampling alone moves boundaries too. Ask for permutations to test the difference."
    else:
        p, n = float(found["p_value"]), found["permuted_misfit"].size
        least = f", the least that {n:,} permutations can give" * (round(p * (n + 1), 6) == 1)
        supported = int(found["bin_change_supported"].sum())
        test = f"p = {p:.3g}{least}. The change is supported in {supported:,} bins."
    return "\n".join([*lines, test])


def exchange_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return a row for each origin and destination, of which "(elsewhere)" may be one."""
    flows = rows(found, "origin", "destination")
    if "elsewhere" in found and (found["elsewhere"] > 0).any():
        rest = rows(found, "origin").filter(regex="^(origin|elsewhere)")
        names = {"elsewhere_drifters": "drifters", "elsewhere": "probability"}
        names |= {f"elsewhere_{end}": f"probability_{end}" for end in ("low", "high")}
        rest = rest.rename(columns=names).assign(destination="(elsewhere)")
        flows = pd.concat([flows, rest], ignore_index=True)
    return flows


def exchange(found: xr.Dataset) -> pd.DataFrame:
    """Return where each region's water is one lag later."""
    flows = exchange_figures(found)
    ends = {end: captions(found, flows[end]) for end in ("origin", "destination")}
    return flow_table(flows.assign(**ends))


def residence(found: xr.Dataset) -> pd.DataFrame:
    """Return how long water stays in each region."""
    found = current_exchange(found)
    figures, unit = (
        rows(found, "cluster_number"),
        " (days)" * ("units" in found["mean_visit"].attrs),
    )
    table = pd.DataFrame({"region": captions(found, figures["cluster_number"])})
    if "residence_time" in found:
        times = zip(figures["residence_time_is_lower_bound"], figures.residence_time, strict=True)
        table[f"residence{unit}"] = ["over " * is_bound + number(time) for is_bound, time in times]
        table["95% interval"] = intervals(figures, "residence_time", number)
    table[f"mean visit{unit}"] = figures["mean_visit"].map(number)
    return table


def exchange_notes(found: xr.Dataset) -> str:
    """Say what the figures of an exchange mean, and where they fall short."""
    found = current_exchange(found)
    notes = [f"A share is of a region's water, by where it is {found.attrs['lag']} later."]
    notes += flow_notes(exchange_figures(found))
    if "residence_time" in found:
        notes.append("Residence is the median time until water now in a region first leaves.")
        if found["residence_time_is_lower_bound"].any():
            notes.append('"Over" marks a lower bound: fewer than half were seen to leave.')
        if found["residence_time"].isnull().any():
            notes.append(f"A residence time needs {FEWEST_WATCHED} drifters in the region.")
    else:
        notes.append("This exchange holds no residence times. Run exchange again for them.")
    notes.append("The mean visit counts every flicker across an edge as an exit.")
    if found.attrs["fitted_to_same_drifters"]:
        notes.append("The regions were fitted to these drifters, so small ones look too closed.")
    return "\n".join(notes)


def _unlabelled(result: Result) -> dict[str, int]:
    return {
        status.name.lower().replace("_", " "): n
        for status in list(Status)[1:]
        if (n := int(np.sum(result["segment_status"] == status)))
    }
