"""Set two results side by side, bin by bin."""

import numpy as np
import xarray as xr

from xdrifter.analysis.matching import adjusted_rand, matched_numbers, overlap, renumbered
from xdrifter.analysis.permutation import permutation_test
from xdrifter.analysis.resampling import MAX_REPLICATES
from xdrifter.common import whole_number
from xdrifter.counts import Bins
from xdrifter.counts.variables import described
from xdrifter.result import Result
from xdrifter.result.legend import Legend, close_pairs, pairs_on_map


def compare(
    dataset: xr.Dataset, other: xr.Dataset, permutations: int, random_state: int
) -> xr.Dataset:
    """Return the two results' labels on the bins of either, numbered alike, and their agreement."""
    permutations = whole_number("permutations", permutations, 0, MAX_REPLICATES)
    seed = whole_number("random_state", random_state, 0)
    if not isinstance(other, xr.Dataset):
        raise TypeError(
            f"compare takes the Dataset that cluster() returns, not a {type(other).__name__}."
        )
    results = first, second = Result.of(dataset), Result.of(other)
    for result in results:
        result.refuse_reselection()
    _check_alike(results, "geometry", "bins", "time_bins", "depth_bins")
    first.bins.binning.check_depth_units(second.bins.binning)
    if permutations:
        _check_alike(results, "step", "segment")
    bins, columns = Bins.union([first.bins, second.bins])
    labels, samples = np.full((2, len(bins)), -1, np.int32), np.zeros((2, len(bins)), np.int64)
    for side, result in enumerate(results):
        labels[side, columns[side]] = result["bin_cluster"]
        samples[side, columns[side]] = result.counts.matrix.sum(axis=0)
    both = (labels >= 0).all(axis=0)
    if not both.any():
        raise ValueError(
            "No bin has a cluster in both results, so there is nothing to compare. Use results "
            "that cover the same waters, or larger bins."
        )

    table = overlap(labels[0], labels[1], (first.n_clusters, second.n_clusters))
    numbers = matched_numbers(table)
    labels[1], order = renumbered(labels[1], numbers), np.argsort(numbers)
    changed, sides = both & (labels[0] != labels[1]), ("result", "bin")
    variables = {
        "bin_cluster": described(sides, labels, "matched cluster; -1 if none"),
        "bin_samples": described(sides, samples, "samples in the bin"),
        "bin_changed": described("bin", changed, "whether both give it a cluster, and they differ"),
        "overlap": described(("first_cluster", "second_cluster"), table[:, order], "bins in both"),
        "original_cluster": described("second_cluster", order, "number in the second result"),
        "adjusted_rand": described(
            (), adjusted_rand(*labels), "adjusted Rand index of the bins that both label", units="1"
        ),
    }
    pairs = np.hstack([close_pairs(first), pairs_on_map(bins, labels[1])])
    legend = Legend.stored_in(dataset).resized(max(first.n_clusters, numbers.max() + 1))
    variables |= legend.coloured(pairs).variables()
    if permutations:
        variables |= permutation_test(results, columns, changed, permutations, seed)

    coords = {
        "result": ["first", "second"],
        "first_cluster": np.arange(first.n_clusters),
        "second_cluster": numbers[order],
    }
    variables["bin_changed"].attrs["parameters"] = first.recipe.to_json(source=False)
    return xr.Dataset(variables, coords | bins.variables())


def is_comparison(dataset: xr.Dataset) -> bool:
    """Say whether `compare` made this Dataset."""
    return "bin_changed" in dataset and "adjusted_rand" in dataset


def checked_comparison(dataset: xr.Dataset) -> xr.Dataset:
    """Return a comparison, if its totals are still those of its bins."""
    labels, table = dataset["bin_cluster"], dataset["overlap"]
    has_dims = labels.ndim == table.ndim == labels.sizes.get("result") == 2
    if not has_dims or (labels >= 0).all("result").sum() != table.sum():
        raise ValueError(
            "This comparison was subset, so its overlap and its index no longer describe its "
            "bins. Use it whole, or compare results that were clustered after select(...)."
        )
    return dataset.transpose("first_cluster", ...)


def _check_alike(results: tuple[Result, Result], *names: str) -> None:
    first, second = (result.recipe.counting.arguments() for result in results)
    for name in names:
        if first[name] != second[name]:
            raise ValueError(
                f"The results were counted differently: one with {name}={first[name]!r}, the "
                f"other with {name}={second[name]!r}. Cluster both with the same {name}, "
                f"such as {name}={first[name]!r}."
            )
    if results[0].recipe.source.origin != results[1].recipe.source.origin:
        raise ValueError(
            "The results' windows of time_bins start at different times, so their bins do "
            "not correspond. Cluster both without time_bins."
        )
