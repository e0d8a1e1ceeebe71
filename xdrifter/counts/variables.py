"""Variables with their CF attributes."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import Array, FloatArray

type Variables = dict[str, xr.Variable]

_GEOGRAPHIC = {"lon": ("longitude", "degrees_east"), "lat": ("latitude", "degrees_north")}


def described(
    dims: str | tuple[Hashable, ...], values: Any, meaning: str, **attrs: object
) -> xr.Variable:
    """Return a variable with its ``long_name``."""
    return xr.Variable(dims, values, {"long_name": meaning, **attrs})


def position_variable(dim: str, axis: str, values: FloatArray, meaning: str) -> xr.Variable:
    """Return one coordinate of some positions."""
    variable = described(dim, np.ascontiguousarray(values), f"{axis} of {meaning}")
    if axis in _GEOGRAPHIC:
        standard_name, variable.attrs["units"] = _GEOGRAPHIC[axis]
        # Beside the fixes, a second longitude would leave readers of CF unable to choose.
        if dim == axis:
            variable.attrs["standard_name"] = standard_name
    return variable


def matrix_variables(name: str, symbol: str, matrix: csr_array) -> Variables:
    """Store a sparse matrix as its CSR arrays."""
    entry, edge = f"{name}_entry", f"{name}_row_edge"
    return {
        f"{name}_data": described(entry, matrix.data, f"non-zero entries of {symbol}, row by row"),
        f"{name}_indices": described(entry, matrix.indices, f"column of each entry of {symbol}"),
        f"{name}_indptr": described(edge, matrix.indptr, f"first entry of each row of {symbol}"),
    }


def read_matrix(values: Callable[[str], Array], name: str, *shape: int) -> csr_array:
    """Read back what `matrix_variables` wrote. `values` looks a variable up by its name."""
    parts = tuple(values(f"{name}_{part}") for part in ("data", "indices", "indptr"))
    matrix = csr_array(parts, shape)
    matrix.check_format()  # The kernels trust these indices, and they come from a file.
    return matrix
