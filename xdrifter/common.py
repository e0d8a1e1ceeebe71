"""Array types and the warning class that every layer uses."""

import sys
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import UnionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names are for readers. NumPy's stubs get dtypes wrong too often (bincount with weights is
# typed as int) for the checker to hold us to them.
type Array = NDArray[Any]
type BoolArray = NDArray[Any]
type FloatArray = NDArray[Any]
type IntArray = NDArray[Any]

EARTH_RADIUS_KM = 6371.0
DAY = 86400.0
TRANSPORT = "xdrifter_transport"  # The attribute of a transport model and of its answers.
EDGE_TOLERANCE = 2e-5  # Degrees. It puts float32 and 0-360 positions on the same side of an edge.

_catchers = ContextVar[tuple[tuple[list[str], bool], ...]]("catchers", default=())


class XdrifterWarning(UserWarning):
    """A result is usable, but is not all that was asked for."""


def warn(message: str) -> None:
    """Issue an `XdrifterWarning` that points at the user's own line."""
    for caught, is_shown in _catchers.get():
        caught.append(message)
        if not is_shown:
            return
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, XdrifterWarning, stacklevel=level)


@contextmanager
def caught_warnings(shown: bool = False) -> Iterator[list[str]]:
    """List what `warn` says meanwhile. Python's own filters would affect other threads too."""
    caught: list[str] = []
    with _catchers.set(((caught, shown), *_catchers.get())):
        yield caught


def wrap(lon: FloatArray) -> FloatArray:
    """Bring longitudes into [-180, 180), leaving those already there untouched."""
    return lon - 360 * np.floor((lon + 180) / 360)


def distinct_pairs(first: IntArray, second: IntArray, n: int) -> IntArray:
    """Return each pair of numbers under `n` once, in order, as two rows."""
    return np.array(np.divmod(np.unique(first.astype(np.int64) * n + second), n))


def whole_number(name: str, value: object, minimum: int = 1, limit: int | None = None) -> int:
    """Return `value` as an int, or say why it cannot be one."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if limit is not None and value > limit:
        raise ValueError(f"{name}={value:,} is over the limit of {limit:,}. Ask for fewer.")
    return int(value)


def one_of(name: str, value: object, *choices: object) -> None:
    """Refuse a `value` that is none of `choices`."""
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_type(name: str, value: object, kinds: type | UnionType, example: str) -> None:
    """Refuse a `value` of the wrong type, without showing it: it may hold a secret."""
    if not isinstance(value, kinds):
        raise TypeError(
            f"{name} cannot be of type {type(value).__name__}. Write it like {name}={example}."
        )


def refuse_transport(attrs: Mapping[Hashable, object]) -> None:
    """Stop a call that needs trajectories or clusters, given a transport model or its answer."""
    if TRANSPORT in attrs:
        what = "a transport model's answer" if "question" in attrs else "a transport model"
        raise ValueError(
            f"This Dataset is {what}, which holds no trajectories and no clusters. Use the "
            "trajectories for this call. To save it, use xarray's own to_netcdf or to_zarr, "
            "without .itinerary."
        )


def spell_call(function: str, keywords: Mapping[str, object], *arguments: object) -> str:
    """Write a call, with one argument to a line if it is long."""
    parts = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    if len(line := f"{function}({', '.join(parts)})") <= 80:
        return line
    return "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])
