"""A matrix of shares from each place to each, as a list that stays short."""

import numpy as np
import pandas as pd

from xdrifter.analysis.exchange import FEW_DRIFTERS, MAIN_SHARE, main_flows
from xdrifter.common import BoolArray, FloatArray
from xdrifter.export.cells import intervals
from xdrifter.spelling import percent

_MOST_PLACES = 5  # Among more, only the main flows are listed.


def flow_table(flows: pd.DataFrame) -> pd.DataFrame:
    """List, for each origin, its own share and then its flows from the largest."""
    flows = flows.assign(
        is_own=flows.origin == flows.destination, place=pd.factorize(flows.origin)[0]
    )
    order = {"place": True, "is_own": False, "probability": False}
    flows = flows.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
    cells, is_long = _spelled(flows), _is_long(flows)
    records, rows = cells.to_dict("records"), []
    shares, is_own = flows.probability.to_numpy(), flows.is_own.to_numpy()
    for own in flows.groupby("place").indices.values():
        is_minor = _is_minor(shares[own], is_own[own]) & is_long
        part = [records[row] for row in own[~is_minor]]
        if len(rest := shares[own][is_minor & (shares[own] > 0)]):
            # Places may overlap, so a sum would mean nothing.
            part.append({"to": f"({len(rest)} more)", "share": f"up to {percent(rest.max())}"})
        if part:
            rows += [{"from": str(flows.origin[own[0]])} | part[0], *part[1:]]
    return pd.DataFrame(rows, columns=["from", *cells.columns], dtype=object).fillna("")


def flow_notes(flows: pd.DataFrame) -> list[str]:
    """Say what `flow_table` left out, and what it marked."""
    notes = []
    if _is_long(flows):
        notes.append(
            f"Each origin's largest flows are named, until they hold {MAIN_SHARE:.0%} of its flows."
        )
    if _is_unsure(flows).any():
        notes.append(f"* marks a share that rests on fewer than {FEW_DRIFTERS} drifters.")
    return notes


def _is_long(flows: pd.DataFrame) -> bool:
    return flows.destination.nunique() > _MOST_PLACES


def _is_minor(shares: FloatArray, is_own: BoolArray) -> BoolArray:
    leaving = np.where(is_own, 0, np.nan_to_num(shares))
    is_small = (leaving > 0) & ~main_flows(leaving)
    # A single flow takes no more room than the line that would stand for it.
    return ~is_own & ((leaving == 0) | (is_small & (is_small.sum() > 1)))


def _is_unsure(flows: pd.DataFrame) -> pd.Series:
    return (flows.probability > 0) & (flows.get("drifters", np.inf) < FEW_DRIFTERS)


def _spelled(flows: pd.DataFrame) -> pd.DataFrame:
    marked = zip(flows.probability, _is_unsure(flows), strict=True)
    columns = {
        "to": flows.destination.astype(str).mask(flows.is_own, "(itself)").tolist(),
        "share": ["*" * is_unsure + percent(share) for share, is_unsure in marked],
    }
    if "probability_low" in flows:
        columns["95% interval"] = intervals(flows, "probability", percent)
    if "drifters" in flows:
        columns["drifters"] = ["?" if np.isnan(n) else f"{n:,.0f}" for n in flows.drifters]
    return pd.DataFrame(columns, dtype=object)
