"""Name a Dataset's layout and variables, from its metadata and, for a table's id, a sample."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import one_of, refuse_transport
from xdrifter.tracks import roles
from xdrifter.tracks.clock import Clock, holds_dates
from xdrifter.tracks.continuity import Sample
from xdrifter.tracks.conventions import check_usual_layout
from xdrifter.tracks.damage import check_dimensions
from xdrifter.tracks.id_column import id_column
from xdrifter.tracks.ids import has_character_dim, joined_characters
from xdrifter.tracks.refusal import refusal
from xdrifter.tracks.roles import Choice, Doubt, Variables, matches, pick, plain_name

Kind = Literal["contiguous ragged", "indexed ragged", "padded", "single trajectory", "table"]

_PAIRS = (roles.LON, roles.LAT), (roles.X, roles.Y)
_MESHES = {"flat": False, "spherical": True}  # Parcels says degrees on either.


class NoPositionsError(ValueError):
    """The Dataset holds nothing that looks like positions."""


class Depth(NamedTuple):
    """The variable that holds depth or pressure, and whether it grows upward."""

    name: str
    rises: bool
    units: str | None


@dataclass(frozen=True)
class Layout:
    """Where a Dataset keeps its trajectories. Text names a variable or a dimension."""

    kind: Kind
    sphere: bool
    clock: Clock
    x: str
    y: str
    time: str | None
    obs_dim: str
    trajectory_dim: str
    id: str | None = None
    rowsize: str | None = None
    index: str | None = None
    depth: Depth | None = None

    @property
    def geometry(self) -> str:
        return "sphere" if self.sphere else "plane"

    @property
    def dims(self) -> tuple[str, ...]:
        """The dimensions of the positions, trajectories first."""
        return (self.trajectory_dim, self.obs_dim) if self.kind == "padded" else (self.obs_dim,)


def find_layout(dataset: xr.Dataset, geometry: str = "auto") -> Layout:
    """Find the layout of a Dataset, or raise an error that says what is missing or ambiguous."""
    refuse_transport(dataset.attrs)
    one_of("geometry", geometry, "auto", "sphere", "plane")
    try:
        return _layout(dataset, geometry)
    except Doubt as doubt:
        raise refusal(dataset, doubt, lambda trial: _layout(trial, geometry)) from None


def _layout(dataset: xr.Dataset, geometry: str) -> Layout:
    check_usual_layout(dataset)
    variables = roles.user_variables(dataset)
    rowsize = _rowsize(variables)
    x, y, sphere = _positions(variables, rowsize, geometry)
    if geometry == "auto":
        sphere = _MESHES.get(str(dataset.attrs.get("parcels_mesh")), sphere)
    if rowsize is not None:
        check_dimensions(variables, rowsize, x)
    shape = _shape(variables, rowsize, x)

    allowed = {shape.obs_dim}, set(map(str, variables[x].dims))
    along = {name: v for name, v in variables.items() if set(v.dims) in allowed}
    time = pick(roles.TIME, along)
    clock = Clock("absent") if time is None else Clock.of(variables[time])
    dated = matches(roles.TIME, {name: v for name, v in along.items() if holds_dates(v)})
    undated = clock.kind in ("duration", "number")
    if time and undated and dated and not roles.is_named(time, variables[time]):
        choice = Choice({"time": dated[0]}, f"{dated[0]!r} dates the fixes")
        raise roles.ambiguity(roles.TIME, [dated[0], time], [choice])
    if shape.kind == "single trajectory":
        sample = Sample(variables[x], variables[y], variables[time] if time else None, sphere)
        if column := _id_column(variables, shape.obs_dim, {x, y, time}, sample):
            shape = replace(shape, kind="table", id=column)
    return Layout(sphere=sphere, clock=clock, x=x, y=y, time=time, **vars(shape))


def with_depth(dataset: xr.Dataset, layout: Layout) -> Layout:
    """Find the depth of each fix or, failing that, of each trajectory."""
    try:
        return replace(layout, depth=_depth(dataset, layout))
    except Doubt as doubt:
        raise refusal(dataset, doubt, lambda trial: _depth(trial, layout)) from None


def _depth(dataset: xr.Dataset, layout: Layout) -> Depth:
    variables = roles.user_variables(dataset)
    numbers = {name: v for name, v in variables.items() if v.dtype.kind in "iuf"}
    per_fix = {name: v for name, v in numbers.items() if set(v.dims) == set(layout.dims)}
    per_track = _along(numbers, (layout.trajectory_dim,))
    has_own = matches(roles.DEPTH, per_fix) or not matches(roles.DEPTH, per_track)
    if (name := pick(roles.DEPTH, per_fix if has_own else per_track)) is None:
        raise ValueError(
            "depth_bins needs a depth or a pressure for each fix or trajectory, and none was "
            "found. Name it with xdrifter.open_dataset(..., depth='NAME')."
        )
    attrs = variables[name].attrs
    # Older OpenDrift files do not say that their z grows upward.
    is_opendrift = name == "z" and roles.is_opendrift(dataset)
    rises = str(attrs.get("positive", "up" if is_opendrift else "down")).strip().lower() == "up"
    units = str(attrs["units"]) if "units" in attrs else None
    return Depth(name, rises, units)


def _rowsize(variables: Variables) -> str | None:
    """Return the name of the row sizes, unless they are just a column beside the positions."""
    rowsize = pick(roles.ROWSIZE, variables)
    if rowsize is None or roles.ROWSIZE.declared(variables[rowsize]) or variables[rowsize].ndim > 1:
        return rowsize
    beside = _along(variables, variables[rowsize].dims)
    longest = max(variable.size for variable in variables.values())
    is_column = variables[rowsize].size == longest > 1 and matches(roles.LON, beside)
    return None if is_column else rowsize


@dataclass(frozen=True)
class _Shape:
    """The fields of a `Layout` that say how fixes form trajectories."""

    kind: Kind
    obs_dim: str
    trajectory_dim: str
    id: str | None = None
    rowsize: str | None = None
    index: str | None = None


def _shape(variables: Variables, rowsize: str | None, x: str) -> _Shape:
    dims = tuple(map(str, variables[x].dims))
    if len(dims) > 2:
        raise ValueError(
            f"{x!r} has dimensions {dims}, but trajectories have at most two: trajectory and time. "
            "Pick one member with ds.isel(...), or join the others with ds.stack(...)."
        )
    index, unused = pick(roles.INDEX, _along(variables, dims)), _unused_dim(variables)
    if len(dims) == 2:
        across = _trajectory_dim(variables, dims, x)
        shape = _Shape("padded", dims[1] if dims[0] == across else dims[0], across)
    elif rowsize is not None:
        across = str(next(iter(variables[rowsize].dims), unused))
        shape = _Shape("contiguous ragged", dims[0], across, rowsize=rowsize)
    elif index is not None and (instances := _instance_dim(variables, index)):
        shape = _Shape("indexed ragged", dims[0], instances, index=index)
    elif index is not None:
        return _Shape("table", dims[0], unused, id=index)
    else:
        shape = _Shape("single trajectory", dims[0], unused)
    return replace(shape, id=_trajectory_id(variables, shape.trajectory_dim))


def _instance_dim(variables: Variables, index: str) -> str | None:
    """Return the dimension that an index points into, if any variable still lies on it."""
    name = variables[index].attrs.get("instance_dimension")
    return name if any(name in variable.dims for variable in variables.values()) else None


def _trajectory_dim(variables: Variables, dims: tuple[str, ...], x: str) -> str:
    """Tell a rectangle's two dimensions apart, by the best evidence that there is."""
    for evidence in (
        lambda dim, other: any(map(roles.ID.declared, _along(variables, (dim,)).values())),
        lambda dim, other: plain_name(dim) in roles.TRAJECTORY_DIMS,
        lambda dim, other: plain_name(other) in roles.OBS_DIMS,
        lambda dim, other: matches(roles.ID, _along(variables, (dim,))),
        lambda dim, other: matches(roles.TIME, _along(variables, (other,))),
    ):
        found = [dim for dim, other in (dims, dims[::-1]) if evidence(dim, other)]
        if len(found) == 1:
            return found[0]
    # Time runs along one dimension, so the tracks lie across it.
    ranked = sorted(dims, key=lambda dim: -_usual_step(variables[x], dim))
    raise Doubt(
        f"Cannot tell which of the dimensions {dims} counts the trajectories.",
        [Choice({"rename": {ranked[0]: "trajectory"}}, f"steps are shorter along {ranked[1]!r}")],
    )


