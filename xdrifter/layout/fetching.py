"""Fetch a Zarr array's chunks in batches, and tell an absent chunk from a failed request."""

import asyncio
from collections.abc import Sequence
from typing import Any

from xdrifter.locations import without_credentials

Index = tuple[int, ...]

_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


def chunk_key(array: Any, index: Index) -> str:
    """Return the name under which the store keeps a chunk."""
    if is_zarr_2(array):
        return str(array._chunk_key(index))
    return f"{array.path}/{array.metadata.encode_chunk_key(index)}".lstrip("/")


def is_zarr_2(array: Any) -> bool:
    """Say whether zarr 2 opened an array, as opposed to zarr 3 in either format."""
    return not hasattr(array, "metadata")


def fetch(array: Any, indices: Sequence[Index]) -> list[Any]:
    """Request chunks all at once. Return each one's bytes, or None if the store has none."""
    keys = [chunk_key(array, index) for index in indices]
    if is_zarr_2(array):
        answers = _ask_mapping(array.chunk_store, keys)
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
