"""Growth of `cluster` beyond the simulated 6-hourly archive, each run in a process of its own."""

from pathlib import Path

import xarray as xr

from benchmarks import inputs
from benchmarks.measure import Cost, in_a_process, report


def _tenfold(path: Path) -> None:
    """Ten archives in one store, which is too large to simulate in one piece."""
    parts = [xr.open_zarr(inputs.six_hourly(seed=seed)) for seed in range(10)]
    fixes = xr.concat([part[["lon", "lat"]] for part in parts], "obs")
    rowsize = xr.concat([part.rowsize for part in parts], "traj")
    inputs.write_archive(fixes.assign(rowsize=rowsize).chunk(obs=190_966), path, 190_966)


def _cost(path: Path, arguments: str) -> Cost:
    warm_up = f"xdrifter.open_dataset({str(inputs.small())!r}).itinerary.cluster(5)"
    job = f"xdrifter.open_dataset({str(path)!r}).itinerary.cluster({arguments})"
    return in_a_process(f"import xdrifter\n{warm_up}\njob = lambda: {job}")


def run() -> None:
    archive = inputs.six_hourly()
    usual = _cost(archive, "20")
    for title, cost, limit in [
        ("ten times the drifters", _cost(inputs.cached("tenfold.zarr", _tenfold), "20"), 12),
        ("200 clusters", _cost(archive, "200"), None),
        ("bins of 0.1°", _cost(archive, "20, bins=0.1"), None),
    ]:
        report(title, cost.seconds, "`cluster(20)`", usual.seconds, limit)
        report(title, cost.gigabytes, "`cluster(20)`", usual.gigabytes, limit, "GB")