def _usual_step(position: xr.Variable, dim: str) -> float:
    corner = position[:64, :64]
    steps = np.abs(np.diff(corner.values.astype(float), axis=corner.get_axis_num(dim)))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf


def _id_column(
    variables: Variables, dim: str, taken: set[str | None], sample: Sample
) -> str | None:
    """Return a table's id column, or None if the fixes are one trajectory."""
    columns = {name: v for name, v in _along(variables, (dim,)).items() if name not in taken}
    owners = matches(roles.ID, variables)
    if owners and owners[0] not in columns:
        owner = variables[owners[0]]
        if roles.is_named(owners[0], owner) or not matches(roles.ID, columns):
            if (n_ids := joined_characters(owner).size) == 1:
                return None
            raise ValueError(
                f"Found {n_ids} ids in {owners[0]!r}, but nothing that ties the fixes to them. "
                "Rename the count of each trajectory's fixes to 'rowsize', as in "
                "ds.rename({'n': 'rowsize'})."
            )
    return id_column(columns, sample)


def _unused_dim(variables: Variables) -> str:
    """Name the trajectory dimension of a layout that has none."""
    taken = {*variables, *(dim for variable in variables.values() for dim in variable.dims)}
    return next(name for name in ("traj", "trajectory", "itinerary_traj") if name not in taken)


