"""Check that one environment reads the labels that another wrote: ``write|read FOLDER``."""

import sys
from pathlib import Path

import xarray as xr

import xdrifter


def main(action: str, folder: Path) -> None:
    ocean = xdrifter.datasets.simulated_ocean(800)
    expected = ocean.itinerary.cluster(6, bins=2)
    if action == "write":
        ocean.to_zarr(folder / "archive.zarr", zarr_format=2)
        for name in ("archive.zarr", "side.zarr"):
            expected.itinerary.to_zarr(folder / name)
        return
    side, archive = (xdrifter.open_dataset(folder / name) for name in ("side.zarr", "archive.zarr"))
    for found in (archive, ocean.itinerary.attach(side)):
        xr.testing.assert_allclose(found, expected)
        xr.testing.assert_equal(found.itinerary.cut(3).cluster, expected.itinerary.cut(3).cluster)
    # Replacing the other environment's result must work too.
    archive.itinerary.cut(2).itinerary.to_zarr(folder / "archive.zarr", overwrite=True)
    assert xr.open_zarr(folder / "archive.zarr").obs_cluster.max().compute() == 1


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
