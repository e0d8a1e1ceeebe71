"""A Dataset's variables as the rows of a table, and their intervals as its cells."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr


def rows(found: xr.Dataset, *dims: str) -> pd.DataFrame:
    """Return the variables on just these dimensions, of which `sel` may have left one label."""
    if missing := [dim for dim in dims if dim not in found.variables or not found[dim].size]:
        raise ValueError(
            f"Nothing is left of {missing[0]!r} to make rows of. Select with a list of its labels, "
            f"as in isel({missing[0]}=[0])."
        )
    kept, columns = {dim for dim in dims if dim in found.dims}, {}
    sizes = {dim: found[dim].size for dim in dims}
    for name, variable in found.variables.items():
        if name not in dims and set(variable.dims) == kept:
            columns[name] = variable.set_dims(sizes).values.ravel()
    index = pd.MultiIndex.from_product([found[dim].values.ravel() for dim in dims], names=dims)
    return pd.DataFrame(columns, index).reset_index()


def intervals(
    found: pd.DataFrame | xr.Dataset, name: str, spell: Callable[[float], str]
) -> list[str]:
    """Write a variable's intervals. An upper end that was not seen is infinite."""
    lows, highs = (map(spell, np.ravel(found[f"{name}_{end}"])) for end in ("low", "high"))
    return [
        "-" if low == "-" else f"{low} or more" if high == "inf" else f"{low} to {high}"
        for low, high in zip(lows, highs, strict=True)
    ]


def with_intervals(
    found: pd.DataFrame | xr.Dataset, name: str, spell: Callable[[float], str]
) -> list[str]:
    """Write a variable's values, each with its interval in brackets if it has one."""
    values = list(map(spell, np.ravel(found[name])))
    if f"{name}_low" not in found:
        return values
    pairs = zip(values, intervals(found, name, spell), strict=True)
    return [value if span == "-" else f"{value} ({span})" for value, span in pairs]
