"""The table of clusters that the command prints."""

import numpy as np
import xarray as xr

from xdrifter.result import Result
from xdrifter.result.centres import spell_position


def cluster_table(dataset: xr.Dataset) -> str:
    """Return one line for each cluster, and a last one on the whole."""
    result, summary = Result.of(dataset), dataset.itinerary.summary(drogue=True)
    table = summary[["segments", "drifters"]].reset_index()
    centres = summary[list(result.grid.axes)].to_numpy()
    table["centre"] = [spell_position(x, y, result.grid.sphere) for x, y in centres]
    if "undrogued" in summary:
        table["undrogued"] = [
            "?" if np.isnan(share) else f"{share:.0%}" for share in summary.undrogued
        ]
    unlabelled = f"{np.sum(result.labels < 0):,} of {len(result.labels):,} segments have no cluster"
    return f"{table.to_string(index=False, col_space=9)}\n{unlabelled}. NCut {result['ncut']:.4f}."
