"""Makers' own ways to store trajectories, and how each becomes one of the usual layouts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.tracks import roles
from xdrifter.tracks.columns import fixes_per_task
from xdrifter.tracks.roles import Variables, matches, plain_name
from xdrifter.tracks.sources import lazily


@dataclass(frozen=True)
class Maker:
    """A model whose files are known by their dimensions, and what it leaves unsaid in them."""

    title: str
    dims: tuple[str, ...]
    names: Mapping[str, str]
    attrs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    misleads: bool = False  # Read as it stands, its time steps could pass for trajectories.


MAKERS = (
    Maker(
        "Ariane",
        ("ntraj", "nb_output"),
        {"ntraj": "traj", "nb_output": "obs"}
        | {"traj_lon": "lon", "traj_lat": "lat", "traj_time": "time"},
        misleads=True,
    ),
    Maker("ROMS", ("drifter", "ocean_time"), {"ocean_time": "time"}, {"depth": {"positive": "up"}}),
)
# The models pad with 1e20, 1e35 or 1e37, and do not always declare it.
_LEAST_FILL = 1e19
# GNOME and LADiM: the name and the attribute of the number of fixes in each time step.
_STEP_COUNT, _STEP_COUNT_ATTRIBUTE = "particlecount", "ragged_row_count"
# Copernicus in situ and OceanSITES: the dimension of position flags, and the id's attribute.
_FLAG_DIM, _PLATFORM_ATTRIBUTE = "POSITION", "platform_code"
# Attributes of Parcels, OpenDrift and py-eddy-tracker, and the `source` of GNOME.
_RUN_ATTRIBUTES, _RUN_SOURCE = ("parcels", "opendrift", "track_extra_variables"), "gnome"
# What to read in a folder, best first. Argo keeps other kinds of file beside a float's profiles.
FOLDER_PATTERNS = ("*_prof.nc", "*.nc", "**/*_prof.nc")


def in_usual_layout(dataset: xr.Dataset) -> xr.Dataset:
    """Rearrange a Dataset lazily if it follows a maker's convention, or else return it as it is."""
    if steps := _steps(dataset):
        result = _with_time_for_each_fix(dataset, steps)
    elif dims := _parallel_dims(dataset):
        result = _on_one_dim(dataset, dims)
    elif maker := _maker(dataset):
        result = _in_usual_names(dataset, maker)
    else:
        return dataset
    result.encoding = {k: v for k, v in dataset.encoding.items() if k != "unlimited_dims"}
    result.set_close(dataset.close)
    return result


def check_usual_layout(dataset: xr.Dataset) -> None:
    """Refuse a Dataset that only `in_usual_layout` would make readable."""
    if steps := _steps(dataset):
        cause = f"{steps.counts!r} counts the fixes of each time step, not of each trajectory"
    elif dims := _parallel_dims(dataset):
        cause = f"The times and positions of one track lie on separate dimensions {dims}"
    elif (maker := _maker(dataset)) and maker.misleads:
        cause = f"The dimensions {maker.dims} are those of {maker.title}'s own layout"
    else:
        return
    raise ValueError(
        f"{cause}. Open the file with xdrifter.open_dataset(path), which rearranges it."
    )


def is_one_run(attrs: Mapping[Any, Any]) -> bool:
    """Say whether a file numbers its trajectories from the start, so that no other shares them."""
    named = any(str(key).startswith(_RUN_ATTRIBUTES) for key in attrs)
    return named or _RUN_SOURCE in str(attrs.get("source", "")).lower()


def _on(dataset: xr.Dataset, dim: Hashable) -> Variables:
    return {name: v for name, v in roles.user_variables(dataset).items() if v.dims == (dim,)}


class _Steps(NamedTuple):
    """The names in a Dataset that is ragged by time step."""

    counts: str
    time: str
    obs_dim: Hashable


def _steps(dataset: xr.Dataset) -> _Steps | None:
    for name, count in roles.user_variables(dataset).items():
        says_so = plain_name(name) == _STEP_COUNT or _STEP_COUNT_ATTRIBUTE in count.attrs
        like_rows = bool(matches(roles.ROWSIZE, {name: count}))
        if count.ndim != 1 or not (says_so or like_rows):
            continue
        times = matches(roles.TIME, _on(dataset, count.dims[0]))
        placed = [
            dim
            for dim in dataset.dims
            if dim not in count.dims
            and any(matches(role, _on(dataset, dim)) for role in (roles.LON, roles.X))
        ]
        if not times or not placed:
            continue
        obs_dim = max(placed, key=dataset.sizes.__getitem__)
        per_fix = _on(dataset, obs_dim)
        # True rows may have a time too, such as that of the release.
        along_time = count.dims[0] in times or plain_name(str(count.dims[0])) in roles.OBS_DIMS
        if (like_rows and along_time) or (says_so and not matches(roles.TIME, per_fix)):
            return _Steps(name, times[0], obs_dim)
    return None


