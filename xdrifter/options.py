"""The one home of each option's name, default and check.

The accessor's defaults, the command's flags and a result's record all come from these classes.
What depends on the data, such as the unit of a duration, is checked where the two meet.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from numbers import Real
from typing import Any, Self

import numpy as np
lazy from numpy.typing import ArrayLike

from xdrifter.common import one_of, whole_number

type Duration = str | float | timedelta | np.timedelta64
type BinSize = Any  # A size, a pair of sizes, edges by axis, or an equal-area grid.
type Periods = Sequence[float | None] | None
type Check = Callable[[str, Any], object]

AUTO = "auto"
RESAMPLES = 30  # For the intervals of a transport model's answers.
USUAL_CLUSTERS = 10  # Where no evidence can choose their number.


def is_auto(value: object) -> bool:
    """Say whether an option is left to the data. An array cannot be compared with text."""
    return isinstance(value, str) and value == AUTO


def option(default: object, meaning: str, check: Check | None = None, flag: str = "") -> Any:
    """Declare an option. `check` refuses a bad value, and returns a good one in its plain form."""
    return field(default=default, metadata={"meaning": meaning, "check": check, "flag": flag})


def _choice(*choices: object) -> Check:
    def check(name: str, value: object) -> object:
        one_of(name, value, *choices)
        return choices[choices.index(value)]

    return check


def _or(special: object, check: Check) -> Check:
    """Allow None or ``"auto"`` beside what `check` allows."""

    def either(name: str, value: object) -> object:
        is_special = isinstance(value, type(special)) and value == special
        return value if is_special else check(name, value)

    return either


def _number(rule: str, obeys: Callable[[float], bool]) -> Check:
    def check(name: str, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not obeys(float(value)):
            raise ValueError(f"{name} must be {rule}, not {value!r}.")
        return float(value)

    return check


def _seed(name: str, value: object) -> int:
    return whole_number(name, value, 0)


def _periods(name: str, value: object) -> list[object]:
    if np.shape(np.asarray(value, object)) != (2,):
        raise ValueError(
            f"{name} must hold a positive number or None for each of x and y, as in (20.0, None), "
            f"not {value!r}."
        )
    return [_or(None, _POSITIVE)(name, length) for length in np.asarray(value, object)]


def _switch_or_speed(name: str, value: object) -> object:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    rule = "True, False or a speed in km a day"
    return _number(rule, lambda speed: 0 <= speed < np.inf)(name, value) or False


_SWITCH = _choice(True, False)
_POSITIVE = _number("a positive number", lambda value: 0 < value < np.inf)
_SHARE = _number("a share from 0 to 1", lambda value: 0 <= value <= 1)
_OFFSET = _number("'auto' or a number from 0", lambda value: 0 <= value < np.inf)


@dataclass(frozen=True)
class Options:
    """A group of options, which are checked as it is made."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if check := each.metadata["check"]:
                object.__setattr__(self, each.name, check(each.name, getattr(self, each.name)))

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Take this group's options from a call's arguments. The rest keep their defaults."""
        return cls(**{name: arguments[name] for name in cls.names() if name in arguments})

    def arguments(self) -> dict[str, object]:
        """Return the keywords of a call that gives these options."""
        return {name: getattr(self, name) for name in self.names()}


@dataclass(frozen=True)
class Counting(Options):
    """How fixes become the matrix G."""

    bins: BinSize = option(AUTO, "their size: one number, X,Y, or equal-area like 100km")
    step: Duration | None = option(AUTO, "the time between samples, like 6h, or none")
    segment: Duration | None = option(AUTO, "the length of a segment, like 90D, or none")
    time_bins: Duration | None = option(None, "link tracks only within windows of this length")
    depth_bins: ArrayLike | None = option(None, "the edges of layers, like 0,50,500")
    geometry: str = option(AUTO, "sphere or plane", _choice(AUTO, "sphere", "plane"))
    drop_bad_fixes: bool = option(
        True, "keep flagged fixes, fills, spikes and clock errors", _SWITCH, "--keep-bad-fixes"
    )
    drop_aground: bool | float = option(
        True, "keep stuck drifters", _switch_or_speed, "--keep-aground"
    )


@dataclass(frozen=True)
class Cut(Options):
    """How a graph is cut into clusters."""

    n_clusters: int | str = option(
        AUTO, "how many; auto goes as far as the evidence", _or(AUTO, whole_number), "-k"
    )
    method: str = option("hierarchical", "hierarchical or kway", _choice("hierarchical", "kway"))
    min_cluster_size: int | str = option(
        AUTO, "smaller groups become outliers", _or(AUTO, whole_number)
    )
    components: str = option(
        "all", "the separate seas to keep: all or largest", _choice("all", "largest")
    )
    refine: bool = option(False, "move single segments while NCut falls", _SWITCH)
    random_state: int = option(0, "the seed", _seed)
    weights: str = option(
        "balanced", "balanced, or the paper's plain counts", _choice("balanced", "counts")
    )
    max_ncut: float | None = option(None, "stop before NCut passes this", _or(None, _POSITIVE))
    rounding: str = option(
        "degrees", "of kway: by degrees, or as in the paper", _choice("degrees", "paper")
    )


@dataclass(frozen=True)
class Closeness(Options):
    """When two trajectories count as close, and how the close ones are grouped."""

    radius: float = option(None, "link tracks this close instead; in km on the sphere", _POSITIVE)
    distance: str = option("mean", "over time: mean or max", _choice("mean", "max"))
    period: Periods = option(None, "of the plane, as X,Y; either may be empty", _or(None, _periods))
    max_gap: Duration = option(AUTO, "the longest gap to interpolate across")
    min_overlap: float = option(0.5, "the share of the window that a pair needs", _SHARE)
    n_clusters: int | None = option(None, "how many structures", _or(None, whole_number))
    offset: float | str = option(AUTO, "added to every degree", _or(AUTO, _OFFSET))
    random_state: int = option(Cut.random_state, "the seed", _seed)
