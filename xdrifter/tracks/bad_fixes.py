"""Find the fixes that their own track contradicts: clock errors, fills and spikes."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray
from xdrifter.tracks.clock import Clock

_LONGEST_GAP = 3 * 365 * DAY  # Floats come back from under the ice after a year or two.
_GAP_IN_INTERVALS = 20

_NEAR_HOPS, _FILL_REACH = 8, 5

_FASTEST_DRIFTER = 3.5e-3  # Speeds are in km a second.
_FASTEST_SHIP = 20e-3
_SHORTEST_SPIKE = 1.0  # In km. Scatter between fixes that are seconds apart is fast, too.
_LONGEST_END_HOP = 1000.0  # In km. Over a float's ten days, a ship's speed crosses any ocean.
_OVER_OWN_SPEED, _OVER_NEAR_SPEED, _OVER_DIRECT_WAY = 3, 5, 4
_SPIKE_PASSES = 3
_SPIKE_CONTEXT = 3  # Fixes to either side of a suspect one that tell whether there is a spike.

_KM_PER_DEGREE = float(np.radians(EARTH_RADIUS_KM))
_NONE = np.empty(0, np.int64)


class BadFixes(NamedTuple):
    """Places in a block, by the reason for which those fixes are dropped."""

    clock_error: IntArray = _NONE
    filled: IntArray = _NONE
    spike: IntArray = _NONE


class _Tracks(NamedTuple):
    """The valid fixes of some trajectories, in order, with their places in the block."""

    places: IntArray
    row: IntArray
    t: FloatArray
    x: FloatArray
    y: FloatArray
    is_near_suspect: BoolArray

    def only(self, kept: BoolArray) -> _Tracks:
        return self if kept.all() else _Tracks(*(each[kept] for each in self))

    def hops(self, length: int = 1) -> tuple[FloatArray, FloatArray]:
        """Return the km and speed from each fix to a later one, or NaN past its track's end."""
        lon, lat = np.radians(self.x), np.radians(self.y)
        east, north = _ahead(lon, length) - lon, _ahead(lat, length) - lat
        shrink = np.cos(lat) * np.cos(lat + north)
        haversine = np.sin(north / 2) ** 2 + shrink * np.sin(east / 2) ** 2
        km = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))
        km[_ahead(self.row, length) != self.row] = np.nan
        return km, km / np.maximum(_ahead(self.t, length) - self.t, 1e-3)


def innocent_hop(clock: Clock, sphere: bool) -> tuple[float, float]:
    """Return the time between fixes, and the degrees a second, up to which no rule objects."""
    longest_gap = _LONGEST_GAP if clock.kind == "date" else np.inf
    return longest_gap, _FASTEST_DRIFTER / _KM_PER_DEGREE if sphere and clock.has_unit else np.inf


def find_bad_fixes(
    offsets: IntArray,
    suspect: BoolArray,
    valid: BoolArray,
    t: FloatArray,
    x: FloatArray,
    y: FloatArray,
    clock: Clock,
    sphere: bool,
) -> BadFixes:
    """Judge each track with a suspect fix alone, on its valid fixes, which are in order of time."""
    if not suspect.any():
        return BadFixes()
    has_dates, has_speeds = np.isfinite(innocent_hop(clock, sphere))
    judged = np.unique(np.searchsorted(offsets, np.flatnonzero(suspect), "right") - 1)
    sizes = offsets[judged + 1] - offsets[judged]
    rows = np.repeat(judged, sizes)
    places = np.arange(len(rows)) + np.repeat(offsets[judged + 1] - np.cumsum(sizes), sizes)
    rows, places = rows[valid[places]], places[valid[places]]
    around = np.flatnonzero(suspect[places])[:, None] + np.arange(
        -_SPIKE_CONTEXT, _SPIKE_CONTEXT + 1
    )
    is_near = np.zeros(len(places), bool)
    is_near[around.clip(0, len(places) - 1)] = True
    tracks, found = _Tracks(places, rows, t[places], x[places], y[places], is_near), []
    for applies, rule in ((has_dates, _clock_errors), (sphere, _fills), (has_speeds, _spikes)):
        is_bad = rule(tracks) if applies and len(tracks.t) else np.zeros(len(tracks.t), bool)
        found.append(tracks.places[is_bad])
        tracks = tracks.only(~is_bad)
    return BadFixes(*found)


def _clock_errors(tracks: _Tracks) -> BoolArray:
    """Find the fixes, two at most or all within a day, that lie years from the rest."""
    row, t = tracks.row, tracks.t
    new_row = np.diff(row, prepend=-1) != 0
    starts = np.flatnonzero(new_row | (np.diff(t, prepend=t[0]) > _LONGEST_GAP))
    sizes = np.diff(starts, append=len(t))
    first, last = t[starts], t[starts + sizes - 1]
    is_brief = (sizes <= 2) | (last - first < DAY)

    # The track proper is the part that lasts longest, since a dead clock repeats one time.
    owner = np.cumsum(new_row[starts]) - 1
    by_length = np.lexsort((sizes, last - first, owner))
    main = by_length[np.diff(owner[by_length], append=-1) != 0][owner]
    apart = np.maximum(first - last[main], first[main] - last)
    interval = (last - first)[main] / np.maximum(sizes[main] - 1, 1)
    is_error = is_brief & (sizes[main] > 2) & (apart > _GAP_IN_INTERVALS * interval)
    return np.repeat(is_error & (main != np.arange(len(main))), sizes)


