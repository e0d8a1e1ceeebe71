"""The least that any Dask pass over the fixes must cost."""

from typing import Any

import numpy as np
import xarray as xr


def read_floor(dataset: xr.Dataset, names: tuple[str, ...] = ("lon", "lat", "time")) -> None:
    """Have Dask read every chunk of some variables, and do nothing with them."""
    import dask

    arrays = [dataset.variables[name].to_base_variable().chunk().data for name in names]
    dask.compute(
        *(array.map_blocks(_nothing, chunks=(1,) * array.ndim, dtype=bool) for array in arrays)
    )


def _nothing(chunk: Any) -> Any:
    return np.zeros((1,) * chunk.ndim, bool)
