"""Read the flags with which a file's makers mark positions as bad."""

from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, BoolArray, FloatArray
from xdrifter.tracks.block import FLAGGED
from xdrifter.tracks.detect import Layout
from xdrifter.tracks.roles import plain_name, user_variables
from xdrifter.tracks.sources import stored

# The values that mean "bad", by plain name. Argo, Copernicus and QARTOD share 3 and 4. A name
# must say "qc", because to a GPS receiver the qualities 3 and 4 are good ones.
_PLACES = "position", "pos", "location", "latitude", "longitude", "lat", "lon"
_BAD_VALUES = {
    **{f"{place}{kind}": ("3", "4") for place in _PLACES for kind in ("qc", "qcflag", "qcagg")},
    **{f"qc{place}": ("3", "4") for place in _PLACES},
    **dict.fromkeys(("argoslc", "locationclass", "argoslocationclass"), ("z",)),
    **dict.fromkeys(("manuallymarkedoutlier", "algorithmmarkedoutlier"), ("true",)),
    "visible": ("false",),  # Movebank's sum of its outlier marks.
}
_BAD_MEANINGS = "bad", "fail", "suspect"


def flag_names(dataset: xr.Dataset, layout: Layout) -> list[str]:
    """Return the variables that say of each fix whether its position is bad."""
    return [
        name
        for name, variable in user_variables(dataset).items()
        if set(variable.dims) == set(layout.dims) and plain_name(name) in _BAD_VALUES
    ]


def mark_flagged(
    y: da.Array, dataset: xr.Dataset, layout: Layout, read: Callable[[xr.Variable], da.Array]
) -> da.Array:
    """Put `FLAGGED` in place of each y that is flagged bad. `read` lines a flag up with `y`."""
    for name in flag_names(dataset, layout):
        flags = dataset.variables[name]
        y = da.map_blocks(
            partial(_mark, _bad_values(name, flags)),
            y,
            read(flags),
            dtype=y.dtype,
            meta=np.empty((0,) * y.ndim),
        )
    return y


def _bad_values(name: str, flags: xr.Variable) -> tuple[str, ...]:
    """What a variable declares of its own values goes before the custom."""
    attrs = stored(flags).attrs
    values = attrs.get("flag_values", ())
    values = values.replace(",", " ").split() if isinstance(values, str) else np.ravel(values)
    meanings = str(attrs.get("flag_meanings", "")).lower().split()
    if not meanings or len(values) != len(meanings):
        return _BAD_VALUES[plain_name(name)]
    pairs = zip(values, meanings, strict=True)
    return tuple(_spelled(v) for v, meaning in pairs if any(w in meaning for w in _BAD_MEANINGS))


def _mark(bad: tuple[str, ...], y: FloatArray, flags: Array) -> FloatArray:
    return np.where(_is_among(flags, bad) & (np.abs(y) < 1e30), FLAGGED, y)


def _is_among(flags: Array, bad: tuple[str, ...]) -> BoolArray:
    flat = flags.ravel()
    codes, distinct = pd.factorize(flat.astype(object) if flat.dtype.kind in "SUT" else flat)
    is_bad = np.array([*(_spelled(value) in bad for value in distinct), False])
    return is_bad[codes].reshape(flags.shape)


def _spelled(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return text.strip().lower().removesuffix(".0")