def _fills(tracks: _Tracks) -> BoolArray:
    """Find the runs at exactly (0, 0) that the track reaches by no ordinary hop."""
    at_origin = (tracks.y == 0) & (tracks.x % 360 == 0)
    if not at_origin.any():
        return at_origin
    km, _ = tracks.hops()
    ordinary = np.where(at_origin | (_ahead(at_origin, 1) == 1), np.nan, km)
    new_row = np.diff(tracks.row, prepend=-1) != 0
    starts = np.flatnonzero(new_row | np.diff(at_origin, prepend=False))
    sizes = np.diff(starts, append=len(km))
    first, last = starts[at_origin[starts]], (starts + sizes - 1)[at_origin[starts]]

    near = np.arange(1, _NEAR_HOPS + 1)
    around = np.hstack([first[:, None] - near, last[:, None] + near]).clip(0, len(km) - 1)
    is_own = tracks.row[around] == tracks.row[first, None]
    hops = np.sort(np.where(is_own, ordinary[around], np.nan), axis=1)
    median = hops[np.arange(len(hops)), (np.isfinite(hops).sum(axis=1) - 1) // 2]
    # The median keeps a spike close by from vouching for the fill.
    longest = np.minimum(np.fmax.reduce(hops, axis=1), np.maximum(median, _KM_PER_DEGREE))
    reach = np.where(np.isnan(longest), _KM_PER_DEGREE, _FILL_REACH * longest)
    is_reached = np.fmin(_ahead(km, -1)[first], km[last]) <= reach
    at_origin[at_origin] = np.repeat(~is_reached, last - first + 1)
    return at_origin


def _spikes(tracks: _Tracks) -> BoolArray:
    """Look again at the tracks that had spikes, since one hides another two fixes away."""
    is_bad, judged = np.zeros(len(tracks.t), bool), _may_have_spikes(tracks)
    for _ in range(_SPIKE_PASSES):
        if not judged.any():
            break
        rest = tracks.only(judged)
        is_bad[judged] = found = _evident_spikes(rest)
        judged &= ~is_bad & np.isin(tracks.row, rest.row[found])
    return is_bad


def _may_have_spikes(tracks: _Tracks) -> BoolArray:
    """Judge the stretches round suspect fixes alone. They show every spike, and a few more."""
    kept = np.flatnonzero(tracks.is_near_suspect)
    if not len(kept):
        return tracks.is_near_suspect
    near = _Tracks(*(each[kept] for each in tracks))
    stretch = np.cumsum(np.diff(kept + near.row, prepend=-2) > 1)
    return np.isin(tracks.row, near.row[_evident_spikes(near._replace(row=stretch))])


def _evident_spikes(tracks: _Tracks) -> BoolArray:
    """Find the lone fixes that neither a drifter nor this track could have gone to."""
    (km_out, out), (km_past, past), (_, far) = (tracks.hops(length) for length in (1, 2, 3))
    km_in, into = _ahead(km_out, -1), _ahead(out, -1)
    # A ship keeps its speed between every two of four fixes in a row, and no spike does.
    pairs = out, _ahead(out, 1), _ahead(out, 2), past, _ahead(past, 1), far
    top = np.zeros(tracks.row[-1] + 1)
    np.maximum.at(top, tracks.row, np.nan_to_num(np.minimum.reduce(pairs)))

    earlier = np.where(np.isnan(into), np.nan, _ahead(out, -2))
    later = np.where(np.isnan(out), np.nan, _ahead(out, 1))
    near = np.nan_to_num(np.fmin(earlier, later))
    limit = np.maximum(_OVER_OWN_SPEED * top[tracks.row], _OVER_NEAR_SPEED * near)
    speed, km = np.fmax(into, out), np.fmin(km_in, km_out)
    is_detour = (km > _OVER_DIRECT_WAY * _ahead(km_past, -1)) & (speed > _FASTEST_DRIFTER)
    # At a track's end there is no way back to show the error, so a ship's one hop must pass.
    is_end = np.isnan(into) != np.isnan(out)
    fastest = np.where(km > _LONGEST_END_HOP, _FASTEST_DRIFTER, _FASTEST_SHIP)
    is_stray_end = is_end & ~np.isnan(np.fmin(earlier, later)) & (speed > fastest)
    return (is_detour | is_stray_end) & (speed > limit) & (km > _SHORTEST_SPIKE)


def _ahead(values: FloatArray, steps: int) -> FloatArray:
    """Return the value so many places on, or NaN."""
    margin = np.full(abs(steps), np.nan)
    padded = np.concatenate([margin, values, margin])
    return padded[abs(steps) + steps :][: len(values)]
