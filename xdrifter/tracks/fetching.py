"""Fetch a store's keys in batches, and tell an absent key from a failed request."""

import asyncio
from pathlib import Path
from typing import Any

# How the writer signs an array of which it stored every chunk. A copy by xarray may omit chunks, so
# the sign is one that xarray drops: an attribute named "_nc..." in format 2, flat keys in format 3.
ALL_STORED = "_nchunks_all_stored"
FLAT_KEYS = {"name": "default", "configuration": {"separator": "."}}
# Differs with every write, so that a reader can tell an array from the one that replaced it.
WRITE_ID = "_nc_write_id"

_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


def read_files(root: Path, keys: list[str]) -> list[Any]:
    """Return each key's bytes, None if it is absent, or the exception that it raised."""
    return [_read_file(root / key) for key in keys]


def _read_file(path: Path) -> Any:
    try:
        return path.read_bytes()
    except OSError as error:
        return None if isinstance(error, _ABSENT) else error


async def ask_store(store: Any, keys: list[str], length: int | None) -> list[Any]:
    """Like `read_files`, for a store of zarr 3, and for the first `length` bytes if given."""
    from zarr.abc.store import RangeByteRequest
    from zarr.buffer import default_buffer_prototype

    async def ask(key: str) -> Any:
        part = None if length is None else RangeByteRequest(0, length)
        found = await store.get(key, default_buffer_prototype(), part)
        return None if found is None else found.as_numpy_array()

    return await asyncio.gather(*map(ask, keys), return_exceptions=True)


def ask_mapping(store: Any, keys: list[str]) -> list[Any]:
    """Like `read_files`, for a store of zarr 2."""
    # Its FSStore would report every OSError as an absent key, so ask the mapper below it.
    if hasattr(store, "map"):
        found = store.map.getitems(keys, on_error="return")
        return [None if isinstance(found[key], KeyError) else found[key] for key in keys]
    return [_look_up(store, key) for key in keys]


def _look_up(store: Any, key: str) -> Any:
    try:
        return store[key]
    except KeyError as error:
        cause = error.__cause__
        return cause if isinstance(cause, OSError) and not isinstance(cause, _ABSENT) else None
    except Exception as error:  # Each store has its own exceptions.
        return error
