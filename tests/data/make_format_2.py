"""Make format_2.zip, a side store of simulated drifters, and format_2.json, what it holds.

As with format 1, the pair stands for results that users have saved, and is never made again.
"""

import json
import shutil
import tempfile
from pathlib import Path

import xdrifter

HERE = Path(__file__).parent

drifters = xdrifter.datasets.random_flights(300, walls=[16])
scales = {"bins": 2, "step": "1D", "segment": "365D"}
result = drifters.itinerary.cluster(**scales)
with tempfile.TemporaryDirectory() as store:
    result.itinerary.to_zarr(store)
    shutil.make_archive(str(HERE / "format_2"), "zip", store)

# The deeper level comes from clustering afresh, so it does not depend on `cut`.
levels = {2: result, 4: drifters.itinerary.cluster(4, **scales)}
names = ["segment_cluster", "bin_cluster", "cluster_size", "ncut"]
record = {
    "levels": {n: {name: out[name].values.tolist() for name in names} for n, out in levels.items()},
    "boundary_leak": result.boundary_leak.values.tolist(),
}
(HERE / "format_2.json").write_text(json.dumps(record) + "\n")
