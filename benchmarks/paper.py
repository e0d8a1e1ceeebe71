"""The paper's other methods: K-way on the double gyre, and the quality of refined cuts."""

from functools import partial

import numpy as np
import xarray as xr
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import svds
from sklearn.cluster import KMeans

import xdrifter
from benchmarks import inputs
from benchmarks.measure import compare, report
from benchmarks.yardstick import plain_clusters
from xdrifter import spectral

PAPERS_NCUT = 2.9066  # Its own code, at 20 clusters on north_atlantic_daily.nc.


def plain_kway(gyre: xr.Dataset, n_clusters: int) -> object:
    x, y = gyre.x.values, gyre.y.values
    cells = (y / 0.04).astype(np.int32) * 51 + (x / 0.04).astype(np.int32)
    rows = np.repeat(np.arange(len(x), dtype=np.int32), x.shape[1])
    counts = csr_array((np.ones(x.size), (rows, cells.ravel())))
    scale = (counts @ counts.sum(axis=0)) ** -0.5
    left = svds(diags_array(scale) @ counts, n_clusters, random_state=0)[0]
    return KMeans(n_clusters, n_init=10, random_state=0).fit_predict(scale[:, None] * left)


def run() -> None:
    gyre = xdrifter.datasets.double_gyre()
    for k in (3, 8):
        compare(
            f"K-way, K={k}, double gyre",
            partial(gyre.itinerary.cluster, k, method="kway", bins=0.04, weights="counts"),
            "NumPy, `svds`, `KMeans`",
            partial(plain_kway, gyre, k),
            0.5,
        )

    if path := inputs.real("north_atlantic_daily"):
        ours = _refined(xr.open_dataset(path))[1]
        report("refined NCut, real North Atlantic", ours, "the paper's code", PAPERS_NCUT, 0.96, "")
    for name, ds in [
        ("North Atlantic", xdrifter.datasets.simulated_ocean()),
        ("6-hourly archive", xr.open_zarr(inputs.six_hourly())),
    ]:
        counts, ours = _refined(ds)
        theirs = spectral.ncut(counts, plain_clusters(counts, 20))
        report(f"refined NCut, simulated {name}", ours, "plain script", theirs, 1, "")


def _refined(ds: xr.Dataset) -> tuple[csr_array, float]:
    """Return G and the NCut of 20 refined clusters, under the paper's own rules."""
    counts = ds.itinerary.counts(drop_bad_fixes=False, drop_aground=False)
    out = ds.itinerary.cluster(
        20, counts=counts, weights="counts", refine=True, min_cluster_size=1, components="largest"
    )
    return csr_array(counts.data.tocsr(), dtype=float), float(out.ncut)
