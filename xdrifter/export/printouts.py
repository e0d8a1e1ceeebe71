"""Tell which analysis made a Dataset, and hand out its tables."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import xarray as xr

from xdrifter.analysis.comparison import is_comparison
from xdrifter.analysis.exchange import is_exchange
from xdrifter.analysis.sensitivity import is_sensitivity
from xdrifter.export import tables
from xdrifter.export.printout import Printout
from xdrifter.export.transport_tables import answer_figures, answer_printout, is_answer


def printout(found: xr.Dataset) -> Printout | None:
    """Return what an analysis prints, or None for trajectories, a result or a model."""
    with _whole():
        if is_answer(found):
            return answer_printout(found)
        if is_exchange(found):
            parts = tables.exchange(found), tables.residence(found), tables.exchange_notes(found)
            return Printout(f"exchange between regions, at lag {found.attrs['lag']}", parts)
        if is_comparison(found):
            return Printout(
                "two results compared", [tables.overlap(found), tables.agreement(found)]
            )
        if is_sensitivity(found):
            notes = tables.sensitivity_notes(found)
            return Printout("sensitivity to the settings", [tables.sensitivity(found), notes])
    return None


def main_figures(found: xr.Dataset) -> pd.DataFrame | None:
    """Return the numbers behind the first table of `printout`, with no row left out."""
    with _whole():
        if is_answer(found):
            return answer_figures(found)
        if is_exchange(found):
            return tables.exchange_figures(found)
        if is_comparison(found):
            return tables.overlap_figures(found)
        if is_sensitivity(found):
            return tables.sensitivity_figures(found)
    return None


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"This Dataset has lost a variable. Use it whole. {error}") from None
