"""Choose `bins`, `step` and `segment`: the paper's where they suit the data, else round values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM
from xdrifter.counts.equal_area import EqualArea, make_grid
from xdrifter.counts.grids import EdgeGrid, Grid, RegularGrid
from xdrifter.counts.survey import Survey
from xdrifter.options import Counting, Duration, is_auto
from xdrifter.tracks import Clock, Fixes

NAMES = "bins", "step", "segment"

_PAPER_BINS, _PAPER_STEP, _STEPS_IN_SEGMENT = 1.0, DAY, 365
_PAPER_TRACKS, _PAPER_CELLS = 800, 300  # The least for which 1° suits.

_CELLS_PER_TRACK, _FEWEST_CELLS, _MOST_CELLS = 2, 300, 4000
_CELLS_PER_SAMPLED = 15
_FINEST_DEGREES = 1e-4
_SAMPLES_IN_TRACK = 180  # Three of the journeys by which boundaries are judged.
_FEWEST_IN_SEGMENT = 5
_BINS_IN_STEP = 2  # How far a track may move between samples.
_MOST_WIDENING = 2  # Of the bins, for a long step.

# Those up to a day divide it, so that a lag of whole days is a whole number of steps.
DURATIONS = [
    *(unit * n for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(3600 * n for n in (1, 2, 3, 6, 12)),
    *(DAY * n for n in (1, 2, 5, 10, 20, 30, 60, 90, 180, 365)),
]


def choose_scales(
    fixes: Fixes, counting: Counting | None = None, survey: Survey | None = None
) -> Counting:
    """Fill in whichever of `bins`, `step` and `segment` are ``"auto"``, ignoring any selection."""
    counting, layout = counting or Counting(), fixes.layout
    if layout.clock.kind == "absent":
        unset = {name: None for name in NAMES[1:] if is_auto(getattr(counting, name))}
        counting = replace(counting, **unset)  # type: ignore[arg-type]
    if not any(is_auto(getattr(counting, name)) for name in NAMES):
        return counting
    # A slip must not cost a look at the archive.
    _given_lengths(counting, layout.clock)
    if not is_auto(counting.bins):
        make_grid(counting.bins, layout.sphere)
    return scales_for(survey or Survey.of(fixes), counting, layout.clock, layout.sphere)


def scales_for(survey: Survey, counting: Counting, clock: Clock, sphere: bool) -> Counting:
    """Apply the rule. The values that `counting` gives stay, and the others adapt to them."""
    step, segment, window = _given_lengths(counting, clock)
    own_size = _bin_size(survey, sphere, step)
    if is_auto(counting.bins):
        counting = replace(counting, bins=own_size)
    if is_auto(counting.step):
        longest = min(window or np.inf, (segment or np.inf) / _FEWEST_IN_SEGMENT)
        step = _step(survey, clock, bin_side(make_grid(counting.bins, sphere)), longest)
        # Tracks sampled at different hours would fall in different windows, and never meet.
        step = min(step, window) if step and window else step
        counting = replace(counting, step=_spelled(clock, step))
    if is_auto(counting.segment):
        # How long regions hold together is a matter of the flow, and not of a finer grid or step.
        usual = max(_step(survey, clock, own_size) or survey.interval, step or 0)
        counting = replace(counting, segment=_spelled(clock, _segment(survey, clock, usual)))
    return counting


def bin_side(grid: Grid) -> float:
    """Return the usual side of a grid's bins, in degrees on the sphere."""
    if isinstance(grid, EqualArea):
        return float(np.degrees(grid.km / EARTH_RADIUS_KM))
    if isinstance(grid, EdgeGrid):
        return float(min(np.median(np.diff(grid.x)), np.median(np.diff(grid.y))))
    assert isinstance(grid, RegularGrid)
    return min(grid.width, grid.height)


def round_number(value: float) -> float:
    """Return the nearest of 1, 2 and 5 times a power of ten."""
    power = int(np.floor(np.log10(value)))
    return _nearest(value, [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)])


def _bin_size(survey: Survey, sphere: bool, step: float | None) -> float:
    side = survey.footprint.side
    if sphere and survey.n_tracks >= _PAPER_TRACKS and (side(_PAPER_CELLS) or 0) >= _PAPER_BINS:
        return _PAPER_BINS
    n_cells = float(np.clip(_CELLS_PER_TRACK * survey.n_tracks, _FEWEST_CELLS, _MOST_CELLS))
    if survey.n_sampled:  # A few tracks leave most of the area unvisited.
        n_cells = min(n_cells, _CELLS_PER_SAMPLED * survey.n_sampled)
    size = side(n_cells)
    if size is None:
        return _PAPER_BINS
    if step:
        size = float(np.clip(survey.speed * step / _BINS_IN_STEP, size, _MOST_WIDENING * size))
    return max(round_number(size), _FINEST_DEGREES if sphere else 0)


def _step(survey: Survey, clock: Clock, size: float, longest: float = np.inf) -> float | None:
    if not survey.lifetime:
        return _PAPER_STEP if clock.has_unit else None
    crossing = size / survey.speed if survey.speed else np.inf
    wanted = min(survey.lifetime / _SAMPLES_IN_TRACK, _BINS_IN_STEP * crossing, longest)
    if not clock.has_unit:
        # A model's output is regular already, so it is thinned only where that saves much.
        return round_number(wanted) if wanted > 3 * survey.interval else None
    step = _round_duration(max(wanted, survey.interval))
    if wanted < survey.interval < step / 1.01:  # Every fix is needed, so round down.
        step = max((each for each in DURATIONS if each < step), default=step / 2)
    return min(step, _PAPER_STEP)


def _segment(survey: Survey, clock: Clock, step: float) -> float | None:
    if clock.has_unit and step >= _PAPER_STEP:
        return _STEPS_IN_SEGMENT * _PAPER_STEP
    length = _STEPS_IN_SEGMENT * step
    if survey.lifetime <= 2 * length or not length:
        return None
    return _round_duration(length) if clock.has_unit else round_number(length)


def _given_lengths(counting: Counting, clock: Clock) -> list[float | None]:
    given = {name: getattr(counting, name) for name in ("step", "segment", "time_bins")}
    return [
        None if value is None or is_auto(value) else clock.duration(name, value)
        for name, value in given.items()
    ]


def _spelled(clock: Clock, length: float | None) -> Duration | None:
    return clock.spell(None if length is None else float(length))


def _round_duration(seconds: float) -> float:
    return round_number(seconds) if seconds < 1 else _nearest(seconds, DURATIONS)


def _nearest(value: float, choices: Sequence[float]) -> float:
    return min(choices, key=lambda choice: abs(np.log(choice / value)))
