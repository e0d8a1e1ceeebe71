"""Label new trajectories with the clusters of a result."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.counts import Sampler, count
from xdrifter.counts.matrix import detected_geometry
from xdrifter.counts.variables import described
from xdrifter.methods import Outcome, Predicted
from xdrifter.result import Recipe, Result, require_fixes
from xdrifter.result.assemble import assemble
from xdrifter.result.format import result_names
from xdrifter.result.legend import Legend
from xdrifter.spectral import Partition, Status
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
    recipe, n = result.recipe, result.n_clusters
    sums = result.method.affinities(result.counts, result.node_labels, n)
    fixes = _comparable_fixes(trajectories, recipe)
    sampler = Sampler.of(fixes, recipe.counting, recipe.source.origin)
    result.bins.binning.check_depth_units(sampler.binning)
    counts = count(fixes, sampler)

    columns = result.bins.find(counts.bins)
    known = np.flatnonzero(columns >= 0)
    to_new = csr_array(
        (np.ones(len(known)), (columns[known], known)), (sums.shape[1], len(columns))
    )
    labels, membership = assign(counts.matrix, sums @ to_new)
    known_share = counts.matrix @ (columns >= 0).astype(np.int32) / counts.matrix.sum(axis=1)

    status = np.where(labels < 0, Status.NO_SHARED_BIN, Status.CLUSTERED).astype(np.int8)
    component = np.full(len(labels), -1, np.int32)
    cut = replace(result.method.cut_options("predict"), n_clusters=n)
    extra = Legend.of(result).variables() | {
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
    partition = _Prediction(
        labels, status, component, np.nan, int(cut.min_cluster_size), n_trained=n
    )
    method = Predicted(cut)
    found = assemble(trajectories, fixes, Outcome(method, counts, partition, extra, "training"))
    method.warn_of_chance({name: found.variables[name] for name in result_names(found)})
    return found


def _comparable_fixes(trajectories: xr.Dataset, recipe: Recipe) -> Fixes:
    """Return the new fixes, if the result's bins and steps mean the same for them."""
    if not isinstance(trajectories, xr.Dataset):
        raise TypeError(
            f"predict takes a Dataset of trajectories, not a {type(trajectories).__name__}. "
            "Open them with xdrifter.open_dataset first."
        )
    geometry, source = recipe.counting.geometry, recipe.source
    fixes = require_fixes(trajectories, recipe.counting)
    # Where geometry= overruled the training data, it overrules their like.
    if (found := detected_geometry(trajectories)) not in (geometry, source.detected_geometry):
        raise ValueError(
            f"The result was made on the {geometry}, but these trajectories lie on the {found}. "
            "Give their positions in the coordinates that were clustered."
        )

    old, new = source.clock, fixes.layout.clock
    same = (old.kind, old.calendar) == (new.kind, new.calendar)
    windowed = recipe.counting.time_bins is not None
    if not same and (windowed or not (old.has_unit and new.has_unit)):
        raise ValueError(
            f"The result's times are {_spell(old)}, but these trajectories' are {_spell(new)}, so "
            f"its {'time_bins' if windowed else 'step and segment'} do not carry over. Give them "
            "the same kind of time."
        )
    return fixes


def _spell(clock: Clock) -> str:
    return _TIMES[clock.kind] + f" in the {clock.calendar} calendar" * (clock.kind == "date")
