"""Tell which analysis made a Dataset, and hand out its tables."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import xarray as xr

from xdrifter.analysis.comparison import is_comparison
from xdrifter.analysis.exchange import is_exchange
from xdrifter.analysis.sensitivity import is_sensitivity
from xdrifter.export.comparison_tables import comparison_figures, comparison_printout
from xdrifter.export.exchange_tables import exchange_figures, exchange_printout
from xdrifter.export.layout import Printout
from xdrifter.export.sensitivity_tables import sensitivity_figures, sensitivity_printout
from xdrifter.export.transport_tables import answer_figures, answer_printout, is_answer

_ANALYSES = (
    (is_answer, answer_printout, answer_figures),
    (is_exchange, exchange_printout, exchange_figures),
    (is_comparison, comparison_printout, comparison_figures),
    (is_sensitivity, sensitivity_printout, sensitivity_figures),
)


def printout(found: xr.Dataset) -> Printout | None:
    """Return what an analysis prints, or None for trajectories, a result or a model."""
    with _whole():
        return next((lay_out(found) for made, lay_out, _ in _ANALYSES if made(found)), None)


def main_figures(found: xr.Dataset) -> pd.DataFrame | None:
    """Return the numbers behind the first table of `printout`, with no row left out."""
    with _whole():
        return next((figures(found) for made, _, figures in _ANALYSES if made(found)), None)


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"This Dataset has lost a variable. Use it whole. {error}") from None
