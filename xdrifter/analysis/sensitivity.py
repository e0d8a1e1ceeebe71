"""Choose the table of sensitivity, and the options that stay fixed in it."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from xdrifter.analysis.radii import by_radius
from xdrifter.analysis.resolution import by_resolution
from xdrifter.options import Closeness, Counting, Cut
from xdrifter.result import Result, holds_result
from xdrifter.result.archive import with_selection

_LEVELS = range(2, 21)


def sensitivity(
    dataset: xr.Dataset, bins: Any, n_clusters: Any, radius: Any, changes: Mapping[str, object]
) -> xr.Dataset:
    """Vary the radius if one is given, and else the bins and the number of clusters."""
    known = [*(Cut if radius is None else Closeness).names(), *Counting.names()]
    if unknown := [name for name in changes if name not in known]:
        raise TypeError(f"Unknown option {unknown[0]!r}. The options are {', '.join(known)}.")
    options, stored = dict(changes), None
    if holds_result(dataset):
        result = Result.of(dataset)
        options = _own_options(result, by_distance=radius is not None) | options
        if radius is None and bins is None and changes.keys() <= set(Cut.names()):
            stored = result.counts
        else:
            dataset = with_selection(dataset, result.recipe)

    if radius is not None:
        fixed = {"bins": bins, "n_clusters": n_clusters}
        options |= {name: value for name, value in fixed.items() if value is not None}
        return by_radius(dataset, radius, options, Counting.among(options))
    counting = Counting.among(options)
    bins = [counting.bins] if bins is None else bins
    n_clusters = _LEVELS if n_clusters is None else n_clusters
    return by_resolution(dataset, bins, n_clusters, Cut.among(options), counting, stored)


def is_sensitivity(dataset: xr.Dataset) -> bool:
    """Say whether `sensitivity` made this Dataset."""
    names = set(dataset.variables)
    return names >= {"bins", "agreement_bins"} or names >= {"radius", "agreement", "pair_share"}


def _own_options(result: Result, by_distance: bool) -> dict[str, object]:
    """Return those of a result's settings that the chosen method shares."""
    method = result.method
    shared = method.closeness() if by_distance else method.cut_of_counts("sensitivity")
    result.refuse_reselection()
    return {} if shared is None else shared.arguments() | result.recipe.counting.arguments()
