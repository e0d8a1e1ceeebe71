"""Which boundaries of a result hold water back."""

import xarray as xr

from xdrifter.result import Result
from xdrifter.result.archive import own_fixes
from xdrifter.result.assemble import extended


def boundaries(dataset: xr.Dataset) -> xr.Dataset:
    """Return the result with a verdict on each pair of regions that touch."""
    result = Result.of(dataset)
    result.refuse_reselection()
    if result.has("boundary_verdict"):
        return dataset.copy()
    method, counts = result.method, result.counts
    journeys = method.journeys(own_fixes(result), counts)
    verdicts = method.boundaries(counts, journeys, result.labels, result["bin_cluster"])
    return extended(result, verdicts)
