"""Any place that holds a Zarr store, as keys and values with an atomic put."""

import os
import pickle
import re
import shutil
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import fsspec
import zarr
from fsspec.implementations import cached
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem
lazy from zarr.buffer import cpu, default_buffer_prototype

from xdrifter.locations import StorageOptions
from xdrifter.threads import each
from xdrifter.tracks.chunks import cached_store, file_systems, wait_for

ZARR_3 = int(zarr.__version__.split(".")[0]) >= 3
STAGING = ".xdrifter-staging"
LOCK = ".xdrifter-lock"
_CACHES = (cached.CachingFileSystem, cached.WholeFileCacheFileSystem, cached.SimpleCacheFileSystem)


def join(*parts: str) -> str:
    """Join the parts of a key. The root is the empty string."""
    return "/".join(part for part in parts if part)


class Keys(ABC):
    """The operations that writing needs. `source` and `options` open the store in xarray."""

    def __init__(self, source: Any, options: StorageOptions = None) -> None:
        self.source, self.options = source, options

    @abstractmethod
    def get(self, key: str) -> bytes | None:
        """Return the value, or None if there is none."""

    @abstractmethod
    def put(self, key: str, value: bytes) -> None:
        """Set the value, wholly or not at all."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove the key if it exists."""

    @abstractmethod
    def below(self, folder: str) -> list[str]:
        """Return the keys at any depth in `folder`, relative to it."""

    def children(self, folder: str) -> set[str]:
        """Return the names directly in `folder`."""
        return {key.split("/")[0] for key in self.below(folder)}

    def holds_files(self, key: str) -> bool:
        """Tell whether `key` is or holds a file. Hierarchical stores keep emptied folders."""
        return self.is_file(key) or any(
            self.holds_files(join(key, name)) for name in sorted(self.children(key) - {""})
        )

    def is_file(self, key: str) -> bool:
        """Tell whether `key` has a value. Some stores give a folder an empty one."""
        return bool(self.get(key))

    def check_writable(self) -> None:
        """Raise if the store refuses changes, without making one."""
        self.delete(f"{LOCK}.never-written")

    def detach(self, folder: str) -> None:  # noqa: B027
        """Remove `folder` if it is a link, so that no later change reaches another store."""

    def evict(self, keys: Iterable[str]) -> None:  # noqa: B027
        """Drop cached copies of values that have changed."""

    def can_travel(self) -> bool:
        """Tell whether the store can be sent to Dask workers."""
        return True

    def clear(self, folder: str) -> None:
        """Remove `folder` and all that it holds."""
        each(self.delete, [join(folder, key) for key in self.below(folder)])

    def for_workers(self) -> Keys:
        """Return keys for Dask tasks, which only put chunks into this write's own folder."""
        return self

    def forget_listings(self) -> None:
        """Empty fsspec's caches, also in the twins of this file system that Zarr reads through."""
        if fs := getattr(self, "fs", None) or getattr(self.source, "fs", None):
            for instance in (fs, *file_systems(type(fs))):
                instance.invalidate_cache()


class FileKeys(Keys):
    """A folder of an fsspec file system whose uploads are atomic, as object stores' are."""

    def __init__(self, fs: Any, root: str, source: Any, options: StorageOptions) -> None:
        super().__init__(source, options)
        self.fs, self.root = fs, root.rstrip("/")

    def path(self, key: str) -> str:
        return join(self.root, key)

    def get(self, key: str) -> bytes | None:
        try:
            return self.fs.cat_file(self.path(key))
        except FileNotFoundError, NotADirectoryError:
            return None

    def put(self, key: str, value: bytes) -> None:
        self.fs.pipe_file(self.path(key), value)

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path(key))

    def below(self, folder: str) -> list[str]:
        self.fs.invalidate_cache()  # Dask workers write behind this process's back.
        start = self.path(folder) + "/"
        found = self.fs.find(self.path(folder))
        return [path.removeprefix(start) for path in found if path.startswith(start)]

    def children(self, folder: str) -> set[str]:
        self.fs.invalidate_cache()
        try:
            found = self.fs.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return set()
        # A plain file lists as "", and so does not pass for an empty folder.
        here = self.path(folder)
        names = (path for path in found if path != here + "/")
        return {"" if path == here else path.rstrip("/").rpartition("/")[2] for path in names}

    def is_file(self, key: str) -> bool:
        return self.fs.isfile(self.path(key))

    def evict(self, keys: Iterable[str]) -> None:
        paths = [self.path(key) for key in keys]
        for cache in [fs for kind in _CACHES for fs in file_systems(kind)]:
            for path in paths:
                with suppress(OSError):
                    cache.pop_from_cache(path)
                    # simplecache keeps no record of its copies.
                    Path(cache.storage[-1], cache.hash_name(path)).unlink()