def _with_time_for_each_fix(dataset: xr.Dataset, steps: _Steps) -> xr.Dataset:
    """Make a table. The counts are dropped, so that nothing takes them for row sizes."""
    time, n_fixes = dataset.variables[steps.time], dataset.sizes[steps.obs_dim]
    counts = dataset.variables[steps.counts].values
    ends = np.cumsum(np.where(counts > 0, counts, 0).astype(np.int64))  # Unwritten steps are fills.
    if (total := int(ends.max(initial=0))) != n_fixes:
        raise ValueError(
            f"{steps.counts!r} sums to {total:,} but {steps.obs_dim!r} has {n_fixes:,} entries, so "
            "the fixes cannot be dated. The run was cut short or subset: write the file again."
        )
    per_fix = _on(dataset, steps.obs_dim)
    if not matches(roles.ID, per_fix) and not matches(roles.INDEX, per_fix):
        raise ValueError(
            f"its fixes are stored by time step, and none of {list(per_fix)} says whose each is. "
            "Name the particles' numbers with rename={'NAME': 'id'}, or write them in the run."
        )
    table = dataset.drop_dims(time.dims)
    if matches(roles.TIME, per_fix):
        return table
    places = da.arange(n_fixes, chunks=fixes_per_task(n_fixes))
    times = places.map_blocks(
        _time_at, ends=ends, times=time.values, meta=np.empty(0, time.dtype), dtype=time.dtype
    )
    encoding = {key: time.encoding[key] for key in ("units", "calendar") if key in time.encoding}
    return table.assign(time=xr.Variable((steps.obs_dim,), times, time.attrs, encoding))


def _time_at(places: Array, ends: Array, times: Array) -> Array:
    return times[np.searchsorted(ends, places, side="right")]


def _parallel_dims(dataset: xr.Dataset) -> tuple[Hashable, ...]:
    """Return the dimensions of time, longitude and latitude, if they are one in all but name."""
    variables = roles.user_variables(dataset)
    lines = {name: v for name, v in variables.items() if v.ndim == 1}
    found = [matches(role, lines) for role in (roles.TIME, roles.LON, roles.LAT)]
    dims = tuple(lines[names[0]].dims[0] for names in found if len(names) == 1)
    if len(set(dims[1:])) < 2 or len({dataset.sizes[dim] for dim in dims}) > 1:
        return ()
    is_grid = any(len(set(dims) & set(v.dims)) > 1 for v in variables.values())
    return () if is_grid else dims


def _on_one_dim(dataset: xr.Dataset, dims: tuple[Hashable, ...]) -> xr.Dataset:
    along = dims[0]
    same = {dim for dim in (*dims, _FLAG_DIM) if dataset.sizes.get(dim) == dataset.sizes[along]}
    variables = {name: v.to_base_variable() for name, v in dataset.variables.items()}
    for variable in variables.values():
        variable.dims = tuple(along if dim in same else dim for dim in variable.dims)
        variable.encoding.pop("preferred_chunks", None)
    platform = str(dataset.attrs.get(_PLATFORM_ATTRIBUTE, "")).strip()
    if platform and not matches(roles.ID, roles.user_variables(dataset)):
        variables["id"] = xr.Variable((), platform)
    return xr.Dataset(variables, attrs=dataset.attrs)


def _maker(dataset: xr.Dataset) -> Maker | None:
    return next((maker for maker in MAKERS if set(maker.dims) <= set(dataset.dims)), None)


def _in_usual_names(dataset: xr.Dataset, maker: Maker) -> xr.Dataset:
    taken = {*dataset.variables, *dataset.dims}
    result = dataset.copy()
    for name, variable in roles.user_variables(dataset).items():
        if variable.dtype.kind == "f" and set(variable.dims) == set(maker.dims):
            masked = _without_fills(variable)
            masked.attrs = {**maker.attrs.get(name, {}), **variable.attrs}
            result[name] = masked
    names = {old: new for old, new in maker.names.items() if old in taken and new not in taken}
    return result.rename(names)


def _without_fills(variable: xr.Variable) -> xr.Variable:
    if variable.chunks is None:
        return lazily(_fills_as_nan, variable, variable.dtype)
    return variable.copy(data=variable.data.map_blocks(_fills_as_nan, dtype=variable.dtype))


def _fills_as_nan(values: Array) -> Array:
    values = np.asarray(values)
    return np.where(np.abs(values) < _LEAST_FILL, values, np.nan)
