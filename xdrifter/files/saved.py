"""Open a Zarr store with its saved result, unless the trajectories have changed since."""

import uuid
from collections.abc import Mapping
from typing import Any

import xarray as xr
from xarray.backends import ZarrBackendEntrypoint, ZarrStore
lazy import zarr

from xdrifter.common import warn
from xdrifter.files.unnamed import unnamed_arrays
from xdrifter.tracks import MARK, read_fixes
from xdrifter.tracks.chunks import verified
from xdrifter.tracks.sources import can_look_inside, with_readers
lazy from xdrifter.result.format import recipe_of

_DECODERS = (
    *("mask_and_scale", "decode_times", "decode_timedelta", "use_cftime"),
    *("concat_characters", "decode_coords"),
)
_STORE_OPTIONS = ("group", "consolidated", "storage_options", "zarr_format")


def open_zarr(store: Any, shown: str, **options: Any) -> xr.Dataset:
    """Open a store as xarray does. `shown` is what a warning calls it."""
    # Dask names arrays after these arguments, and must not take an earlier result's for a later's.
    options |= {"engine": _Backend, "opening": uuid.uuid4().hex}
    dataset = xr.open_dataset(store, **options)
    if dataset.encoding.pop("out_of_date", False):
        warn(
            f"The result saved in {shown} is out of date, because the trajectories have changed "
            "since, and is left out. Cluster again and save with overwrite=True, or take it out "
            "with xdrifter.store.remove."
        )
    return dataset


class _Backend(ZarrBackendEntrypoint):
    """xarray's own, but a result's variables give the values that were there, or an error."""

    open_dataset_parameters = ("filename_or_obj", "drop_variables", *_DECODERS)

    def open_dataset(  # type: ignore[override]
        self, filename_or_obj: Any, *, opening: str, drop_variables: Any = None, **options: Any
    ) -> xr.Dataset:
        dropped = [drop_variables] if isinstance(drop_variables, str) else [*(drop_variables or ())]
        try:
            dataset = self._open(filename_or_obj, dropped, **options)
            if isinstance(filename_or_obj, str):  # xarray notes it too late for the checks below.
                dataset.encoding["source"] = filename_or_obj
            result = _result(dataset.variables)
            if not _is_out_of_date(dataset, result):
                return _with_result(dataset, _guarded(result, filename_or_obj, **options))
        except ValueError as error:
            if "conflicting sizes" not in str(error):
                raise
            where = {key: options.get(key) for key in _STORE_OPTIONS}
            store = ZarrStore.open_group(filename_or_obj, **where)  # type: ignore[arg-type]
            result = _result(store.get_variables())
        dataset = self._open(filename_or_obj, [*dropped, *result], **options)
        dataset.encoding["out_of_date"] = True
        return dataset

    def _open(self, store: Any, dropped: list[str], **options: Any) -> xr.Dataset:
        try:
            return super().open_dataset(store, drop_variables=dropped, **options)
        except KeyError as error:
            if "dimension" not in str(error):
                raise
        decoders = {key: options[key] for key in _DECODERS if key in options}
        return xr.decode_cf(unnamed_arrays(_group(store, **options), dropped), **decoders)


def _group(store: Any, **options: Any) -> Any:
    path, storage_options = options.get("group"), options.get("storage_options")
    return zarr.open_group(store, mode="r", path=path, storage_options=storage_options)


def _result(variables: Mapping[Any, xr.Variable]) -> dict[str, xr.Variable]:
    return {name: v for name, v in variables.items() if v.attrs.get(MARK) == name}


def _guarded(result: dict[str, xr.Variable], store: Any, **options: Any) -> dict[str, xr.Variable]:
    """Make each variable refuse to be read once it is replaced or has lost a chunk."""
    if all(map(can_look_inside, result.values())):
        return {name: with_readers(variable) for name, variable in result.items()}
    group = _group(store, **options)
    return {name: verified(variable, group[name]) for name, variable in result.items()}


def _with_result(dataset: xr.Dataset, result: dict[str, xr.Variable]) -> xr.Dataset:
    if not result:
        return dataset
    variables = dict(dataset.variables) | result
    coords = xr.Coordinates({name: variables[name] for name in dataset.coords}, indexes={})
    guarded = xr.Dataset({name: variables[name] for name in dataset}, coords, dataset.attrs)
    guarded.encoding = dataset.encoding
    guarded.set_close(dataset.close)
    return guarded


def _is_out_of_date(dataset: xr.Dataset, result: dict[str, xr.Variable]) -> bool:
    """Say whether the fixes beside a result are others than it was made from."""
    if "segment_cluster" not in result:
        return False
    try:
        recipe = recipe_of(dataset)
        fixes = read_fixes(dataset.drop_vars(result), recipe.counting.geometry)
        layout, source = fixes.layout, recipe.source
        if (bool(layout.id), bool(layout.rowsize)) != (bool(source.id), bool(source.rowsize)):
            return False  # The caller dropped what the comparison needs.
        if layout.kind in ("table", "indexed ragged") and "obs_cluster" in result:
            return False  # Its length vouches for the fixes, which saves a pass over their ids.
        return bool(fixes.fingerprint != source.fingerprint)
    except KeyError, ValueError:  # No fixes, or a fault that the first call reports.
        return False
