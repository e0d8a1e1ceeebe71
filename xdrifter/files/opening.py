"""Open Zarr stores and netCDF files lazily."""

from pathlib import Path
from typing import Any

import xarray as xr

from xdrifter.locations import check_zarr_stack, without_credentials


def open_dataset(source: Any, **options: Any) -> xr.Dataset:
    """Open a Zarr store or a netCDF file lazily."""
    name = without_credentials(source)
    remote = "://" in str(source)
    if not remote and not Path(source).expanduser().exists():
        raise FileNotFoundError(f"{name} does not exist.")
    zarr = remote or Path(source).expanduser().is_dir()
    if zarr:
        check_zarr_stack()
    try:
        return xr.open_dataset(source, engine="zarr" if zarr else "netcdf4", chunks={}, **options)
    except (OSError, ValueError, KeyError) as error:
        raise ValueError(f"Cannot open {name}: {without_credentials(error)}") from None
