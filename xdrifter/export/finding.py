"""What a result found and how far to trust it, in sentences, from the result alone."""

import numpy as np
import pandas as pd

from xdrifter.analysis.exchange import FEW_DRIFTERS
from xdrifter.evidence.leaks import drifters_of_rows
from xdrifter.evidence.levels import DEEPEST
from xdrifter.export import tables
from xdrifter.methods.separation.comovement import Comovement
from xdrifter.result import Result
from xdrifter.result.legend import captions
from xdrifter.result.summary import VERDICTS, chosen_by, summary
from xdrifter.spelling import percent

_MEANINGS = {
    "barrier": "shown to hold water back",
    "open": "not shown to hold water back, though enough drifters came near",
    "tracks_end": "many tracks end there, so the data may have made the boundary",
    "too_few": "not enough drifters to say",
}


def headline(result: Result) -> str:
    """Say how many regions there are, and how many of their boundaries are barriers."""
    n = result.n_clusters
    if n == 0 or (n == 1 and chosen_by(result) == "evidence"):
        return f"{tables.choice(result)}."
    drifters = len(np.unique(drifters_of_rows(result.counts)[result.rows[result.labels >= 0]]))
    kind = "group" if result.has("comovement") else "region"
    found = f"The tracks of {drifters:,} drifters were sorted into {n} {kind}{'s' * (n != 1)}."
    if result.has("comovement"):
        together = Comovement(float(result["comovement"]), float(result["comovement_needed"]))
        if together.is_shown:
            return f"{found} They move together more than chance would give."
        return f"{found} They were not shown to move together, so they may be chance."
    if not result.has("boundary_verdict"):
        return f"{found} No boundary has been tested as a barrier."
    verdicts = result["boundary_verdict"].tolist()
    if not verdicts:
        return f"{found} No two regions touch, so there is no boundary to test."
    barriers = verdicts.count("barrier")
    return (
        f"{found} {barriers} of {len(verdicts)} boundar{'y' if len(verdicts) == 1 else 'ies'} "
        f"{'was' if 1 in (barriers, len(verdicts)) else 'were'} shown to hold water back."
    )


def trust(result: Result, n_warnings: int) -> list[str]:
    """List what a reader must know before quoting the regions."""
    lines = []
    if result.has("boundary_verdict"):
        found = result["boundary_verdict"].tolist()
        lines += [
            f"{each.replace('_', ' ').capitalize()} ({found.count(each)} of {len(found)} "
            f"boundaries): {_MEANINGS[each]}."
            for each in VERDICTS
            if each in found
        ]
    lines.append(_choice(result))
    drifters = summary(result.dataset).drifters
    if thin := drifters.index[drifters < FEW_DRIFTERS].tolist():
        lines.append(
            f"Clusters with fewer than {FEW_DRIFTERS} drifters of their own: "
            f"{', '.join(captions(result.dataset, thin))}."
        )
    counts = result.counts
    samples = counts.samples_by_bin if result.method.nodes == "bin" else counts.samples_by_segment
    without, total = samples[result.node_labels < 0].sum(), samples.sum()
    lines.append(f"{without:,} of {total:,} samples ({percent(without / total)}) have no cluster.")
    if result.has("cluster_stability"):
        scores = result["cluster_stability"]
        lines.append(
            f"With half of the drifters, the clusters come back with a stability of "
            f"{np.nanmin(scores):.2f} to {np.nanmax(scores):.2f}, where 1 is an exact repeat."
        )
    else:
        lines.append("Whether other drifters would give the same clusters was not measured.")
    if n_warnings:
        lines.append(f"The run gave {n_warnings} warning{'s' * (n_warnings != 1)}, listed below.")
    return lines


def _choice(result: Result) -> str:
    """Say what chose the number of clusters, and what that does not show."""
    if chosen_by(result) in ("user", "default"):
        return f"{tables.choice(result)}. The data did not choose it."
    if chosen_by(result) != "evidence" or result.n_clusters < 3 or not tables.is_split(result):
        return f"{tables.choice(result)}."
    return (
        f"A tree of up to {DEEPEST} regions was kept down to its last split that holds water back. "
        f"Earlier splits were kept whether or not they do, so {result.n_clusters} is not a count "
        "of separate bodies of water."
    )


def coverage(result: Result) -> str:
    """Say how many distinct drifters the bins rest on."""
    counts = result.counts
    segments, bins = counts.matrix.nonzero()
    n_bins = counts.matrix.shape[1]
    drifters = drifters_of_rows(counts)[result.rows[segments]].astype(np.int64)
    visitors = np.bincount(pd.unique(drifters * n_bins + bins) % n_bins)
    is_stacked = result.bins.binning.window_length or result.bins.depth_ranges is not None
    again = ", counting a place once for each window or layer" if is_stacked else ""
    return (
        f"The drifters visited {n_bins:,} bins{again}. "
        f"The median bin saw {np.median(visitors):g} of "
        f"them, and {percent(np.mean(visitors < FEW_DRIFTERS), 0)} of the bins saw fewer than "
        f"{FEW_DRIFTERS}. Nothing is known of water that no drifter visited."
    )
