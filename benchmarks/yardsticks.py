"""What a competent user would write without xdrifter. Nothing here imports it."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


def read_floor(dataset: xr.Dataset, names: tuple[str, ...] = ("lon", "lat", "time")) -> None:
    """Have Dask read every chunk of some variables, and do nothing with them."""
    import dask

    arrays = [dataset.variables[name].to_base_variable().chunk().data for name in names]
    dask.compute(
        *(array.map_blocks(_nothing, chunks=(1,) * array.ndim, dtype=bool) for array in arrays)
    )


def _nothing(chunk: Any) -> Any:
    return np.zeros((1,) * chunk.ndim, bool)


def plain_counts(dataset: xr.Dataset) -> csr_array:
    """Load a ragged archive, and count daily samples by 365-day segment and 1° bin."""
    loaded = dataset[["lon", "lat", "time", "rowsize"]].reset_coords()
    loaded = loaded[["lon", "lat", "time", "rowsize"]].compute()
    lon, lat, sizes = loaded.lon.values, loaded.lat.values, loaded.rowsize.values
    time = loaded.time.values.astype("datetime64[ns]", copy=False).view(np.int64)
    day = (time - np.repeat(time[np.cumsum(sizes) - sizes], sizes)) // 86_400_000_000_000
    key = np.repeat(np.arange(len(sizes)) << 16, sizes) + day
    picks = np.flatnonzero((np.diff(key, prepend=-1) != 0) & np.isfinite(lon) & np.isfinite(lat))
    segment = np.cumsum(np.diff(key[picks] - day[picks] + day[picks] // 365, prepend=-1) != 0) - 1
    cell = (
        np.floor(lat[picks] + 90).astype(np.int32) * 360
        + np.floor(lon[picks]).astype(np.int32) % 360
    )
    return csr_array((np.ones(len(picks)), (segment.astype(np.int32), cell)))


def plain_clusters(counts: csr_array, n_clusters: int, solver: str = "lobpcg") -> Any:
    """Cluster the largest component of Q = GGᵀ with scikit-learn; the rest gets -1."""
    from sklearn.cluster import SpectralClustering

    graph = counts @ counts.T
    component = connected_components(graph, directed=False)[1]
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    model = SpectralClustering(
        n_clusters, affinity="precomputed", eigen_solver=solver, random_state=0
    )
    labels = np.full(len(component), -1)
    labels[kept] = model.fit_predict(graph[kept][:, kept])
    return labels


def plain_script(dataset: xr.Dataset, n_clusters: int) -> Any:
    """The whole job."""
    return plain_clusters(plain_counts(dataset), n_clusters)
