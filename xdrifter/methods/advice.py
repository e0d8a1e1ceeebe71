"""Refuse settings that leave nothing to cluster, and warn of what a clustering left out."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import FloatArray, IntArray, warn
from xdrifter.counts import Counts
from xdrifter.counts.grids import RegularGrid, unpack
from xdrifter.counts.scales import bin_side, round_number, scales_for
from xdrifter.counts.survey import Footprint, Survey, typical
from xdrifter.evidence import Contacts
from xdrifter.options import Counting, Cut, is_auto
from xdrifter.spectral import Partition, Status

NOTABLE_SHARE = 0.05

_NOTABLE_SEGMENTS = 10
_NAMED = 3
_COARSER = 3
_FEWEST_CELLS = 9  # The paper's coarsest grid is 3 by 3.


class LeftOut(NamedTuple):
    """The size and centre of each connected component that has no cluster, largest first."""

    sizes: IntArray
    x: FloatArray
    y: FloatArray

    @classmethod
    def of(cls, counts: Counts, segments: Partition) -> LeftOut:
        left_out = np.flatnonzero(segments.status == Status.COMPONENT_LEFT_OUT)
        components = segments.component[left_out]
        _, groups, sizes = np.unique(components, return_inverse=True, return_counts=True)
        return cls(sizes, *counts.centres(left_out, groups))


def check_workable(counts: Counts) -> None:
    """Raise an error if the data fall in a few bins, or each segment has a single sample."""
    counting, problems = counts.counting, []
    if isinstance(counts.bins.grid, RegularGrid):
        column, row = unpack(counts.bins.keys)
        if (int(np.ptp(column)) + 1) * (int(np.ptp(row)) + 1) < _FEWEST_CELLS:
            problems.append(f"with bins={counting.bins!r} all fixes fall in {len(row)} bin(s)")
    if counts.matrix.nnz == counts.matrix.shape[0] == counts.matrix.sum():
        problems.append(
            f"with step={counting.step!r} and segment={counting.segment!r} every segment "
            "has one sample"
        )
    if problems:
        raise ValueError(f"Nothing to cluster: {', and '.join(problems)}. {_remedy(counts)}")


def nothing_connected(counts: Counts, cut: Cut) -> ValueError:
    """Word the error for segments that hardly share a bin."""
    if not np.ptp(counts.segments.rows):
        return ValueError(
            "Nothing to cluster: there is one track, and regions are found where many tracks meet. "
            "Open the files of all your drifters together or, if this file holds several, name "
            "the variable that has their ids."
        )
    return ValueError(
        f"Nothing to cluster: with bins={counts.counting.bins!r}, too few of the "
        f"{counts.matrix.shape[0]} segments meet in a bin to reach "
        f"min_cluster_size={cut.min_cluster_size!r}. Lower that, or use coarser bins. "
        + _remedy(counts, _COARSER * bin_side(counts.bins.grid))
    )


def warn_of_omissions(
    counts: Counts, partition: Partition, left_out: LeftOut, cut: Cut, nodes: str
) -> None:
    """Warn of missing clusters, of seas left out, and of many unlabelled samples."""
    minimum, on_bins = partition.min_cluster_size, nodes == "bin"
    is_open_ended = is_auto(cut.n_clusters) or cut.max_ncut is not None
    if is_auto(cut.n_clusters) and cut.max_ncut is None and partition.n_clusters == 1:
        warn(
            "No boundary was found that holds water back, so there is one region. Either the flow "
            "has no barrier at this scale, or the tracks are too few or too short to show one."
        )
    elif not is_open_ended and partition.n_clusters < int(cut.n_clusters):
        warn(
            f"Found {partition.n_clusters} of the {cut.n_clusters} clusters asked for: each is too "
            f"small for two parts of min_cluster_size={minimum}, holds identical tracks, or sheds "
            "only stray ones. Lower min_cluster_size, or use finer bins."
        )

    if n_seas := np.sum(left_out.sizes >= _NOTABLE_SEGMENTS):
        components = partition.component[partition.status == Status.COMPONENT_LEFT_OUT]
        remedy = "raise n_clusters"
        if cut.components == "largest":
            remedy = "use components='all'"
        elif (size := np.bincount(components).max()) < minimum:
            remedy = f"lower min_cluster_size from {minimum} to {size}"
        place = spell_position(left_out.x[0], left_out.y[0], counts.bins.grid.sphere)
        warn(
            f"{n_seas} group(s) of segments that share no bin with the rest have no cluster. The "
            f"largest has {left_out.sizes[0]} segments around {place}. To keep it, {remedy}."
        )
        return

    samples = counts.samples_by_bin if on_bins else counts.samples_by_segment
    if (share := samples[partition.labels < 0].sum() / samples.sum()) > NOTABLE_SHARE:
        coarser = "coarser bins or a shorter lag" if on_bins else "coarser bins"
        warn(
            f"{share:.0%} of the samples have no cluster, because their {nodes}s barely meet the "
            f"others. Use {coarser}, or lower min_cluster_size from {minimum}."
        )


def warn_where_tracks_end(counts: Counts, bin_labels: IntArray) -> None:
    """Warn of boundaries that the data make, and not the flow."""
    contacts = Contacts.of(counts, bin_labels)
    if not len(doubtful := np.flatnonzero(contacts.tracks_end)):
        return
    places = [
        f"{contacts.first[each]} and {contacts.second[each]} near "
        + spell_position(*contacts.place(each, counts.bins), counts.bins.grid.sphere)
        for each in doubtful[:_NAMED]
    ]
    more = f", and at {len(doubtful) - _NAMED} more boundaries" if len(doubtful) > _NAMED else ""
    warn(
        f"Many tracks end between regions {', '.join(places)}{more}, so the flow may have no "
        "barrier there. If the file's tracks were cut in two, join them again."
    )


def spell_position(x: float, y: float, sphere: bool, decimals: int = 0) -> str:
    """Write a position as oceanographers do."""
    if np.isnan(y):
        return "-"
    if not sphere:
        return f"({x:.3g}, {y:.3g})"
    x, y = round(float(x), decimals), round(float(y), decimals)  # So that none reads "0S".
    latitude = f"{abs(y):.{decimals}f}{'N' if y >= 0 else 'S'}"
    if np.isnan(x):
        return f"{latitude}, all round"
    return f"{latitude} {abs(x):.{decimals}f}{'E' if x >= 0 else 'W'}"


def _remedy(counts: Counts, least_size: float = 0) -> str:
    """Apply the rule of the defaults to what was counted, which a selection may have narrowed."""
    segments, clock, sphere = counts.segments, counts.source.clock, counts.bins.grid.sphere
    x, y = np.hstack([segments.positions(which) for which in ("start", "end")])
    firsts = np.flatnonzero(np.diff(segments.rows, prepend=-1))
    lifetimes = np.maximum.reduceat(segments.times("end"), firsts) - segments.times("start")[firsts]
    if not lifetimes.any():
        return "Check that the tracks have more than one fix."
    survey = Survey(len(firsts), Footprint.of(x, y, sphere), typical(lifetimes, lifetimes))
    # How often a model wrote its fixes is not known here, so all of them are taken.
    left_open = Counting() if clock.has_unit else Counting(step=None, segment=None)
    fitting = scales_for(survey, left_open, clock, sphere)
    size = round_number(max(fitting.bins, least_size))
    return (
        "If you leave out bins, step and segment, they are chosen together to suit the whole "
        f"Dataset. Try bins={size:g}, step={fitting.step!r}, segment={fitting.segment!r}."
    )
