"""Cluster segments by the bins that they visit (Wichmann et al. 2020)."""

from typing import Any

import xarray as xr

from xdrifter import spectral
from xdrifter.common import one_of, whole_number
from xdrifter.counts import Counts, Settings, count
from xdrifter.layout import Fixes
from xdrifter.methods.advice import check_workable, nothing_connected
from xdrifter.result import assemble, belongs_to, require_fixes
from xdrifter.selection import criteria_of
from xdrifter.spectral.partition import NothingConnectedError, resolve_minimum


def counts(dataset: xr.Dataset, geometry: str = "auto", **options: Any) -> tuple[Fixes, Counts]:
    """Return a Dataset's fixes and their matrix G."""
    fixes = require_fixes(dataset, geometry)
    return fixes, count(fixes, Settings.resolve(fixes, **options))


def cluster(
    dataset: xr.Dataset,
    n_clusters: int,
    *,
    method: str,
    min_cluster_size: int | str,
    components: str,
    random_state: int,
    given: xr.DataArray | None,
    **options: Any,
) -> xr.Dataset:
    """Count, unless G is `given`, then cluster and assemble the result."""
    # Checked here too, so that a slip does not cost a pass over the archive.
    one_of("method", method, "hierarchical")
    one_of("components", components, "all", "largest")
    resolve_minimum(min_cluster_size, 1)
    Settings.check_names(options)
    choices: dict[str, Any] = {
        "n_clusters": whole_number("n_clusters", n_clusters),
        "min_cluster_size": min_cluster_size,
        "components": components,
        "random_state": whole_number("random_state", random_state, 0),
    }

    fixes, counted = (
        counts(dataset, **options) if given is None else _reuse(dataset, given, options)
    )
    check_workable(counted)
    try:
        partition = spectral.hierarchical(counted.matrix, **choices)
    except NothingConnectedError:
        raise nothing_connected(counted, min_cluster_size) from None
    return assemble(dataset, fixes, counted, partition, {"method": method, **choices})


def _reuse(
    dataset: xr.Dataset, given: xr.DataArray, options: dict[str, Any]
) -> tuple[Fixes, Counts]:
    """Check that a G computed before belongs to this Dataset and these options."""
    counted = Counts.from_dataarray(given)
    recorded = counted.record["options"]
    wanted = recorded | options
    fixes = require_fixes(dataset, wanted.pop("geometry"))
    if not belongs_to(counted, fixes):
        raise ValueError(
            "counts= was computed from other trajectories: ids, sizes or positions differ. "
            "Call counts() on this Dataset, or leave counts= out."
        )
    if (selection := criteria_of(dataset)) != counted.record["selection"]:
        raise ValueError(
            f"counts= was computed with the selection {counted.record['selection']}, but this "
            f"Dataset has {selection}. Call counts() on this Dataset, or leave counts= out."
        )
    for name, value in Settings.resolve(fixes, **wanted).options.items():
        if value != recorded[name]:
            raise ValueError(
                f"counts= was computed with {name}={recorded[name]!r}, not {value!r}. "
                f"Leave out one of counts= and {name}=."
            )
    return fixes, counted
