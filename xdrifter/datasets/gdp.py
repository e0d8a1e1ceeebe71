"""The Global Drifter Program's ragged Zarr stores."""

import xarray as xr

lazy from xdrifter.files import open_dataset

BUCKET = "https://noaa-oar-hourly-gdp-pds.s3.amazonaws.com"


def gdp6h(url: str = f"{BUCKET}/experimental/gdp6h_ragged_may25.zarr") -> xr.Dataset:
    """Open NOAA's 6-hourly drifter archive lazily (about 29,000 drifters, 49 million fixes).

    Parameters
    ----------
    url : str
        Address or path of the store. NOAA renames it with each release; the default is that of
        May 2025.

    Returns
    -------
    xarray.Dataset
        The ragged archive. Fixes are downloaded when a computation needs them.
    """
    return open_dataset(url)


def gdp1h(url: str = f"{BUCKET}/latest/gdp-v2.01.1.zarr") -> xr.Dataset:
    """Open NOAA's hourly drifter archive lazily (about 19,000 drifters, 197 million fixes).

    Parameters
    ----------
    url : str
        Address or path of the store. The default is version 2.01.1.

    Returns
    -------
    xarray.Dataset
        The ragged archive. Fixes are downloaded when a computation needs them.
    """
    return open_dataset(url)
