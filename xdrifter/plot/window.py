"""The one window of time that a map of bins shows."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.layout.sources import stored
from xdrifter.result import Result
from xdrifter.result.regions import bins_at


def window_at(result: Result, time: Any) -> tuple[slice, str | None]:
    """Return the bins of the window that holds `time`, or of the first, and a title if any."""
    bins = bins_at(result, time)
    if "bin_time" not in result.dataset:
        return bins, None
    if time is None:
        windows = result["bin_window"]
        bins = slice(np.searchsorted(windows, windows[0], "right"))
    start = stored(result.dataset.variables["bin_time"])[bins][0]
    return bins, f"Window from {_spell(start)}"


def _spell(variable: xr.Variable) -> str:
    time = xr.decode_cf(xr.Dataset({"start": variable}), decode_timedelta=True)["start"].values[()]
    if isinstance(time, np.datetime64):
        time = pd.Timestamp(time).round("s")
    elif isinstance(time, np.timedelta64):
        time = pd.Timedelta(time).round("s")
    elif isinstance(time, np.number):
        return f"time {time:.{np.finfo(np.result_type(time, 1.0)).precision}g}"
    return str(time).removesuffix(" 00:00:00")
