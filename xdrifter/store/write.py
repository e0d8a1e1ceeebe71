"""Decide what to write, and refuse whatever would harm the user's store."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import dask
import xarray as xr

from xdrifter.common import one_of
from xdrifter.locations import StorageOptions
from xdrifter.result import (
    LABELS,
    check_result,
    check_same_trajectories,
    has_fixes,
    identity_names,
    result_names,
)
from xdrifter.store.errors import describe, explaining_failure, plain_refusals
from xdrifter.store.group import Group
from xdrifter.store.keys import empty_cache
from xdrifter.store.lock import sole_writer
from xdrifter.store.transaction import read_journal, replacing, settle
from xdrifter.tracks.sources import guarded, in_memory, stored

OBS_LABELS = "obs_cluster"


def write_result(
    result: xr.Dataset,
    store: Any,
    *,
    overwrite: bool = False,
    obs: bool | None = None,
    group: str | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Save a result to a new Zarr store, or add it to one that holds the same trajectories.

    Whenever the process dies, the store opens, the user's variables and attributes are
    unchanged, no mix of two results is visible, and the earlier result can be recovered until
    the new one is whole. A second writer waits briefly or gets a `BlockingIOError`.

    Parameters
    ----------
    result
        A Dataset with the result variables. They are loaded, except for ``obs_cluster``.
    store
        A path, an fsspec URL or a Zarr store object.
    overwrite
        Whether to replace an earlier result. Nothing else is ever replaced.
    obs
        Whether to write ``obs_cluster``. By default a store gets it if it has the fixes, or had it.
    group
        The group to write to, if not the root.
    storage_options
        Passed to fsspec with a URL.
    """
    one_of("overwrite", overwrite, True, False)
    one_of("obs", obs, True, False, None)
    check_result(result)
    names = result_names(result)
    if obs and OBS_LABELS not in names:
        raise ValueError(
            f"obs=True, but this result has no {OBS_LABELS!r}. "
            "Join it to its archive first, with archive.itinerary.attach(result)."
        )
    variables = {
        name: _bare(_loaded(result.variables[name])) for name in names if name != OBS_LABELS
    }
    identity = {name: _identity(result, name) for name in identity_names(result)}

    where = describe(store)
    with _settled(store, group, storage_options) as target:
        earlier = target.result_names()
        # Since drifters may have been appended, only the labels are sure to fit the archive.
        existing = _open(target, without=[name for name in earlier if name != LABELS])
        if existing.variables:
            with dask.config.set({} if target.keys.can_travel() else {"scheduler": "threads"}):
                check_same_trajectories(result, existing, where)
        else:
            variables |= identity
        if obs is None:
            is_archive = bool(existing.variables) and has_fixes(existing)
            obs = OBS_LABELS in names and (is_archive or OBS_LABELS in earlier)
        lazy = {OBS_LABELS: _bare(guarded(result.variables[OBS_LABELS]))} if obs else {}
        shared = {*result["cluster"].dims, *(dim for v in lazy.values() for dim in v.dims)}
        _check_names_are_free(variables | lazy, shared, existing, earlier, target, where)
        if earlier and not overwrite:
            raise FileExistsError(
                f"{where} already holds a result. Pass overwrite=True to replace it."
            )
        with replacing(target, earlier) as staged:
            staged.add_loaded(variables)
            for name, variable in lazy.items():
                staged.add_lazy(name, variable)


def recover(
    store: Any, *, group: str | None = None, storage_options: StorageOptions = None
) -> None:
    """Complete or roll back an interrupted write, as the next write would.

    Parameters
    ----------
    store, group, storage_options
        As given to ``to_zarr``.

    Raises
    ------
    FileNotFoundError
        If there is no such store or group.
    """
    _find(store, group, storage_options, "recover")
    with _settled(store, group, storage_options):
        pass


