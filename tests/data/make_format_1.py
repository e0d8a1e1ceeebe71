"""Make format_1.zip, a side store of simulated drifters, and format_1.json, what it holds.

The pair stands for results that users have saved, so it is never made again. A new format gets a
new pair.
"""

import json
import shutil
import tempfile
from pathlib import Path

import xdrifter

HERE = Path(__file__).parent

drifters = xdrifter.datasets.simulated_ocean(120, step="1D")
result = drifters.itinerary.cluster(4, bins=5)
with tempfile.TemporaryDirectory() as store:
    result.itinerary.to_zarr(store)
    shutil.make_archive(str(HERE / "format_1"), "zip", store)

# The coarser level comes from clustering afresh, so it does not depend on `cut`.
levels = {4: result, 2: drifters.itinerary.cluster(2, bins=5)}
names = ["segment_cluster", "cluster", "bin_cluster", "cluster_size", "ncut"]
record = {
    "levels": {n: {name: out[name].values.tolist() for name in names} for n, out in levels.items()},
    "segment_id": result.segment_id.values.tolist(),
    "first_start": str(result.segment_start_time.values.min()),
    "n_samples": int(result.counts_data.sum()),
}
(HERE / "format_1.json").write_text(json.dumps(record) + "\n")
