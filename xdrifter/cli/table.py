"""The table of clusters that the command prints."""

import numpy as np
import xarray as xr

from xdrifter.result import Result
from xdrifter.result.centres import spell_position
from xdrifter.spectral import Status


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
    reasons = [
        f"{n:,} {status.name.lower().replace('_', ' ')}"
        for status in list(Status)[1:]
        if (n := np.sum(result["segment_status"] == status))
    ]
    labelled = f"{np.sum(result.labels >= 0):,} of {len(result.labels):,} segments are in a cluster"
    if reasons:
        labelled += f"; the rest: {', '.join(reasons)}"
    evidence = f"NCut {result['ncut']:.4f}."
    if "gap_confidence" in dataset:
        table["coherence"] = result["cluster_coherence"].round(2)
        evidence += f" The eigengap is {result['gap_confidence']:.2f} times the next largest."
        evidence += f" {result['pair_share']:.1%} of the pairs are linked."
    return f"{table.to_string(index=False, col_space=9)}\n{labelled}. {evidence}"
