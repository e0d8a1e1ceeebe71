"""Open one Zarr store or netCDF file lazily."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr

from xdrifter.common import TRANSPORT
from xdrifter.files.netcdf import netcdf_errors, netcdf_path
from xdrifter.files.saved import open_zarr
from xdrifter.files.source import Source
from xdrifter.locations import check_zarr_stack, version
from xdrifter.tasks import check_dask
from xdrifter.tracks.clock import holds_dates
from xdrifter.tracks.conventions import in_usual_layout
from xdrifter.tracks.naming import displacing
from xdrifter.tracks.sources import lazily, without_fills


class _TolerantDates(xr.coders.CFDatetimeCoder):
    """Decodes undeclared fill values as NaT, and leaves dates that it cannot decode as numbers."""

    def decode(self, variable: xr.Variable, name: Hashable | None = None) -> xr.Variable:
        if variable.dtype.kind not in "if" or not holds_dates(variable):
            return variable
        dtype = variable.dtype if variable.dtype.kind == "f" else np.dtype(np.int64)
        masked = lazily(without_fills, variable, dtype)
        try:
            return super().decode(masked, name)
        except ValueError, OverflowError:
            return masked


DECODING: dict[str, Any] = {"decode_times": _TolerantDates(), "decode_timedelta": False}


def open_arrays(source: Source, rename: Mapping[str, str] | None, **options: Any) -> xr.Dataset:
    """Open a Zarr store or a netCDF file with Dask, passing `options` on to xarray."""
    check_dask()
    options = {"chunks": {}, **DECODING, **options}
    with quietly():
        if source.format == "zarr":
            check_zarr_stack()
            _check_zarr_format(source)
            if source.remote and source.storage_options:
                options["storage_options"] = source.storage_options
            dataset = open_zarr(source.location, source.name, **options)
        else:
            with netcdf_errors():
                dataset = xr.open_dataset(netcdf_path(source), engine="netcdf4", **options)
        if not dataset.variables:
            raise ValueError("it holds no variables. If they are in a group, name it with group=.")
        if source.remote:
            dataset.encoding["source"] = source.name
        if TRANSPORT in dataset.attrs:
            return _with_durations(dataset)
        return in_usual_layout(renamed(dataset, rename))


def _with_durations(answer: xr.Dataset) -> xr.Dataset:
    """Decode the times of a transport model's answer, in a unit that holds centuries."""
    coder = xr.coders.CFTimedeltaCoder(time_unit="ms")
    names = [name for name in ("time", "horizon") if name in answer.coords]
    decoded = answer.assign_coords(
        {name: coder.decode(answer[name].variable.to_base_variable()) for name in names}
    )
    decoded.set_close(answer.close)
    return decoded


def renamed(dataset: xr.Dataset, rename: Mapping[str, str] | None) -> xr.Dataset:
    """Apply the user's `rename`."""
    if not (rename := displacing(rename, map(str, {*dataset.variables, *dataset.dims}))):
        return dataset
    if missing := [name for name in rename if name not in {*dataset.variables, *dataset.dims}]:
        names = ", ".join(map(repr, dataset.variables))
        raise ValueError(f"there is no {missing[0]!r} to rename. The variables are {names}.")
    result = dataset.rename(rename)
    result.set_close(dataset.close)
    return result


@contextmanager
def quietly() -> Iterator[None]:
    """Silence xarray's remarks on how a file was written, which its reader cannot act on."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)
        warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated|rename ")
        yield


def _check_zarr_format(source: Source) -> None:
    if isinstance(source.location, str) and version("zarr").startswith("2."):
        files, path = source.file_system()
        if files.exists(f"{path.rstrip('/')}/zarr.json"):
            raise ValueError(
                f"it is in Zarr format 3, which zarr {version('zarr')} cannot read. "
                "Run pip install 'zarr>=3'."
            )
