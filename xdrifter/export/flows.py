"""A matrix of shares from each place to each, as a list that stays short."""

import numpy as np
import pandas as pd

from xdrifter.analysis.exchange import FEW_DRIFTERS, MAIN_SHARE, main_flows
from xdrifter.export.cells import intervals, percent

_MOST_PLACES = 5  # Among more, only the main flows are listed.


def flow_table(flows: pd.DataFrame) -> pd.DataFrame:
    """List, for each origin, its own share and then its flows from the largest."""
    flows = flows.assign(is_own=flows.origin == flows.destination)
    parts = []
    for origin, own in flows.groupby("origin", sort=False):
        own = own.sort_values(["is_own", "probability"], ascending=False, kind="stable")
        is_minor = _is_minor(own) & _is_long(flows)
        part = _spelled(own[~is_minor])
        if len(rest := own.probability[is_minor & (own.probability > 0)]):
            # Places may overlap, so a sum would mean nothing.
            cells = {"to": f"({len(rest)} more)", "share": f"up to {percent(rest.max())}"}
            part.loc[len(part)] = pd.Series(cells)
        part.insert(0, "from", ["" if row else str(origin) for row in range(len(part))])
        parts.append(part.fillna(""))
    return pd.concat(parts, ignore_index=True)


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


def _is_minor(own: pd.DataFrame) -> pd.Series:
    leaving = own.probability.where(~own.is_own).fillna(0)
    is_small = (leaving > 0) & ~main_flows(leaving.to_numpy())
    # A single flow takes no more room than the line that would stand for it.
    return ~own.is_own & ((leaving == 0) | (is_small & (is_small.sum() > 1)))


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
