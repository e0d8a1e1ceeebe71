"""Two results compared, as a table."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.comparison import checked_comparison
from xdrifter.export.layout import Printout
from xdrifter.result.legend import captions, names_of
from xdrifter.spelling import percent, spelled


def comparison_printout(found: xr.Dataset) -> Printout:
    """Return the table of overlaps, and how far the results agree."""
    return Printout("two results compared", [_overlap(found), _agreement(found)])


def comparison_figures(found: xr.Dataset) -> pd.DataFrame:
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
    if names := names_of(found):
        table.insert(0, "name", numbers.map(names).fillna(""))
    return table.rename_axis("cluster").reset_index()


def _overlap(found: xr.Dataset) -> pd.DataFrame:
    """Return one row for each cluster of either result."""
    figures = comparison_figures(found).drop(columns="name", errors="ignore").astype(float)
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


def _agreement(found: xr.Dataset) -> str:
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
