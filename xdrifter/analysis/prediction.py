"""Label new trajectories with the clusters of a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array, eye_array

from xdrifter.analysis.known_bins import KnownBins, settings_of
from xdrifter.counts import count
from xdrifter.counts.settings import detected_geometry
from xdrifter.result import Result, assemble, require_fixes
from xdrifter.result.format import PREDICTED
from xdrifter.result.variables import described
from xdrifter.spectral import Partition, Status
from xdrifter.spectral.factored import cluster_sums
from xdrifter.spectral.score import assign
from xdrifter.tracks import Clock, Fixes

_TIMES = {"date": "dates", "duration": "durations", "number": "bare numbers", "absent": "absent"}


@dataclass(frozen=True)
class _Prediction(Partition):
    """A partition that keeps the numbers of clusters which got no segment."""

    n_trained: int = 0

    @property
    def n_clusters(self) -> int:
        return self.n_trained


def predict(dataset: xr.Dataset, trajectories: xr.Dataset) -> xr.Dataset:
    """Return a result on `trajectories` that has the clusters of the one in `dataset`."""
    result = Result.of(dataset)
    sums, fixes = _sums(result), _comparable_fixes(trajectories, result.parameters)
    counts, n = count(fixes, settings_of(result.counts, fixes)), result.n_clusters

    columns = KnownBins.of(result.counts).columns(counts.keys, counts.windows)
    known = np.flatnonzero(columns >= 0)
    to_new = csr_array(
        (np.ones(len(known)), (columns[known], known)), (sums.shape[1], len(columns))
    )
    labels, membership = assign(counts.matrix, sums @ to_new)
    known_share = counts.matrix @ (columns >= 0).astype(np.int32) / counts.matrix.sum(axis=1)

    status = np.where(labels < 0, Status.NO_SHARED_BIN, Status.CLUSTERED).astype(np.int8)
    component = np.full(len(labels), -1, np.int32)
    minimum = result.parameters["method"]["min_cluster_size"]
    extra = {
        "segment_membership": described(
            ("segment", "cluster_number"),
            membership,
            "the cluster's share of the segment's summed affinity",
            units="1",
        ),
        "segment_known_share": described(
            "segment", known_share, "share of the samples in bins that training visited", units="1"
        ),
        "segment_component": described("segment", component, "-1: a prediction has no graph"),
        "cluster_coherence": described(
            "cluster_number", np.full(n, np.nan), "NaN: a prediction has no graph"
        ),
    }
    partition = _Prediction(labels, status, component, np.nan, minimum, n_trained=n)
    # A lag would mark the result as a partition of bins.
    method = {name: v for name, v in result.parameters["method"].items() if name != "lag"}
    method |= {"method": PREDICTED, "n_clusters": n}
    return assemble(trajectories, fixes, counts, partition, method, extra)


def _sums(result: Result) -> csr_array:
    """Return what one sample in each bin adds to the affinity with each cluster."""
    result.refuse_prediction()
    if "radius" in result.parameters["method"]:
        raise ValueError(
            "A result of cluster_by_distance cannot predict: its clusters are not made of bins. "
            "Cluster the old and new trajectories together, or use cluster(time_bins=...)."
        )
    if result.on_bins:
        labels = result["bin_cluster"]
        return cluster_sums(eye_array(len(labels), format="csr"), labels, result.n_clusters)
    return cluster_sums(result.counts.matrix, result.labels, result.n_clusters)


def _comparable_fixes(trajectories: xr.Dataset, parameters: dict[str, Any]) -> Fixes:
    """Return the new fixes, if the result's bins and steps mean the same for them."""
    if not isinstance(trajectories, xr.Dataset):
        raise TypeError(
            f"predict takes a Dataset of trajectories, not a {type(trajectories).__name__}. "
            "Open them with xdrifter.open_dataset first."
        )
    geometry, source = parameters["options"]["geometry"], parameters["source"]
    fixes = require_fixes(trajectories, geometry)
    # Where geometry= overruled the training data, it overrules their like.
    if (found := detected_geometry(trajectories)) not in (geometry, source["detected_geometry"]):
        raise ValueError(
            f"The result was made on the {geometry}, but these trajectories lie on the {found}. "
            "Give their positions in the coordinates that were clustered."
        )

    old, new = Clock(source["time"], source["calendar"]), fixes.layout.clock
    same = (old.kind, old.calendar) == (new.kind, new.calendar)
    windowed = parameters["options"]["time_bins"] is not None
    if not same and (windowed or not (old.has_unit and new.has_unit)):
        raise ValueError(
            f"The result's times are {_spell(old)}, but these trajectories' are {_spell(new)}, so "
            f"its {'time_bins' if windowed else 'step and segment'} do not carry over. Give them "
            "the same kind of time."
        )
    return fixes


def _spell(clock: Clock) -> str:
    return _TIMES[clock.kind] + f" in the {clock.calendar} calendar" * (clock.kind == "date")
