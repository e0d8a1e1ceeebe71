"""Choose the table of sensitivity, and the options that stay fixed in it."""

from typing import Any

import xarray as xr

from xdrifter.analysis.radii import by_radius
from xdrifter.analysis.resolution import by_resolution
from xdrifter.result import LABELS, Result, result_names
from xdrifter.result.identity import with_selection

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
        if radius is None and "bins" not in varied and options.keys() <= _BY_COUNTS:
            stored = result.counts
        options = _own_options(result, by_distance=radius is not None) | options
        if stored is None:
            dataset = with_selection(dataset, result.parameters)
    if radius is not None:
        return by_radius(dataset, radius, options | varied)
    bins = varied.get("bins", [options.get("bins", 1.0)])
    options.pop("bins", None)
    return by_resolution(dataset, bins, varied.get("n_clusters", range(2, 21)), options, stored)


def _own_options(result: Result, by_distance: bool) -> dict[str, Any]:
    """Return those of a result's settings that the chosen method shares."""
    result.refuse_prediction()
    result.refuse_reselection()
    method = result.parameters["method"]
    if by_distance and "radius" not in method:
        return {}
    if not by_distance and method.keys() & {"radius", "lag"}:
        raise ValueError(
            "Only results of cluster() can be varied by bins and n_clusters. For one of "
            "cluster_by_distance, pass radius=[...]."
        )
    names = method.keys() & (_BY_DISTANCE if by_distance else _BY_COUNTS)
    return {name: method[name] for name in names} | result.parameters["options"]
