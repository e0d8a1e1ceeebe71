"""An exchange as tables, for the terminal and the report alike."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.exchange import current_exchange
from xdrifter.analysis.residence import FEWEST_WATCHED
from xdrifter.export.cells import intervals, rows
from xdrifter.export.flows import flow_notes, flow_table
from xdrifter.export.layout import Printout
from xdrifter.result.legend import captions, names_of
from xdrifter.spelling import number, percent

_MANY_UNPAIRED = 1 / 3


def exchange_printout(found: xr.Dataset) -> Printout:
    """Return the flows, the residence times and their notes."""
    parts = exchange(found), residence(found), exchange_notes(found)
    return Printout(f"exchange between regions, at lag {found.attrs['lag']}", parts)


def exchange_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return a row for each origin and destination, of which "(elsewhere)" may be one."""
    flows = rows(found, "origin", "destination")
    if "elsewhere" in found and (found["elsewhere"] > 0).any():
        rest = rows(found, "origin").filter(regex="^(origin|elsewhere)")
        names = {"elsewhere_drifters": "drifters", "elsewhere": "probability"}
        names |= {f"elsewhere_{end}": f"probability_{end}" for end in ("low", "high")}
        rest = rest.rename(columns=names).assign(destination="(elsewhere)")
        flows = pd.concat([flows, rest], ignore_index=True)
    if names := names_of(found):
        for end in ("origin", "destination"):
            flows[f"{end}_name"] = flows[end].map(names).fillna("")
    return flows


def exchange(found: xr.Dataset) -> pd.DataFrame:
    """Return where each region's water is one lag later."""
    flows = exchange_figures(found)
    ends = {end: captions(found, flows[end]) for end in ("origin", "destination")}
    return flow_table(flows.assign(**ends))


def residence(found: xr.Dataset) -> pd.DataFrame:
    """Return how long water stays in each region."""
    found = current_exchange(found)
    figures, unit = (
        rows(found, "cluster_number"),
        " (days)" * ("units" in found["mean_visit"].attrs),
    )
    table = pd.DataFrame({"region": captions(found, figures["cluster_number"])})
    if "residence_time" in found:
        is_known = figures.residence_time > 0  # A lower bound of 0 says nothing.
        figures.loc[~is_known, ["residence_time", "residence_time_low"]] = np.nan
        are_bounds = figures.residence_time_is_lower_bound & is_known
        times = zip(are_bounds, figures.residence_time, strict=True)
        table[f"residence{unit}"] = ["over " * is_bound + number(time) for is_bound, time in times]
        table["95% interval"] = intervals(figures, "residence_time", number)
    table[f"mean visit{unit}"] = figures["mean_visit"].map(number)
    return table


def exchange_notes(found: xr.Dataset) -> str:
    """Say what the figures of an exchange mean, and where they fall short."""
    found = current_exchange(found)
    notes = [f"A share is of a region's water, by where it is {found.attrs['lag']} later."]
    flows = exchange_figures(found)
    notes += flow_notes(flows) + _unpaired_notes(found, flows)
    if "residence_time" in found:
        notes.append("Residence is the median time until water now in a region first leaves.")
        is_known = found["residence_time"] > 0
        if (found["residence_time_is_lower_bound"] & is_known).any():
            notes.append('"Over" marks a lower bound: the tracks ran out before half had left.')
        if not is_known.all():
            notes.append(
                f"A residence time needs {FEWEST_WATCHED} drifters that are followed long enough."
            )
    else:
        notes.append("This exchange holds no residence times. Run exchange again for them.")
    notes.append("The mean visit counts every flicker across an edge as an exit.")
    if found.attrs["fitted_to_same_drifters"]:
        notes.append("The regions were fitted to these drifters, so small ones look too closed.")
    return "\n".join(notes)


def _unpaired_notes(found: xr.Dataset, flows: pd.DataFrame) -> list[str]:
    if "unpaired" not in found or "transitions" not in flows:
        return []
    paired = (flows.transitions / flows.probability).groupby(flows.origin).max()
    unpaired = rows(found, "cluster_number").set_index("cluster_number").unpaired
    shares = unpaired / (unpaired + paired)
    if not (many := shares.index[shares > _MANY_UNPAIRED].tolist()):
        return []
    return [
        f"Shares omit the samples with no known place a lag later: up to "
        f"{percent(shares.max(), 0)}, and over a third in {', '.join(captions(found, many))}."
    ]
