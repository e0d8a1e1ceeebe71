"""A transport model, as far as the page needs it to repeat `forward` from one bin."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_hex

from xdrifter.common import DAY, check_type
from xdrifter.explore.chart import Chart, edges_of
from xdrifter.plot.colours import PALE
from xdrifter.transport.chain import ENOUGH_DRIFTERS
from xdrifter.transport.model import Model

_LAGS = 60
_SHARES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)


def water(dataset: xr.Dataset, chart: Chart) -> dict[str, Any]:
    """Return the model's bins, and the chances of moving between them in one lag."""
    check_type("transport", dataset, xr.Dataset, "ds.itinerary.transport()")
    model = Model.of(dataset)
    if model.bins.grid.sphere != chart.bins.grid.sphere:
        raise ValueError(
            "Of the result and transport=, one is on the sphere and one on the plane. Make both "
            "with the same geometry."
        )
    if len(model.seasons) > 1 or model.bins.binning.has_sheets:
        raise ValueError(
            "The map cannot follow water through seasons or layers. Build the model without "
            "seasons= and depth_bins=, or use its forward()."
        )
    matrix = model.chain.matrix(0)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    lag, unit = (model.lag / DAY, " days") if model.record.clock.has_unit else (model.lag, "")
    colours = colormaps["magma_r"](np.linspace(0.08, 0.95, len(_SHARES)))
    return {
        "edges": edges_of(model.bins),
        "known": model.chain.known.tolist(),
        "drifters": model["bin_drifters"].tolist(),
        "enough": ENOUGH_DRIFTERS,
        "starts": matrix.indptr.tolist(),
        "ends": matrix.indices.tolist(),
        "chances": matrix.data.round(8).tolist(),
        "times": [f"After {n * lag:,.6g}{unit}" for n in range(_LAGS + 1)],
        "classes": [(0, PALE), *zip(_SHARES, map(to_hex, colours), strict=True)],
    }
