"""Columns, and the numbers in their cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray
from xdrifter.files.tables.dates import MISSING

type Columns = dict[str, xr.Variable]
ZONED = "xdrifter_zoned"  # In the encoding of times that came with a zone, and are UTC by now.


def column(values: Array, attrs: Mapping[str, Any] | None = None) -> xr.Variable:
    # The fast path spares object arrays a scan for dates.
    return xr.Variable("obs", values, attrs, fastpath=True)


def numbers(name: str, values: Array, degrees: bool = False) -> FloatArray:
    """Convert text to numbers. Only `degrees` are too small to have a mark for thousands."""
    codes, distinct = pd.factorize(values)
    written = pd.Series(distinct, dtype=object).astype(str).str.strip()
    written = written[~written.isin(MISSING)]
    text = written.str.replace("−", "-")
    if not degrees:
        grouped = text[text.str.contains("[.,]")].str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")
        if len(grouped) and grouped.all():
            raise ValueError(
                f"column {name!r} holds {written[grouped.index[0]]!r}, where the mark may "
                "separate thousands or decimals. Save plain numbers, such as 1234.5."
            )
    parsed = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if parsed.isna().any():
        raise ValueError(
            f"column {name!r} holds {written[parsed.isna().idxmax()]!r}, which is not a number. "
            "Write it as a decimal, such as -12.5, or leave it empty."
        )
    return parsed.reindex(range(len(distinct) + 1)).to_numpy(np.float64)[codes]
