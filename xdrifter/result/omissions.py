"""List what a clustering left out, and warn when it is more than a few stray tracks."""

from typing import Any

import numpy as np
import xarray as xr

from xdrifter.common import warn
from xdrifter.counts import Counts
from xdrifter.counts.segments import position_variable
from xdrifter.result.centres import centres, spell_position
from xdrifter.spectral import Partition, Status

_NOTABLE_SEGMENTS = 10
_NOTABLE_SHARE = 0.05


def left_out_components(counts: Counts, partition: Partition) -> dict[str, xr.Variable]:
    """Return the size and centre of each connected component that has no cluster, largest first."""
    left_out = np.flatnonzero(partition.status == Status.COMPONENT_LEFT_OUT)
    _, group, sizes = np.unique(partition.component[left_out], False, True, True)
    attrs = {"long_name": "segments in a connected component that was left out"}
    variables = {"component_size": xr.Variable("component_number", sizes, attrs)}
    for axis, values in zip(counts.grid.axes, centres(counts, left_out, group), strict=True):
        meaning = "the component's centre"
        variables[f"component_{axis}"] = position_variable(
            "component_number", axis, values, meaning
        )
    return variables


def warn_of_omissions(
    counts: Counts,
    partition: Partition,
    omitted: dict[str, xr.Variable],
    method: dict[str, Any],
) -> None:
    """Warn of missing clusters, of seas left out, and of many unlabelled samples."""
    minimum, wanted = partition.min_cluster_size, method["n_clusters"]
    n_found, on_bins = partition.n_clusters, counts.transitions is not None
    if wanted and n_found < wanted and "radius" in method:
        warn(f"Found {n_found} of the {wanted} structures asked for. Try another radius.")
    elif wanted and n_found < wanted:
        warn(
            f"Found {n_found} of the {wanted} clusters asked for: each is too small "
            f"for two parts of min_cluster_size={minimum}, holds identical tracks, or sheds only "
            "stray ones. Lower min_cluster_size, or use finer bins."
        )

    sizes, x, y = (part.values for part in omitted.values())
    if len(sizes) and sizes[0] >= _NOTABLE_SEGMENTS:
        remedy = "raise n_clusters"
        if method.get("components") == "largest":
            remedy = "use components='all'"
        elif (
            size := np.bincount(
                partition.component[partition.status == Status.COMPONENT_LEFT_OUT]
            ).max()
        ) < minimum:
            remedy = f"lower min_cluster_size from {minimum} to {size}"
        warn(
            f"{np.sum(sizes >= _NOTABLE_SEGMENTS)} group(s) of segments that share no bin with the "
            f"rest have no cluster. The largest has {sizes[0]} segments around "
            f"{spell_position(x[0], y[0], counts.grid.sphere)}. To keep it, {remedy}."
        )
        return

    samples = counts.matrix.sum(axis=0 if on_bins else 1)
    brief = partition.status == Status.TOO_LITTLE_OVERLAP
    if samples[brief].sum() > _NOTABLE_SHARE * samples.sum():
        warn(
            f"{brief.sum()} of {len(brief)} trajectories exist for too little of the window to be "
            "compared. Shorten it with select(time=...), or lower min_overlap."
        )
    lost = np.isin(partition.status, [Status.OUTLIER, Status.COMPONENT_LEFT_OUT])
    if (share := samples[lost].sum() / samples.sum()) > _NOTABLE_SHARE:
        warn(
            f"{share:.0%} of the samples have no cluster, because their "
            f"{'bins' if on_bins else 'segments'} barely meet the others. Use coarser bins"
            f"{' or a shorter lag' * on_bins}, or lower min_cluster_size from {minimum}."
        )
