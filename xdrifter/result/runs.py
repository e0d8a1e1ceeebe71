"""The ways to a result: from fixes, from counts, from a finer result, or from a side store."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array
lazy import sparse

from xdrifter.common import Array, whole_number
from xdrifter.counts import Counts, Sampler, count
from xdrifter.methods import Method, Outcome
from xdrifter.options import Counting
from xdrifter.result.archive import (
    belongs_to,
    can_select,
    check_same_trajectories,
    has_fixes,
    own_fixes,
    require_fixes,
    with_selection,
)
from xdrifter.result.assemble import assemble, replace_result
from xdrifter.result.fix_labels import fix_labels
from xdrifter.result.format import Result, read_counts, read_segments, result_names
from xdrifter.result.legend import legend_after_cut
from xdrifter.result.recipe import Recipe
from xdrifter.threads import side_by_side
from xdrifter.tracks import Fixes
from xdrifter.tracks.selection import Selection
from xdrifter.tracks.sources import guarded, stored


def run(
    dataset: xr.Dataset, method: Method, counting: Counting, given: xr.DataArray | None = None
) -> xr.Dataset:
    """Count, unless G is `given`, label, and assemble the result."""
    fixes = require_fixes(dataset, counting)
    counts = method.count(fixes, counting) if given is None else _reuse(given, fixes, counting)
    # The cut starts on one thread, which leaves the other free.
    jobs: list[Callable[[], Any]] = [partial(method.partition, fixes, counts), counts.describe]
    return assemble(dataset, fixes, side_by_side(operator.call, jobs)[0])


def cut(dataset: xr.Dataset, n_clusters: int) -> xr.Dataset:
    """Return a hierarchical result at another level of its tree."""
    result = Result.of(dataset)
    outcome = at_level(result, n_clusters)
    fixes = own_fixes(result) if can_select(dataset, result.recipe) else None
    return assemble(dataset, fixes, outcome)


def at_level(result: Result, n_clusters: int) -> Outcome:
    """Return the partition at one level of a result's tree."""
    tree, method = result.tree, result.method
    if whole_number("n_clusters", n_clusters) > len(tree.parent):
        raise ValueError(
            f"Cannot cut a tree of {len(tree.parent)} clusters into {n_clusters}: cut only joins "
            f"them. Call cluster({n_clusters}) instead."
        )
    minimum = int(method.cut_options("cut").min_cluster_size)
    partition = tree.cut(n_clusters).partition(result[f"{method.nodes}_component"], minimum)
    legend = legend_after_cut(result, n_clusters).variables()
    return Outcome(method.at_level(n_clusters), result.counts, partition, legend)


def attach(archive: xr.Dataset, side: xr.Dataset) -> xr.Dataset:
    """Return the archive with the side store's result in place of any of its own."""
    if not isinstance(side, xr.Dataset):
        raise TypeError("attach takes a Dataset. Open the store first, with xdrifter.open_dataset.")
    if not has_fixes(archive):
        raise ValueError("This Dataset has no fixes. Call archive.itinerary.attach(result).")
    result = Result.of(side)
    recipe = result.recipe
    check_same_trajectories(side, archive, "The archive")
    variables = {}
    for name in result_names(side):
        saved = side.variables[name]
        variables[name] = guarded(saved) if name == "obs_cluster" else stored(saved).compute()
    if "obs_cluster" not in variables and can_select(archive, recipe):
        fixes = require_fixes(with_selection(archive, recipe), recipe.counting)
        variables["obs_cluster"] = fix_labels(fixes, result.counts, result.labels)
    return Result.of(replace_result(archive, variables, recipe.source.trajectory_dim)).dataset


def counts_array(dataset: xr.Dataset, counting: Counting) -> xr.DataArray:
    """Return G as users see it."""
    fixes = require_fixes(dataset, counting)
    counts = count(fixes, Sampler.of(fixes, counting))
    matrix = counts.matrix
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    places = np.stack([rows, matrix.indices])
    data = sparse.COO(places, matrix.data, matrix.shape, has_duplicates=False, sorted=True)
    settings = Recipe.of(counts, Method()).to_json()
    attrs = {"long_name": "samples of a segment in a bin", "settings": settings}
    return xr.DataArray(data, counts.coords, ("segment", "bin"), "counts", attrs)


def recipe_of_counts(array: object) -> Recipe:
    """Return how `counts_array` made an array."""
    if not isinstance(array, xr.DataArray) or "settings" not in array.attrs:
        raise ValueError(
            "counts= takes the DataArray that ds.itinerary.counts() returns, with its "
            "attributes. To cluster any other matrix, use xdrifter.spectral."
        )
    return Recipe.from_json(array.attrs["settings"])


def _reuse(array: xr.DataArray, fixes: Fixes, counting: Counting) -> Counts:
    """Read back a G that was computed before, if it belongs to these fixes and options."""
    recipe, variables = recipe_of_counts(array), array.coords.variables
    data = array.transpose("segment", "bin").data
    matrix = csr_array(data.tocsr() if hasattr(data, "tocsr") else data)
    segments = read_segments(variables, tuple(map(str, variables)))
    counts = read_counts(variables, recipe, segments, matrix)
    orders = (segments.rows, segments.times("start")), (counts.bins.sheets, counts.bins.keys)
    if not all(_rising(*order) for order in orders):
        raise ValueError(
            "The segments or bins of counts= have been reordered. Pass G in the order in "
            "which counts() returned it."
        )
    if not belongs_to(recipe.source, segments, fixes, sparing=True):
        raise ValueError(
            "counts= was computed from other trajectories: ids, sizes or positions differ. "
            "Call counts() on this Dataset, or leave counts= out."
        )
    if (selection := Selection.of(fixes.dataset)) != recipe.selection:
        raise ValueError(
            f"counts= was computed with the selection [{recipe.selection}], but this "
            f"Dataset has [{selection}]. Call counts() on this Dataset, or leave counts= out."
        )
    recorded = recipe.counting.arguments()
    settled = Sampler.of(fixes, counting, recipe.source.origin).counting
    for name, value in settled.arguments().items():
        # True equals 1.0, but is not a speed of 1 km a day.
        if value != recorded[name] or (value is True) != (recorded[name] is True):
            raise ValueError(
                f"counts= was computed with {name}={recorded[name]!r}, not {value!r}. "
                f"Leave out one of counts= and {name}=."
            )
    return counts


def _rising(major: Array, minor: Array) -> bool:
    steps = np.diff(major)
    return bool(np.all((steps > 0) | ((steps == 0) & (np.diff(minor) > 0))))
