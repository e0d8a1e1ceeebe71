"""One row of figures for each cluster."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.result.centres import centres
from xdrifter.result.format import Result


def summary(dataset: xr.Dataset) -> pd.DataFrame:
    """Return each cluster's segments, distinct drifters and centre."""
    result = Result.of(dataset)
    labelled = np.flatnonzero(result.labels >= 0)
    labels = result.labels[labelled]
    by_cluster = pd.Series(result["segment_id"][labelled]).groupby(labels)
    table = pd.DataFrame({"segments": by_cluster.size(), "drifters": by_cluster.nunique()})
    for axis, values in zip(
        result.grid.axes, centres(result.counts, labelled, labels), strict=True
    ):
        table[axis] = values
    return table.rename_axis("cluster")
