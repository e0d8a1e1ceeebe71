"""Open trajectories from any supported source."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from xdrifter.files.arrays import DECODING, quietly
from xdrifter.files.catalogue import Catalogue, fix_order, joined
from xdrifter.files.pieces import ROW
from xdrifter.files.reading import batches, check_options, read
from xdrifter.files.source import find_sources
from xdrifter.locations import StorageOptions


def open_dataset(
    source: Any,
    *,
    rename: Mapping[str, str] | None = None,
    group: str | None = None,
    storage_options: StorageOptions = None,
    **reader_options: Any,
) -> xr.Dataset:
    """Open trajectories in Zarr, netCDF, CSV, AOML text or Parquet, or from a DataFrame.

    Parameters
    ----------
    source : str, path, Zarr store, pandas.DataFrame, or a list of these
        A path, a pattern such as ``"drifter_*.nc"``, or any URL that fsspec reads. A file's
        content decides its format.
    rename : dict, optional
        New names for variables or columns, as in ``{"lon_d": "lon"}``.
    group : str, optional
        The group to open in a Zarr store or a netCDF file.
    storage_options : dict, optional
        Passed to fsspec for URLs, as in ``{"anon": True}``.
    **reader_options
        Passed to the format's reader: `xarray.open_dataset` for Zarr and netCDF (for example
        ``drop_variables``), and the readers of `xdrifter.files.tables` for the others.

    Returns
    -------
    xarray.Dataset
        One Zarr store or netCDF file keeps its layout and is lazy. One table is read into memory,
        along ``obs``. Several files are read into memory as one contiguous ragged Dataset, in
        which the same id is one trajectory and a file without ids lends its name.

    Raises
    ------
    FileNotFoundError
        If a file is missing, or a pattern matches nothing.
    ValueError
        If a file is empty, truncated or of another type. The message names the file.

    See Also
    --------
    xdrifter.files.convert : Write the same sources to Zarr, if they do not fit in memory.

    Examples
    --------
    >>> ds = xdrifter.open_dataset("drifter_*.nc")  # doctest: +SKIP
    >>> ds = xdrifter.open_dataset("buoys.csv", rename={"Unit": "id"})  # doctest: +SKIP
    """
    if group is not None:
        reader_options["group"] = group
    check_options(rename, reader_options)
    sources = find_sources(source, storage_options)
    if len(sources) == 1:
        return read(sources[0], rename, **reader_options)

    catalogue = Catalogue(several_files=True)
    pieces = list(catalogue.read(batches(sources, rename, **reader_options)))
    pieces = [catalogue.uniform(piece) for piece in pieces]
    columns = joined(pieces)
    order = fix_order(columns.pop(ROW), columns.get("time"))
    dataset = catalogue.dataset({name: columns.pop(name)[order] for name in list(columns)})
    with quietly():
        return xr.decode_cf(dataset, **DECODING)