class MemoryKeys(FileKeys):
    """fsspec's ``memory://``, whose put fails if another thread adds or removes a file."""

    _turn = threading.Lock()

    def put(self, key: str, value: bytes) -> None:
        with self._turn:
            super().put(key, value)

    def delete(self, key: str) -> None:
        with self._turn:
            super().delete(key)


class DiskKeys(FileKeys):
    """A local folder, where a put is made atomic by renaming a draft from `drafts`."""

    def __init__(self, root: str, drafts: str) -> None:
        super().__init__(LocalFileSystem(), root, root, None)
        self.drafts = drafts

    def put(self, key: str, value: bytes) -> None:
        target, draft = Path(self.path(key)), Path(self.root, self.drafts, uuid.uuid4().hex)
        draft.parent.mkdir(parents=True, exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(value)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)  # A shared archive's index stays shared.
            draft.replace(target)
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def is_file(self, key: str) -> bool:
        return Path(self.path(key)).is_symlink() or super().is_file(key)

    def check_writable(self) -> None:
        if not os.access(self.root, os.W_OK):
            raise PermissionError("the folder is read-only")

    def detach(self, folder: str) -> None:
        if (path := Path(self.path(folder))).is_symlink():
            path.unlink()

    def clear(self, folder: str) -> None:
        self.detach(folder)  # Links further in are removed, not followed.
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path(folder))


class MappingKeys(Keys):
    """A dict, or a store object of zarr-python 2."""

    _turn = threading.Lock()  # A listing may fail if another thread adds or removes a key.

    def get(self, key: str) -> bytes | None:
        value = self.source.get(key)
        return None if value is None else bytes(value)

    def put(self, key: str, value: bytes) -> None:
        with self._turn:
            self.source[key] = value

    def delete(self, key: str) -> None:
        with self._turn, suppress(KeyError):
            del self.source[key]

    def below(self, folder: str) -> list[str]:
        start = folder + "/" if folder else ""
        with self._turn:
            return [key.removeprefix(start) for key in list(self.source) if key.startswith(start)]


class StoreKeys(Keys):
    """A store object of zarr-python 3."""

    def get(self, key: str) -> bytes | None:
        value = wait_for(self.source.get(key, default_buffer_prototype()))
        return None if value is None else value.to_bytes()

    def put(self, key: str, value: bytes) -> None:
        wait_for(self.source.set(key, cpu.Buffer.from_bytes(value)))

    def delete(self, key: str) -> None:
        wait_for(self.source.delete(key))

    def below(self, folder: str) -> list[str]:
        self.forget_listings()
        start = folder + "/" if folder else ""
        return [
            key.removeprefix(start) for key in wait_for(_collect(self.source.list_prefix, start))
        ]

    def children(self, folder: str) -> set[str]:
        self.forget_listings()
        return set(wait_for(_collect(self.source.list_dir, folder))) - {""}

    def can_travel(self) -> bool:
        if isinstance(self.source, zarr.storage.MemoryStore):
            return False
        try:
            pickle.dumps(self.source)
        except TypeError, ValueError, AttributeError, pickle.PicklingError:
            return False
        return True


class SessionKeys(StoreKeys):
    """The store of an Icechunk session, whose changes nobody sees until the user commits them.

    It takes no keys but those of format 3, and an array's chunks only after its document.
    """

    def is_file(self, key: str) -> bool:
        return True  # It has no folders to leave behind.

    def clear(self, folder: str) -> None:
        wait_for(self.source.delete_dir(folder))


