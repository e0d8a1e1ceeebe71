"""Join a result from a side store to its archive."""

import xarray as xr

from xdrifter.result.assemble import replace_result
from xdrifter.result.fix_labels import fix_labels
from xdrifter.result.format import Result, result_names
from xdrifter.result.identity import check_same_trajectories, has_fixes, selected_fixes
from xdrifter.tracks.sources import guarded, stored


def attach(archive: xr.Dataset, side: xr.Dataset) -> xr.Dataset:
    """Return the archive with the side store's result in place of any of its own."""
    if not isinstance(side, xr.Dataset):
        raise TypeError("attach takes a Dataset. Open the store first, with xdrifter.open_dataset.")
    if not has_fixes(archive):
        raise ValueError("This Dataset has no fixes. Call archive.itinerary.attach(result).")
    result = Result.of(side)
    check_same_trajectories(side, archive, "The archive")
    variables = {
        name: guarded(variable) if name == "obs_cluster" else stored(variable).compute()
        for name in result_names(side)
        for variable in [side.variables[name]]
    }
    if "obs_cluster" not in variables and (fixes := selected_fixes(archive, result.parameters)):
        variables["obs_cluster"] = fix_labels(fixes, result.counts, result.labels)
    joined = replace_result(archive, variables, result.parameters["source"]["trajectory_dim"])
    return Result.of(joined).dataset
