"""Name a Dataset's layout and variables, from its metadata alone."""

from dataclasses import dataclass
from typing import Literal

import xarray as xr

from xdrifter.common import one_of
from xdrifter.layout import roles
from xdrifter.layout.clock import Clock
from xdrifter.layout.damage import check_dimensions
from xdrifter.layout.roles import Variables, matches, pick

Kind = Literal["contiguous ragged", "indexed ragged", "padded", "single trajectory", "table"]


class NoPositionsError(ValueError):
    """The Dataset holds nothing that looks like positions."""


@dataclass(frozen=True)
class Layout:
    """Where a Dataset keeps its trajectories. All but `kind`, `sphere` and `clock` are names."""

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

    @property
    def dims(self) -> tuple[str, ...]:
        """The dimensions of the positions, trajectories first."""
        return (self.trajectory_dim, self.obs_dim) if self.kind == "padded" else (self.obs_dim,)


def find_layout(dataset: xr.Dataset, geometry: str = "auto") -> Layout:
    """Find the layout of a Dataset, or raise an error that says what is missing or ambiguous."""
    one_of("geometry", geometry, "auto", "sphere", "plane")
    variables = roles.user_variables(dataset)
    rowsize = pick(roles.ROWSIZE, variables)
    x, y, sphere = _positions(variables, rowsize, geometry)
    if geometry == "auto":
        sphere = {"flat": False, "spherical": True}.get(
            str(dataset.attrs.get("parcels_mesh")), sphere
        )
    positions = variables[x]
    if rowsize is None:
        raise ValueError("Found no row sizes ('rowsize'): this is not a contiguous ragged Dataset.")
    check_dimensions(variables, rowsize, x)

    obs_dim = str(positions.dims[0])
    trajectory_dim = str(next(iter(variables[rowsize].dims), "traj"))
    time = pick(roles.TIME, _along(variables, {obs_dim}))
    clock = Clock("absent") if time is None else Clock.of(variables[time])
    identifier = _trajectory_id(variables, variables[rowsize].dims)
    return Layout(
        "contiguous ragged", sphere, clock, x, y, time, obs_dim, trajectory_dim, identifier, rowsize
    )


def _positions(variables: Variables, rowsize: str | None, geometry: str) -> tuple[str, str, bool]:
    """Return the names of x and y, and whether they lie on the sphere."""
    per_trajectory = variables[rowsize].dims if rowsize and variables[rowsize].ndim == 1 else ()
    per_fix = {name: v for name, v in variables.items() if v.dims not in ((), per_trajectory)}
    pairs = [(roles.LON, roles.LAT), (roles.X, roles.Y)][:: -1 if geometry == "plane" else 1]
    x_role, y_role = next((pair for pair in pairs if matches(pair[0], per_fix)), pairs[0])
    x, y = pick(x_role, per_fix), pick(y_role, per_fix)
    if x is None or y is None:
        missing = x_role if x is None else y_role
        names = ", ".join(map(repr, list(variables)[:20])) or "none"
        raise NoPositionsError(
            f"Found no {missing.title} among the variables ({names}). Positions are called lon "
            f"and lat, or x and y on a plane: use ds.rename({{'NAME': {missing.name!r}}})."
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


def _along(variables: Variables, *allowed: set[str]) -> Variables:
    return {name: v for name, v in variables.items() if set(v.dims) in allowed}


def _trajectory_id(variables: Variables, dims: tuple[object, ...]) -> str | None:
    """Return the ids' name. They only label rows here, so a tie need not stop the user."""
    own = {
        name: variable
        for name, variable in variables.items()
        # Undecoded strings have one more dimension, for their characters.
        if dims in (variable.dims, variable.dims[: -1 if variable.dtype == "S1" else None])
    }
    return min(matches(roles.ID, own), default=None)
