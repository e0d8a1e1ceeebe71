"""Cluster segments by the bins that they visit (Wichmann et al. 2020)."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xdrifter import spectral
from xdrifter.common import one_of
from xdrifter.counts import Counts, Settings, count
from xdrifter.counts.transitions import resolve_lag
from xdrifter.methods.advice import check_workable, nothing_connected
from xdrifter.result import assemble, belongs_to, require_fixes
from xdrifter.result.format import graph_of
from xdrifter.spectral.methods import METHODS
from xdrifter.spectral.partition import NothingConnectedError, check_options
from xdrifter.tracks import Fixes
from xdrifter.tracks.selection import criteria_of


def counts(dataset: xr.Dataset, geometry: str = "auto", **options: Any) -> tuple[Fixes, Counts]:
    """Return a Dataset's fixes and their matrix G."""
    fixes = require_fixes(dataset, geometry)
    return fixes, count(fixes, Settings.resolve(fixes, **options))


def cluster(
    dataset: xr.Dataset,
    choices: dict[str, Any],
    given: xr.DataArray | None,
    options: dict[str, Any],
) -> xr.Dataset:
    """Count with `options`, unless G is `given`, then cluster with `choices`."""
    choices = checked(choices, options)
    fixes, counted = (
        counts(dataset, **options) if given is None else _reuse(dataset, given, options)
    )
    check_workable(counted)
    return assemble(dataset, fixes, counted, partition(counted, choices), choices)


def almost_invariant(
    dataset: xr.Dataset, choices: dict[str, Any], lag: Any, options: dict[str, Any]
) -> xr.Dataset:
    """Cluster the bins by the transitions between them (Appendix A)."""
    choices = checked(choices, options)
    fixes = require_fixes(dataset, options.pop("geometry", "auto"))
    settings = Settings.resolve(fixes, **options)
    if settings.time_bins is not None:
        raise ValueError("almost_invariant finds sets that stay put. For time_bins, use cluster.")
    settings = replace(settings, lag=resolve_lag(lag, settings.sampling))
    counted = count(fixes, settings)
    check_workable(counted)
    if counted.transitions is None or not counted.transitions.nnz:
        raise ValueError(
            f"No two samples of a trajectory lie lag={lag!r} apart. Use a shorter lag that is a "
            "multiple of the time between fixes."
        )
    method = choices | {"lag": fixes.layout.clock.spell(settings.lag)}
    return assemble(dataset, fixes, counted, partition(counted, choices), method)


def partition(counted: Counts, choices: dict[str, Any]) -> spectral.Partition:
    """Run the core on what was counted."""
    try:
        return spectral.cluster(graph_of(counted), **choices)
    except NothingConnectedError:
        raise nothing_connected(counted, choices["min_cluster_size"]) from None


def checked(choices: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Check all options first, so that a slip does not cost a pass over the archive."""
    Settings.check_names(options)
    one_of("method", choices["method"], *METHODS)
    one_of("refine", choices.get("refine", False), True, False)
    check_options(
        *map(choices.__getitem__, ("n_clusters", "min_cluster_size", "components", "random_state"))
    )
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in choices.items()}


def _reuse(
    dataset: xr.Dataset, given: xr.DataArray, options: dict[str, Any]
) -> tuple[Fixes, Counts]:
    """Check that a G computed before belongs to this Dataset and these options."""
    counted = Counts.from_dataarray(given)
    recorded = counted.record["options"]
    wanted = recorded | options
    fixes = require_fixes(dataset, wanted.pop("geometry"))
    if not belongs_to(counted, fixes, sparing=True):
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
