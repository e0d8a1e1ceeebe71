"""Record in format_1_findings.json what the release that made format_1.zip finds from it.

Run with that release only: later ones are tested against the record.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import xdrifter

HERE = Path(__file__).parent


def crossings():
    """Make up straight tracks across the Atlantic. One grounds, one creeps and one has a spike."""
    days = np.arange(120)
    lon = -70.3 + 0.41 * days + np.zeros((8, 1))
    lat = np.linspace(12.2, 50.2, 8)[:, None] + 0.05 * days
    lon[1, 40:], lat[1, 40:] = lon[1, 40], lat[1, 40]
    lon[2, 40:], lat[2, 40:] = lon[2, 40], lat[2, 40] + 0.007 * days[:80]
    lat[3, 60] += 25
    dims, times = ("traj", "obs"), np.datetime64("2020-01-01", "ns") + days.astype("m8[D]")
    return xr.Dataset({"lon": (dims, lon), "lat": (dims, lat)}, {"time": ("obs", times)})


def findings(saved, n_clusters):
    result = (saved.itinerary.cut(n_clusters) if n_clusters else saved).itinerary
    # This half holds min_cluster_size segments of every cluster. The release lost smaller ones.
    scores, predicted = result.stability(1, random_state=6), result.predict(crossings())
    found = {
        "bin_confidence": scores.bin_confidence,
        "cluster_stability": scores.cluster_stability,
        "coherence": result.summary().coherence,
        "sensitivity": result.sensitivity(n_clusters=[2, 5]).ncut,
        "predicted_counts": predicted.counts_data,
        "predicted_membership": predicted.segment_membership,
        "predicted_bins": predicted.bin_cluster,
    }
    return {name: np.round(values.values, 9).tolist() for name, values in found.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        shutil.unpack_archive(HERE / "format_1.zip", store)
        record = {str(n): findings(xdrifter.open_dataset(store), n) for n in (None, 3)}
    (HERE / "format_1_findings.json").write_text(json.dumps(record) + "\n")
