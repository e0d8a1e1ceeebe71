"""The table that says which variable of a Dataset plays which role."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import xarray as xr

from xdrifter.tracks.clock import holds_dates

# A result's variables hold their own name in this attribute. A copy that the user makes inherits
# the attribute but has another name, and so is the user's.
MARK = "xdrifter_variable"
SELECTED = "itinerary_selected"
NAMED = "xdrifter_role"  # On a variable that the user named for the role whose name it has.
ONE_TRACK = "xdrifter_one_track"  # On a stand-in for the id, which must not join files.

Variables = Mapping[str, xr.Variable]


@dataclass(frozen=True)
class Role:
    """How to recognise one role.

    `names` holds groups of usual names, best group first; the very first name is the one that
    a variable gets when the user names it. `declared` tests the CF attribute made for the role.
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
    ("lon longitude long lng locationlong",),
    _attribute("standard_name", "longitude"),
    _attribute("units", "degrees?[_ ]?e(ast)?"),
    r"(?<![a-z])lon(g|gitude)?(?![a-z])",
)
LAT = Role(
    "latitude",
    ("lat latitude locationlat",),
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
    (
        "time",
        "datetime timestamp isotime basedatetime devicedatetime",
        "date juld locdate datadate",
        "t",
    ),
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
        "storm stormid sid ids deployid individuallocalidentifier",
        "wmo wmoid imei deviceid serial serialnumber mmsi esn ptt argosid taglocalidentifier",
        "name",
    ),
    _attribute("cf_role", "trajectory_id"),
    _attribute("standard_name", "platform_id"),
    r"(?<![a-z])(id|identifier|name|number|tag)(?![a-z])",
)
SURE_IDS = 2  # These first groups of names yield only to a column that is also named like an id.
# Words in the names of columns that count time, or describe a fix or a whole programme.
_NEVER_IDS = (
    "year yr month mon mth day doy yearday hour hr minute min second sec time date epoch "
    "cycle profile event message msg record row sensor satellite satellites sats "
    "type status flag qc quality program programme project study experiment taxon species"
)
ROWSIZE = Role("row sizes", ("rowsize rowsizes numobs",), _attribute("sample_dimension", ".+"))
INDEX = Role("trajectory index", ("trajectory_index",), _attribute("instance_dimension", ".+"))

TRAJECTORY_DIMS = {*ID.names[1].split(), "id", "trajectories", "particles", "drifters", "rows"}
OBS_DIMS = {"obs", "observation", "observations", "time", "t", "step", "timestep"}


@dataclass(frozen=True)
class Choice:
    """Arguments of `open_dataset` that would settle a doubt, and what speaks for them."""

    arguments: Mapping[str, object]
    reason: str = ""


class Doubt(ValueError):
    """Something that the Dataset leaves open, with the ways to settle it, best first."""

    def __init__(self, message: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


@lru_cache(maxsize=4096)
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
    if role.name in variables and is_named(role.name, variables[role.name]):
        return [role.name]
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


def is_named(name: str, variable: xr.Variable) -> bool:
    """Say whether the user named this variable for its role."""
    return variable.attrs.get(NAMED) == name


def is_stated(role: Role, name: str, variable: xr.Variable) -> bool:
    """Say whether the user or the file's maker gave a variable its role in so many words."""
    return is_named(name, variable) or role.declared(variable)


def rank(role: Role, name: str) -> int:
    """Return the group of usual names that has this one. Hints come next, and the rest last."""
    groups = [plain_name(name) in group.split() for group in role.names]
    return [*groups, _hinted(role, name), True].index(True)


def is_never_id(name: str) -> bool:
    return not set(re.findall("[a-z]+", _spaced(name))).isdisjoint(_NEVER_IDS.split())


def is_opendrift(dataset: xr.Dataset) -> bool:
    return any(str(key).startswith("opendrift") for key in dataset.attrs)


def candidates(role: Role, variables: Variables) -> list[str]:
    """Return the variables that the user might mean, where none matches."""
    return [name for name in variables if _hinted(role, name)]


def longitudes(variables: Variables) -> list[str]:
    """Return the longitude or, where there is no x either, the candidates for it."""
    return matches(LON, variables) or ([] if matches(X, variables) else candidates(LON, variables))


def _hinted(role: Role, name: str) -> bool:
    return bool(re.search(role.hint, _spaced(name)))


def _spaced(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()


def pick(role: Role, variables: Variables) -> str | None:
    """Return the one variable that plays a role, or None if nothing looks like it."""
    found = matches(role, variables)
    if len(found) == 1:
        return found[0]
    if found := found or candidates(role, variables):
        raise ambiguity(role, found)
    return None


def ambiguity(role: Role, found: list[str], choices: Sequence[Choice] = ()) -> Doubt:
    """Word the doubt that lists the candidates for a role."""
    # Sorting pairs lon_d with lat_d, in whatever order the file has them.
    ranked = sorted(found, key=lambda name: (name != role.name, len(name), name))
    if role in (ID, TIME, LON, LAT, DEPTH):
        choices = choices or [
            Choice({role.name: name}, f"{name!r} is the {role.title}") for name in ranked
        ]
    else:
        for name in ranked:
            others = {other: f"other_{other}" for other in found if other != name}
            choices = [*choices, Choice({"rename": others | {name: role.name}})]
    listed = ", ".join(map(repr, found))
    return Doubt(
        f"Cannot tell which variable holds the {role.title}: the candidates are {listed}.", choices
    )
