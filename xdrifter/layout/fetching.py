"""Fetch a Zarr array's chunks in batches, and tell an absent chunk from a failed request."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xdrifter.layout.roles import MARK
from xdrifter.locations import without_credentials

Index = tuple[int, ...]

# How the writer signs an array of which it stored every chunk. A copy by xarray may omit chunks, so
# the sign is one that xarray drops: an attribute named "_nc..." in format 2, flat keys in format 3.
ALL_STORED = "_nchunks_all_stored"
FLAT_KEYS = {"name": "default", "configuration": {"separator": "."}}
# Differs with every write, so that a reader can tell an array from the one that replaced it.
WRITE_ID = "_nc_write_id"

_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


def chunk_key(array: Any, index: Index) -> str:
    """Return the name under which the store keeps a chunk."""
    if is_zarr_2(array):
        return str(array._chunk_key(index or (0,)))
    return f"{array.path}/{array.metadata.encode_chunk_key(index)}".lstrip("/")


def is_zarr_2(array: Any) -> bool:
    """Say whether zarr 2 opened an array, as opposed to zarr 3 in either format."""
    return not hasattr(array, "metadata")


def fetch(array: Any, indices: Sequence[Index]) -> list[Any]:
    """Request chunks all at once. Return each one's bytes, or None if the store has none."""
    keys = [chunk_key(array, index) for index in indices]
    if is_zarr_2(array):
        answers = _ask_mapping(array.chunk_store, keys)
    elif type(array.store).__name__ == "LocalStore":
        # A disk has no latency to hide, and zarr's event loop costs more than the reads.
        answers = [_read_file(array.store.root / key) for key in keys]
    else:
        from zarr.core.sync import sync

        answers = sync(_ask_store(array.store, keys))
    for key, answer in zip(keys, answers, strict=True):
        if isinstance(answer, BaseException):
            kind = PermissionError if isinstance(answer, PermissionError) else OSError
            raise kind(
                f"The request for chunk {key!r} of {array.basename!r} failed "
                f"({type(answer).__name__}: {without_credentials(answer)}). Check the connection "
                "and your access to the store, and try again."
            )
    return answers


def stores_every_chunk(array: Any) -> bool:
    """Say whether xdrifter wrote an array, in which case an absent chunk is a lost one."""
    if is_zarr_2(array) or array.metadata.zarr_format == 2:
        return ALL_STORED in array.attrs
    return MARK in array.attrs and array.metadata.chunk_key_encoding.to_dict() == FLAT_KEYS


def missing_chunk(array: Any, index: Index, effect: str = "", advice: str = "") -> ValueError:
    """Return the error for a chunk that the store has lost."""
    return ValueError(
        f"Chunk {chunk_key(array, index)!r} of {array.basename!r} is missing from the "
        f"store{effect}. Copy or write the store again.{advice}"
    )


def require_chunks(array: Any, indices: Sequence[Index]) -> None:
    """Raise an error unless the store has these chunks."""
    for index, answer in zip(indices, fetch(array, indices), strict=True):
        if answer is None:
            raise missing_chunk(array, index) from None


def _read_file(path: Path) -> Any:
    try:
        return path.read_bytes()
    except OSError as error:
        return None if isinstance(error, _ABSENT) else error


async def _ask_store(store: Any, keys: list[str]) -> list[Any]:
    from zarr.core.buffer.cpu import buffer_prototype

    async def ask(key: str) -> Any:
        found = await store.get(key, buffer_prototype)
        return None if found is None else found.as_numpy_array()

    return await asyncio.gather(*map(ask, keys), return_exceptions=True)


def _ask_mapping(store: Any, keys: list[str]) -> list[Any]:
    # zarr 2's FSStore would report every OSError as an absent key, so ask the mapper below it.
    if hasattr(store, "map") and hasattr(store, "_normalize_key"):
        keys = [store._normalize_key(key) for key in keys]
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
