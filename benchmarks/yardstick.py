"""The fastest fair plain script found: NumPy counts, ARPACK on R, degree-weighted k-means.

No xdrifter, no numba, and Q is never formed. It assumes a clean ragged archive sorted by time,
and it lets a few stray tracks be a cluster.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import bmat, csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.cluster import KMeans

PER_DAY = {"seconds": 86_400, "minutes": 1_440, "hours": 24, "days": 1}


def open_raw(path: Path | str) -> xr.Dataset:
    """Open without Dask and without decoding dates, which are the two largest costs."""
    engine = "zarr" if str(path).endswith(".zarr") else None
    return xr.open_dataset(path, engine=engine, decode_times=False, cache=False)


def blocks_of(dataset: xr.Dataset) -> Iterator[tuple[Any, ...]]:
    """Read 2,000 drifters at a time, and yield them by the hundred, which stays in cache."""
    sizes = dataset.rowsize.values.astype(np.int64)
    sizes = sizes[sizes > 0]
    edges = np.append(0, np.cumsum(sizes))
    for i in range(0, len(sizes), 2000):
        stop = min(i + 2000, len(sizes))
        read = [dataset.variables[v][edges[i] : edges[stop]].values for v in ("lon", "lat", "time")]
        for j in range(i, stop, 100):
            end = min(j + 100, stop)
            span = slice(edges[j] - edges[i], edges[end] - edges[i])
            yield sizes[j:end], *(values[span] for values in read)


def plain_counts(dataset: xr.Dataset) -> csr_array:
    """Count each day's first fix by 365-day segment and 1° bin. Takes `open_raw`'s Dataset."""
    per_day, blocks = PER_DAY[dataset.time.attrs["units"].split()[0]], []
    for size, lon, lat, clock in blocks_of(dataset):
        origin = clock[np.cumsum(size) - size] - np.arange(len(size)) * 365_000 * per_day
        day = ((clock - np.repeat(origin, size)) / per_day).astype(np.int32)
        picks = np.flatnonzero(np.append(True, day[1:] != day[:-1]))
        x, y = lon[picks], lat[picks]
        valid = np.isfinite(x + y)
        if not valid.any():
            continue
        x, y, window = x[valid], y[valid], day[picks[valid]] // 365
        cell = np.floor(y + 90).astype(np.int32) * 360 + np.floor(x).astype(np.int32) % 360
        # Runs in one bin become one entry, which leaves little to sort.
        new = np.diff(window, prepend=-1) != 0
        runs = np.flatnonzero(new | (np.diff(cell, prepend=-1) != 0))
        rows = np.append(np.flatnonzero(new[runs]), len(runs)).astype(np.int32)
        lengths = np.diff(runs, append=len(cell)).astype(np.float32)
        block = csr_array((lengths, cell[runs], rows), (len(rows) - 1, 181 * 360))
        block.sum_duplicates()
        blocks.append([block])
    return bmat(blocks, format="csr")


def plain_clusters(counts: csr_array, n_clusters: int, n_init: int = 1) -> Any:
    """Cluster the largest component by the singular vectors of R; the rest gets -1."""
    n = counts.shape[0]
    links = counts.copy()
    links.indices += n
    links = csr_array(
        (links.data, links.indices, np.pad(links.indptr, (0, counts.shape[1]), "edge")),
        (sum(counts.shape),) * 2,
    )
    component = connected_components(links, directed=False)[1][:n]
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    g = counts[kept]
    degree = g @ g.sum(axis=0, dtype=float)
    r = (diags_array(degree**-0.5) @ g).astype(np.float32)
    r.sort_indices()
    rt = r.T
    operator = LinearOperator((len(kept),) * 2, lambda v: r @ (rt @ v), dtype=np.float32)
    start = np.random.default_rng(0).random(len(kept), np.float32)
    vectors = eigsh(operator, n_clusters, which="LA", tol=1e-3, v0=start)[1]
    # D^-1/2 U with the degrees as weights is the rounding that matches NCut.
    model = KMeans(n_clusters, n_init=n_init, random_state=0)
    labels = np.full(n, -1)
    labels[kept] = model.fit_predict(vectors / np.sqrt(degree)[:, None], sample_weight=degree)
    return labels


def plain_script(path: Path | str, n_clusters: int) -> Any:
    """The whole job, from a path."""
    return plain_clusters(plain_counts(open_raw(path)), n_clusters)
