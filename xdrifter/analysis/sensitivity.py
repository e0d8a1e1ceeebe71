"""Choose the table of sensitivity, and the options that stay fixed in it."""

from typing import Any

import xarray as xr

from xdrifter.analysis.radii import by_radius
from xdrifter.analysis.resolution import by_resolution
from xdrifter.layout import SELECTED
from xdrifter.result import LABELS, Result, has_fixes, result_names
from xdrifter.result.identity import with_selection
from xdrifter.selection import criteria_of

_BY_DISTANCE = {
    "distance",
    "period",
    "max_gap",
    "min_overlap",
    "n_clusters",
    "offset",
    "random_state",
}
_BY_COUNTS = {"method", "min_cluster_size", "components", "refine", "random_state"}


def sensitivity(
    dataset: xr.Dataset, radius: Any, varied: dict[str, Any], options: dict[str, Any]
) -> xr.Dataset:
    """Vary the radius if one is given, and else the bins and the number of clusters."""
    varied, stored = {name: v for name, v in varied.items() if v is not None}, None
    if LABELS in result_names(dataset):
        result = Result.of(dataset)
        result.refuse_prediction()
        parameters, method = result.parameters, dict(result.parameters["method"])
        reselected = SELECTED in dataset and criteria_of(dataset) != parameters["selection"]
        if radius is None and method.keys() & {"radius", "lag"}:
            raise ValueError(
                "Only results of cluster() can be varied by bins and n_clusters. For one of "
                "cluster_by_distance, pass radius=[...]."
            )
        if radius is not None:
            own = {
                name: method[name] for name in method.keys() & _BY_DISTANCE if "radius" in method
            }
            own |= parameters["options"] if own else {}
        else:
            own = {name: method[name] for name in method.keys() & _BY_COUNTS} | parameters[
                "options"
            ]
            if not (reselected or "bins" in varied or options.keys() - _BY_COUNTS):
                stored = result.counts
        options = own | options
        if stored is None and not reselected and has_fixes(dataset):
            dataset = with_selection(dataset, parameters)
    if radius is not None:
        return by_radius(dataset, radius, options | varied)
    bins = varied.get("bins", [options.get("bins", 1.0)])
    options.pop("bins", None)
    return by_resolution(dataset, bins, varied.get("n_clusters", range(2, 21)), options, stored)