def remove(store: Any, *, group: str | None = None, storage_options: StorageOptions = None) -> None:
    """Take the result out of a store, even one that no longer fits its archive.

    Your own variables and attributes are unchanged. If the process dies, readers see the whole
    result or none, and the next ``remove``, ``recover`` or write finishes the removal.

    Parameters
    ----------
    store, group, storage_options
        As given to ``to_zarr``.

    Raises
    ------
    FileNotFoundError
        If there is no such store or group, or it holds no result.
    """
    found = _find(store, group, storage_options, "remove")
    with explaining_failure(store), plain_refusals():
        interrupted = read_journal(found) is not None
    with _settled(store, group, storage_options) as target:
        if earlier := target.result_names():
            with replacing(target, earlier):
                pass
        elif not interrupted:
            raise FileNotFoundError(
                f"There is no result to remove in {_place(store, group)}. "
                "Check the path and the group."
            )


def _place(store: Any, path: str | None) -> str:
    return f"the group {path!r} of {describe(store)}" if path else describe(store)


def _find(store: Any, path: str | None, options: StorageOptions, verb: str) -> Group:
    """Return a group that exists, since locking a mistyped path would create it."""
    with explaining_failure(store), plain_refusals():
        found = Group.locate(store, path, options)
        if not found.keys.children(found.path):
            raise FileNotFoundError(
                f"There is nothing to {verb} in {_place(store, path)}: it does not exist or "
                "is empty. Check the path."
            )
    return found


@contextmanager
def _settled(store: Any, path: str | None, options: StorageOptions) -> Iterator[Group]:
    """Yield the group, locked against other writers and rid of any interrupted write."""
    with explaining_failure(store), plain_refusals():
        found = Group.locate(store, path, options)
        try:
            with sole_writer(found.keys, describe(store)) as keys:
                group = replace(found, keys=keys)
                settle(group)
                found.keys.forget_listings()
                yield group
        finally:
            found.keys.forget_listings()
            empty_cache(store)


def _loaded(variable: xr.Variable) -> xr.Variable:
    """Load in place, so that a result read lazily from a store outlives a write to that store."""
    if not in_memory(variable):
        variable.values = stored(variable).values
    return variable


def _bare(variable: xr.Variable) -> xr.Variable:
    """Drop another store's codecs and fills, and links that turn variables into coordinates."""
    bare = variable.to_base_variable().copy(deep=False)
    bare.encoding = {}
    bare.attrs = {key: value for key, value in bare.attrs.items() if key != "coordinates"}
    return bare


def _identity(result: xr.Dataset, name: str) -> xr.Variable:
    variable = _bare(result.variables[name].compute())
    if name in result.coords and name not in result.dims:
        # Naming itself keeps it a coordinate whichever result is stored beside it.
        variable.attrs["coordinates"] = name
    return variable


def _open(group: Group, without: list[str]) -> xr.Dataset:
    """Open what the group really holds, which a stale index may not show."""
    if not group.is_group(group.path):
        return xr.Dataset()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Object at .* is not recognized")
        return xr.open_zarr(
            group.keys.source,
            group=group.path or None,
            storage_options=group.keys.options or None,
            zarr_format=2 if group.zarr_format == 2 else 3,
            consolidated=False,
            drop_variables=without,
            chunks=None,
            decode_times=False,
            decode_timedelta=False,
            create_default_indexes=False,
        )


def _check_names_are_free(
    variables: dict[str, xr.Variable],
    shared_dims: set[Any],
    existing: xr.Dataset,
    earlier: list[str],
    group: Group,
    where: str,
) -> None:
    """Refuse names that the user has taken, and lengths that would leave the store unopenable."""
    users = existing.drop_vars(earlier, errors="ignore")
    sizes = {dim: size for variable in variables.values() for dim, size in variable.sizes.items()}
    # Subgroups and stray files count too, and some disks ignore case.
    on_disk = group.keys.children(group.path).difference(earlier)
    for name in (*variables, *(dim for dim in sizes if dim not in shared_dims)):
        alike = [group.key(other) for other in on_disk if other.lower() == str(name).lower()]
        if name in users.dims or any(map(group.keys.holds_files, alike)):
            kind = "dimension" if name in users.dims else "variable"
            raise ValueError(
                f"{where} has its own {kind} {name!r}, a name that the result needs. "
                "Rename it, or save the result to a new store."
            )
    for dim, size in sizes.items():
        if users.sizes.get(dim, size) != size:
            raise ValueError(
                f"{dim!r} has {users.sizes[dim]} entries in {where} but {size} in the result. "
                "Save the result to a new store."
            )
