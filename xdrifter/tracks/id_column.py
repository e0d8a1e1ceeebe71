"""Choose a table's id column. Names propose, and a sample of the fixes decides."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.tracks import roles
from xdrifter.tracks.clock import holds_dates
from xdrifter.tracks.continuity import Grouping, Sample, sampled
from xdrifter.tracks.ids import matched_part
from xdrifter.tracks.roles import ID, Choice, Doubt, Variables

_PARTS = r"\d+", r"\d{5,}", r"^[^_]+", r"^[^-]+", r"^[^.]+", r"^[^/]+"
_FAR = 5  # Usual steps.


def id_column(columns: Variables, sample: Sample) -> str | None:
    """Return the id among the columns that have no other role, or None for a single track."""
    found = roles.matches(ID, columns)
    if len(found) == 1 and roles.is_stated(ID, found[0], columns[found[0]]):
        return found[0]
    names = sorted(n for n, v in columns.items() if n in found or _may_be_ids(n, v))
    if len(found) == 1 and names == found and sample.time is None:
        return found[0]
    if not names and sample.time is None:
        return None
    judge = _Judge(columns, sample, names)
    return judge.confirm(found[0]) if len(found) == 1 else judge.search(found)


class _Judge:
    def __init__(self, columns: Variables, sample: Sample, names: list[str]) -> None:
        self.columns, self.sample, self.names = columns, sample, names
        self._tracks: dict[str, Grouping] = {}

    def tracks(self, name: str) -> Grouping:
        if name not in self._tracks:
            self._tracks[name] = self.sample.by(sampled(self.columns[name]))
        return self._tracks[name]

    def confirm(self, name: str) -> str | None:
        """Keep the column of the usual name, unless the fixes speak for another reading."""
        own, others = self.tracks(name), [other for other in self.names if other != name]
        if own.counts_rows:
            with_tracks = self.sample.whole.is_continuous and len(own.codes) > 4
            if with_tracks or any(self.tracks(other).is_continuous for other in others):
                return _Judge(self.columns, self.sample, others).search([])
            return name
        if roles.rank(ID, name) < roles.SURE_IDS:
            others = [other for other in others if roles.rank(ID, other) <= len(ID.names)]
        better = [
            other
            for other in others
            if own.is_broken or (own.n_tracks == 1 and roles.rank(ID, other) < len(ID.names))
            if self.tracks(other).is_continuous
            and self.tracks(other).jump(own) > (0.5 if own.is_broken else 1.5)
        ]
        return self._best(better) if better else name

    def search(self, tied: list[str]) -> str | None:
        """Find the id where no name settles it."""
        whole = self.sample.whole
        if alike := [name for name in tied if not self.tracks(name).counts_rows]:
            sound = [name for name in alike if not self.tracks(name).is_broken]
            return self._best(sound or alike)
        passing = [name for name in self.names if self.tracks(name).is_continuous]
        if parting := [name for name in passing if self._parts(name)]:
            return self._best(parting)
        apart = [name for name in self.names if self.tracks(name).jump(whole) > _FAR]
        if (
            apart
            or whole.is_broken
            or (self.sample.time is not None and whole.zigzags)
            or whole.restarts
        ):
            raise self._doubt(apart)
        # A constant still names the track, which may go on in another file.
        labels = [n for n in self.names if self.tracks(n).n_tracks == 1 and self._is_named(n)]
        return self._best(labels) if labels else None

    def _is_named(self, name: str) -> bool:
        return roles.rank(ID, name) <= len(ID.names)

    def _parts(self, name: str) -> bool:
        """Say whether a column parts tracks. A sensor's values only thin out or chop up one."""
        own, whole = self.tracks(name), self.sample.whole
        if own.n_tracks == 1:
            return False
        if whole.is_broken or roles.rank(ID, name) < len(ID.names):
            return True
        if own.overlaps(whole):
            return own.is_in_runs or own.jump(whole) > 1.5
        return self._is_named(name)

    def _best(self, names: Iterable[str]) -> str:
        """Return the best named column, unless its equals give other tracks."""
        merit = {n: (roles.rank(ID, n), not re.search("traj|track", n, re.I)) for n in names}
        first, *equals = (name for name in merit if merit[name] == min(merit.values()))
        if all(self.tracks(first).same_as(self.tracks(name)) for name in equals):
            return first
        ranked = sorted([first, *equals], key=lambda name: self.tracks(name).n_tracks)
        raise roles.ambiguity(ID, ranked, [self._choice(name) for name in ranked])

    def _choice(self, name: str) -> Choice:
        return Choice({"id": name}, f"{name!r} makes {self.tracks(name).n_tracks} tracks")

    def _doubt(self, apart: list[str]) -> Doubt:
        choices = [self._choice(name) for name in apart if self.tracks(name).is_continuous]
        for name in self.names:
            if not choices and self.columns[name].dtype.kind in "OSUT":
                values = sampled(self.columns[name])
                for pattern in _PARTS:
                    part = self.sample.by(matched_part(values, pattern))
                    if part.n_tracks > 1 and part.is_continuous:
                        reason = f"the id is a part of {name!r}, which makes {part.n_tracks} tracks"
                        choices.append(Choice({"id": name, "id_pattern": pattern}, reason))
                        break
        listed = ", ".join(map(repr, self.names))
        offer = f"the candidates are {listed}" if listed else "no column names them. Add one"
        if choices:
            offer += ". If they are one track, pass id=False (--one-track)"
        return Doubt(
            "Cannot tell which variable holds the trajectory id: the fixes jump as if they were "
            f"several tracks, and {offer}.",
            choices or [Choice({"id": False}, "they are one track all the same")],
        )


def _may_be_ids(name: str, column: xr.Variable) -> bool:
    if roles.rank(ID, name) < len(ID.names):
        return True
    if holds_dates(column) or roles.is_never_id(name):
        return False
    if column.dtype.kind != "f":
        return column.dtype.kind in "iuSUTO"
    if "units" in column.attrs:
        return False
    values = sampled(column[:100])
    return bool(np.all(values[pd.notna(values)] % 1 == 0))
