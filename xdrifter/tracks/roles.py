"""The table that says which variable of a Dataset plays which role."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import xarray as xr

from xdrifter.tracks.clock import holds_dates

# A result's variables hold their own name in this attribute. A copy that the user makes inherits
# the attribute but has another name, and so is the user's.
MARK = "xdrifter_variable"
SELECTED = "itinerary_selected"

Variables = Mapping[str, xr.Variable]


@dataclass(frozen=True)
class Role:
    """How to recognise one role.

    `names` holds groups of usual names, best group first; the very first name is the one that
    errors tell the user to rename to. `declared` tests the CF attribute made for the role.
    `likely` tests weaker evidence, such as units. `hint` matches names like ``deploy_lon``, which
    are offered as candidates but never taken.
    """

    title: str
    names: tuple[str, ...]
    declared: Callable[[xr.Variable], bool]
    likely: Callable[[xr.Variable], bool] = lambda variable: False
    hint: str = "$^"

    @property
    def name(self) -> str:
        return self.names[0].split()[0]


def _attribute(key: str, pattern: str) -> Callable[[xr.Variable], bool]:
    return lambda variable: bool(re.fullmatch(pattern, str(variable.attrs.get(key, "")), re.I))


LON = Role(
    "longitude",
    ("lon longitude long lng",),
    _attribute("standard_name", "longitude"),
    _attribute("units", "degrees?[_ ]?e(ast)?"),
    r"(?<![a-z])lon(g|gitude)?(?![a-z])",
)
LAT = Role(
    "latitude",
    ("lat latitude",),
    _attribute("standard_name", "latitude"),
    _attribute("units", "degrees?[_ ]?n(orth)?"),
    r"(?<![a-z])lat(itude)?(?![a-z])",
)
X = Role("x position", ("x",), _attribute("standard_name", "projection_x_coordinate"))
Y = Role("y position", ("y",), _attribute("standard_name", "projection_y_coordinate"))
DEPTH = Role(
    "depth",
    ("depth", "z", "pres pressure", "presadjusted"),
    _attribute("standard_name", "depth|sea_water_pressure"),
    _attribute("positive", "up|down"),
    r"depth|pres",
)
TIME = Role(
    "time",
    ("time", "datetime timestamp isotime", "date juld", "t"),
    _attribute("standard_name", "time"),
    holds_dates,
    r"time|date",
)
ID = Role(
    "trajectory id",
    (
        "id",
        "trajectory traj trajectoryid trajid track trackid particle particleid pid drifter "
        "drifterid buoy buoyid float floatid platform platformid platformcode platformnumber "
        "storm stormid sid ids",
        "wmo wmoid imei deviceid serial serialnumber",
        "name",
    ),
    _attribute("cf_role", "trajectory_id"),
    _attribute("standard_name", "platform_id"),
    r"(?<![a-z])(id|name|number)(?![a-z])",
)
ROWSIZE = Role("row sizes", ("rowsize rowsizes numobs",), _attribute("sample_dimension", ".+"))
INDEX = Role("trajectory index", ("trajectory_index",), _attribute("instance_dimension", ".+"))

TRAJECTORY_DIMS = {*ID.names[1].split(), "id", "trajectories", "particles", "drifters", "rows"}
OBS_DIMS = {"obs", "observation", "observations", "time", "t", "step", "timestep"}


def plain_name(name: str) -> str:
    """Reduce ``GPS Longitude (deg)`` to ``longitude``."""
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", name).lower())
    noise = {"gps", "utc", "gmt", "deg", "degrees", "dd", "decimal"}
    return "".join(word for word in words if word not in noise)


def user_variables(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    """Return the variables that xdrifter did not add."""
    return {
        name: variable
        for name, variable in dataset.variables.items()
        if isinstance(name, str) and name != SELECTED and variable.attrs.get(MARK) != name
    }


def matches(role: Role, variables: Variables) -> list[str]:
    """Return the variables with the strongest claim to a role. One match settles it."""
    if not variables:
        return []
    declared = [name for name, variable in variables.items() if role.declared(variable)]
    for rank, group in enumerate(role.names):
        usual = set(map(plain_name, group.split()))
        if named := [name for name in variables if plain_name(name) in usual]:
            agreed = [name for name in named if name in declared]
            return agreed or (declared if declared and (rank or role is ID) else named)
    return declared or [
        name
        for name, variable in variables.items()
        if role.likely(variable) and not _hinted(role, name)
    ]


def candidates(role: Role, variables: Variables) -> list[str]:
    """Return the variables that the user might mean, where none matches."""
    return [name for name in variables if _hinted(role, name)]


def _hinted(role: Role, name: str) -> bool:
    return bool(re.search(role.hint, re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def pick(role: Role, variables: Variables) -> str | None:
    """Return the one variable that plays a role, or None if nothing looks like it."""
    found = matches(role, variables)
    if len(found) == 1:
        return found[0]
    if found := found or candidates(role, variables):
        raise ambiguity(role, found)
    return None


def ambiguity(role: Role, found: list[str]) -> ValueError:
    """Word the error that lists the candidates and shows the rename that settles it."""
    chosen, *others = sorted(
        found, key=lambda name: (name != role.name, "traj" not in name.lower())
    )
    usual = set(map(plain_name, role.names[0].split()))
    renames = {name: f"other_{name}" for name in others if plain_name(name) in usual}
    if chosen != role.name:
        renames[chosen] = role.name
    flags = " ".join(f"--rename {f'{old}={new}'!r}" for old, new in renames.items())
    return ValueError(
        f"Cannot tell which variable holds the {role.title}: the candidates are "
        f"{', '.join(map(repr, found))}. To use {chosen!r}, call ds.rename({renames}) "
        f"(on the command line, {flags})."
    )
