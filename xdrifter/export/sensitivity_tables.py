"""How the clusters depend on the settings, as a table."""

import pandas as pd
import xarray as xr

from xdrifter.export.cells import rows
from xdrifter.export.layout import Printout
from xdrifter.spelling import percent, spelled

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


def sensitivity_printout(found: xr.Dataset) -> Printout:
    """Return the table and its notes."""
    return Printout("sensitivity to the settings", [_table(found), _notes(found)])


def sensitivity_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return the numbers for each setting."""
    return rows(found, "radius") if "radius" in found else rows(found, "bins", "n_clusters")


def _table(found: xr.Dataset) -> pd.DataFrame:
    """Return one row for each setting."""
    table = sensitivity_figures(found).dropna(axis="columns", how="all")
    for name in table.select_dtypes("floating").columns.difference(["bins", "radius"]):
        if name.endswith("_share"):
            table[name] = table[name].map(percent)
        else:
            table[name] = spelled(table[name], ".3g" if name in _ANY_SIZE else ".2f")
    return table.rename(columns=_SHORT_NAMES)


def _notes(found: xr.Dataset) -> str:
    """Say what the columns mean."""
    agreement = "Agreement is the adjusted Rand index with the previous value tried: 1 is the same."
    if "radius" in found:
        return (
            f"{agreement}\nThe gap is the chosen eigengap over the next largest.\n"
            "Vortices count only if the comovement reaches what is needed. Linked is of all pairs."
        )
    return f"{agreement}\ngap_ratio is the spectrum's gap at n_clusters, over the largest other."
