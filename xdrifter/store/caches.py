"""Write beneath any cache, whose stale index would hide variables, and keep the cache true."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import zarr
from fsspec.implementations import cached

_KINDS = (cached.CachingFileSystem, cached.WholeFileCacheFileSystem, cached.SimpleCacheFileSystem)


def beneath_caches(fs: Any) -> Any:
    """Return the file system that `fs` caches, or None if it is no cache."""
    fs = getattr(fs, "sync_fs", fs)
    if not isinstance(fs, _KINDS):
        return None
    return beneath_caches(fs.fs) or getattr(fs.fs, "sync_fs", fs.fs)


def evict(paths: Collection[str]) -> None:
    """Drop the copies that this process's caching file systems have of some files."""
    for fs in [fs for kind in _KINDS for fs in list(kind._cache.values())]:
        for path in paths:
            with suppress(OSError):
                fs.pop_from_cache(path)
                Path(fs.storage[-1], fs._mapper(path)).unlink()  # simplecache keeps no record.


def is_cache(store: Any) -> bool:
    """Tell whether `store` is Zarr's own cache of the store in its `_store`."""
    return type(store).__name__ in ("CacheStore", "LRUStoreCache")


def empty_cache(store: Any) -> None:
    """Empty Zarr's own cache, if `store` is one."""
    if is_cache(store):
        if hasattr(store, "invalidate"):
            store.invalidate()
        else:
            zarr.core.sync.sync(store.clear_cache())
        empty_cache(store._store)