async def _collect(listing: Callable[[str], AsyncIterator[str]], folder: str) -> list[str]:
    # obstore can only begin a listing inside the event loop.
    return [name async for name in listing(folder)]


def open_keys(store: Any, storage_options: StorageOptions = None, drafts: str = STAGING) -> Keys:
    """Return the keys of a path, an fsspec URL or a Zarr store object, for writing."""
    if isinstance(store, str | os.PathLike):
        url = os.fspath(store)
        if not url:
            raise ValueError("store is an empty string. Give a path such as 'labels.zarr'.")
        if re.search(r"(^|::)(https?|zip|tar|reference)(://|::)", url):
            raise PermissionError("this kind of URL is read-only")
        fs, root = fsspec.url_to_fs(url, **(storage_options or {}))
        if plain := _beneath_caches(fs):
            return _open_folder(plain, root, drafts)
        if isinstance(fs, LocalFileSystem):
            return DiskKeys(root, drafts)
        return _file_keys(fs, root, url, storage_options)
    if storage_options:
        raise ValueError("storage_options go with a URL. Set them on the store object instead.")
    read_only = getattr(store, "read_only", False) or getattr(store, "mode", None) == "r"
    if read_only or isinstance(store, zarr.storage.ZipStore):
        raise PermissionError("the store is read-only, or cannot delete")
    if (beneath := cached_store(store)) is not None:
        return open_keys(beneath, None, drafts)
    if type(store).__name__ == "IcechunkStore":
        return SessionKeys(store)
    if type(getattr(store, "store", None)).__name__ == "LocalStore":  # obstore's.
        return DiskKeys(Path(store.store.prefix or "/").absolute().as_posix(), drafts)
    fs = getattr(store, "fs", None)
    if plain := _beneath_caches(fs):
        return _open_folder(plain, _root(store), drafts)
    unwrapped = getattr(fs, "sync_fs", fs)
    if isinstance(unwrapped, MemoryFileSystem):
        return MemoryKeys(unwrapped, _root(store), store, None)
    on_disk = isinstance(unwrapped, LocalFileSystem)
    if on_disk or type(store).__name__ in ("LocalStore", "DirectoryStore"):
        # Their own puts are not always atomic.
        return DiskKeys(Path(_root(store)).absolute().as_posix(), drafts)
    if ZARR_3 and isinstance(store, dict):
        store = zarr.storage.MemoryStore(store)
    if isinstance(store, MutableMapping):
        # A mapping can only list the whole archive, but its file system lists one folder.
        return _file_keys(fs, _root(store), store, None) if fs else MappingKeys(store)
    if ZARR_3 and hasattr(store, "list_prefix"):
        return StoreKeys(store)
    raise TypeError(f"store must be a path, a URL or a Zarr store, not a {type(store).__name__}.")


def _file_keys(fs: Any, root: str, source: Any, options: StorageOptions) -> FileKeys:
    kind = MemoryKeys if isinstance(fs, MemoryFileSystem) else FileKeys
    return kind(fs, root, source, options)


def _open_folder(fs: Any, root: str, drafts: str) -> Keys:
    options = {k: v for k, v in fs.storage_options.items() if k not in ("asynchronous", "loop")}
    return open_keys(fs.unstrip_protocol(root), options, drafts)


def _root(store: Any) -> str:
    return str(getattr(store, "root", None) or store.path)


def _beneath_caches(fs: Any) -> Any:
    """Return the file system that `fs` caches, or None. A stale copy would hide variables."""
    fs = getattr(fs, "sync_fs", fs)
    if not isinstance(fs, _CACHES):
        return None
    return _beneath_caches(fs.fs) or getattr(fs.fs, "sync_fs", fs.fs)


def empty_cache(store: Any) -> None:
    """Empty Zarr's own cache, if `store` is one."""
    if type(store).__name__ == "LRUStoreCache":
        store.invalidate()
    elif type(store).__name__ == "CacheStore":
        wait_for(store.clear_cache())
    if (beneath := cached_store(store)) is not None:
        empty_cache(beneath)