def _positions(variables: Variables, rowsize: str | None, geometry: str) -> tuple[str, str, bool]:
    """Return the names of x and y, and whether they lie on the sphere."""
    per_trajectory = variables[rowsize].dims if rowsize and variables[rowsize].ndim == 1 else ()
    per_fix = {name: v for name, v in variables.items() if v.dims not in ((), per_trajectory)}
    pairs = _PAIRS[:: -1 if geometry == "plane" else 1]
    x_role, y_role = next((pair for pair in pairs if matches(pair[0], per_fix)), pairs[0])
    x, y = pick(x_role, per_fix), pick(y_role, per_fix)
    if x is None or y is None:
        missing = x_role if x is None else y_role
        names = ", ".join(map(repr, list(variables)[:20])) or "none"
        raise NoPositionsError(
            f"Found no {missing.title} among the variables ({names}). Positions are called lon "
            "and lat, or x and y on a plane: name them with xdrifter.open_dataset(..., "
            "lon='NAME', lat='NAME') (on the command line, --role lon=NAME --role lat=NAME)."
        )
    if set(variables[x].dims) != set(variables[y].dims):
        raise ValueError(
            f"{x!r} has dimensions {variables[x].dims} but {y!r} has {variables[y].dims}. "
            "This looks like a grid; trajectories have one x and one y for each fix."
        )
    for name in (x, y):
        if variables[name].dtype.kind not in "iuf":
            raise ValueError(f"{name!r} holds {variables[name].dtype} values. Make them numbers.")
    in_degrees = x_role is roles.LON or roles.LON.likely(variables[x])
    return x, y, in_degrees if geometry == "auto" else geometry == "sphere"


def _along(variables: Variables, dims: tuple[Hashable, ...]) -> Variables:
    """Return the variables on just these dimensions. Undecoded strings have one more."""
    return {
        name: variable
        for name, variable in variables.items()
        if dims == variable.dims[: -1 if has_character_dim(variable) else None]
    }


def _trajectory_id(variables: Variables, dim: str) -> str | None:
    """Return the ids' name. They only label rows here, so a tie need not stop the user."""
    exists = any(dim in variable.dims for variable in variables.values())
    if (own := variables.get("id")) is not None and own.attrs.get(roles.ONE_TRACK):
        return None
    return min(matches(roles.ID, _along(variables, (dim,) if exists else ())), default=None)
