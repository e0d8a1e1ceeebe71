"""Give variables the roles that the user names, and spell the call that names them."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import xarray as xr

from xdrifter.common import check_type
from xdrifter.tracks import roles
from xdrifter.tracks.ids import joined_characters, matched_part

ROLES = {role.name: role for role in (roles.ID, roles.TIME, roles.LON, roles.LAT, roles.DEPTH)}
_CALL = "xdrifter_call"
FLAGS = "id_pattern", "group", "date_format", "time_units", "encoding", "columns"


@dataclass(frozen=True)
class Call:
    """How a Dataset was opened. Without `sources`, it is the user's own, ``ds``."""

    sources: list[str] = field(default_factory=list)
    arguments: Mapping[str, object] = field(default_factory=dict)

    @staticmethod
    def of(dataset: xr.Dataset) -> Call:
        call: Call = dataset.encoding.get(_CALL, Call())
        return call

    def adding(self, arguments: Mapping[str, object]) -> Call:
        merged = {**self.arguments, **arguments}
        old, new = self.arguments.get("rename"), arguments.get("rename")
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            merged["rename"] = {**old, **new}
        return Call(self.sources, merged)

    def python(self) -> str:
        source = (
            repr(self.sources if self.sources[1:] else self.sources[0]) if self.sources else "ds"
        )
        return f"xdrifter.open_dataset({', '.join(filter(None, [source, self.keywords()]))})"

    def keywords(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self.arguments.items())

    def command(self) -> str:
        return f"{shlex.join(['xdrifter', 'info', *self.sources])} {self.flags()}"

    def flags(self) -> str:
        words = []
        for key, value in self.arguments.items():
            if value is False and key == "id":
                words.append("--one-track")
            elif key in ROLES:
                words += ["--role", f"{key}={value}"]
            elif key == "rename" and isinstance(value, Mapping):
                words += [word for old in value for word in ("--rename", f"{old}={value[old]}")]
            elif key in FLAGS:
                text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
                words += [f"--{key.replace('_', '-')}", text]
        return shlex.join(words)


class Naming(dict[str, str]):
    """The user's `rename`, and each variable that was named for a role under that role's name."""

    def __init__(self, call: Call) -> None:
        given = call.arguments
        rename, pattern = given.get("rename"), given.get("id_pattern")
        super().__init__(rename if isinstance(rename, Mapping) else {})
        self.call, self.one_track = call, given.get("id") is False
        self.named: dict[str, str] = {}
        for role in ROLES:
            if role in given and not (role == "id" and self.one_track):
                check_type(role, given[role], str, "the name of a variable")
                if (name := str(given[role])) in self.named.values():
                    raise ValueError(
                        f"{name!r} is named for two roles. Give each its own variable."
                    )
                self.named[role] = name
        for role, name in self.named.items():
            self[next((old for old, new in self.items() if new == name), name)] = role
        self.pattern = None if pattern is None else _checked(pattern, "id" in self.named)

    @property
    def reader_options(self) -> dict[str, object]:
        own = {*ROLES, "id_pattern", "rename"}
        return {key: value for key, value in self.call.arguments.items() if key not in own}

    def finish(self, dataset: xr.Dataset) -> xr.Dataset:
        """Mark the named variables of a renamed Dataset, so that nothing overrules the user."""
        if self.one_track:
            dataset["id"] = (), 0, {roles.ONE_TRACK: 1}
        if self.pattern:
            whole = joined_characters(dataset.variables["id"])
            dataset["id"] = whole.dims, matched_part(whole.values, self.pattern)
        for role in {*self.named, *["id"] * self.one_track} & set(dataset.variables):
            dataset.variables[role].attrs[roles.NAMED] = role
        if self.named.get("depth") == "z" and roles.is_opendrift(dataset):
            dataset.variables["depth"].attrs.setdefault("positive", "up")
        dataset.encoding[_CALL] = self.call
        return dataset


def finished(dataset: xr.Dataset, rename: Mapping[str, str] | None) -> xr.Dataset:
    return rename.finish(dataset) if isinstance(rename, Naming) else dataset


def displacing(rename: Mapping[str, str] | None, names: Iterable[str]) -> dict[str, str]:
    """Add to `rename` what moves the rivals of the named variables out of the way."""
    if not isinstance(rename, Naming):
        return dict(rename or {})
    taken = [*rename.named, *["id"] * rename.one_track]
    usual = {name for role in taken for name in ROLES[role].names[0].split()}
    rivals = (name for name in names if roles.plain_name(name) in usual)
    return {name: f"other_{name}" for name in rivals} | rename


def _checked(pattern: object, has_id: bool) -> str:
    check_type("id_pattern", pattern, str, r"'\d+'")
    if not has_id:
        raise ValueError("id_pattern needs the variable that it is sought in. Name that with id=.")
    try:
        return re.compile(str(pattern)).pattern
    except re.error as error:
        raise ValueError(f"id_pattern={pattern!r} is no regular expression: {error}.") from None
