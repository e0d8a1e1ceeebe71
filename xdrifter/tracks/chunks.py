"""Read slices of a Zarr array by decoding its chunks directly.

zarr 2 takes a refused request for an absent chunk, zarr 3 is slower, and neither names the chunk
that failed. The private names of zarr and fsspec are used here alone, each with a public fallback.
"""

import asyncio
import gc
import json
from collections.abc import Callable, Coroutine, Iterator, Sequence
from io import FileIO
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing
lazy import numcodecs
lazy import zarr
lazy from numcodecs.compat import ensure_contiguous_ndarray
lazy from zarr.abc.store import RangeByteRequest
lazy from zarr.buffer import default_buffer_prototype

from xdrifter import memory
from xdrifter.common import Array
from xdrifter.locations import without_credentials
from xdrifter.tracks.roles import MARK

Index = tuple[int, ...]

_IN_FLIGHT = 64
_COMPRESSORS = ("blosc", "gzip", "zstd")
# How the writer signs an array of which it stored every chunk. A copy by xarray may omit chunks, so
# the sign is one that xarray drops: an attribute named "_nc..." in format 2, flat keys in format 3.
ALL_STORED = "_nchunks_all_stored"
FLAT_KEYS = {"name": "default", "configuration": {"separator": "."}}
# Differs with every write, so that a reader can tell an array from the one that replaced it.
WRITE_ID = "_nc_write_id"

_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


class Overlap(NamedTuple):
    """What a chunk shares with a region, as slices of the chunk and as slices of the region."""

    chunk: Index
    in_chunk: tuple[slice, ...]
    in_region: tuple[slice, ...]

    def of(self, values: Array) -> Array:
        """Return a view of this part of the region's values."""
        return values[self.in_region] if self.in_region else values


def overlaps(region: Sequence[range], widths: Sequence[int]) -> Iterator[Overlap]:
    """Yield the chunks that a region touches, and no others."""
    for axes in product(*map(_overlaps_along, region, widths, strict=True)):
        yield Overlap(*zip(*axes, strict=True))


def _overlaps_along(wanted: range, width: int) -> Iterator[tuple[int, slice, slice]]:
    done = 0
    while done < len(wanted):
        chunk, first = divmod(wanted[done], width)
        count = min(len(range(first, width, wanted.step)), len(wanted) - done)
        inside = slice(first, first + (count - 1) * wanted.step + 1, wanted.step)
        yield chunk, inside, slice(done, done + count)
        done += count


class _Encoding(NamedTuple):
    """The codecs that undo a chunk's encoding, in turn, and the layout of what they leave."""

    codecs: list[Any]
    dtype: np.dtype
    order: Any


class ChunkReader(BackendArray):
    """Stands in for xarray's wrapper of a Zarr array.

    `judge`, if set, is given the chunks that turn out to be absent, and may refuse them.
    """

    def __init__(self, array: Any, dtype: np.dtype) -> None:
        self._array, self._encoding = array, _encoding(array)
        self.shape, self.dtype = array.shape, dtype
        self.widths: Index = getattr(array, "shards", None) or array.chunks
        self.fill = np.zeros((), dtype)[()] if array.fill_value is None else array.fill_value
        # Noted now, because zarr 2 reads the attributes anew on each worker.
        self._of_result, self._write_id = MARK in array.attrs, array.attrs.get(WRITE_ID)
        self._all_stored = _stores_every_chunk(array)
        self.judge: Callable[[list[Index]], None] | None = None

    def get_array(self) -> Any:
        return self._array

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.read)

    def read(self, key: tuple[Any, ...]) -> Array:
        """Return the values that integers and ascending slices pick."""
        region = self._region(key)
        values = memory.empty([len(axis) for axis in region], self.dtype)
        waiting = overlaps(region, self.widths) if region else iter([Overlap((), (), ())])
        if self._encoding is None:
            self._read_with_zarr(region, list(waiting), values)
        absent: list[Index] = []
        # A chunk from a disk is decoded at once, while it is still in the processor's cache.
        while batch := list(islice(waiting, 1 if _is_on_disk(self._array) else _IN_FLIGHT)):
            chunks = [part.chunk for part in batch]
            answers = self._fetch(chunks)
            absent += self._checked(chunks, answers)
            for part, answer in zip(batch, answers, strict=True):
                if answer is None:
                    values[part.in_region] = self.fill
                else:
                    self._decode(answer, part, part.of(values))
        self._excuse(absent)
        sliced = [axis for axis, part in zip(region, key, strict=True) if isinstance(part, slice)]
        return values.reshape([len(axis) for axis in sliced])

    def verify(self, key: tuple[Any, ...]) -> None:
        """Refuse what `read` would refuse as absent, empty or replaced, without decoding it."""
        region = self._region(key)
        chunks: list[Index] = [()]
        if region:
            chunks = [part.chunk for part in overlaps(region, self.widths)]
        self._check(chunks)

    def absent(self, chunks: Sequence[Index]) -> set[Index]:
        """Return those of the chunks that the store does not have."""
        answers = self._fetch(chunks, length=1)
        return {chunk for chunk, answer in zip(chunks, answers, strict=True) if answer is None}

    def sibling(self, name: str, shape: Index) -> ChunkReader | None:
        """Return a reader for another array in the same group, if there is one of that shape."""
        path = f"{self._array.path.rpartition('/')[0]}/{name}".lstrip("/")
        store = getattr(self._array, "chunk_store", self._array.store)
        try:
            array = zarr.open_array(store=store, path=path, mode="r")
        except KeyError, ValueError, FileNotFoundError:
            return None
        return ChunkReader(array, array.dtype) if array.shape == shape else None

    def key(self, chunk: Index) -> str:
        """Return the name under which the store keeps a chunk."""
        if _is_zarr_2(self._array):
            return _zarr_2_key(self._array, chunk or (0,))
        return f"{self._array.path}/{self._array.metadata.encode_chunk_key(chunk)}".lstrip("/")

    def missing(self, chunk: Index, effect: str = "", advice: str = "") -> ValueError:
        """Return the error for a chunk that the store has lost."""
        return ValueError(
            f"Chunk {self.key(chunk)!r} of {self._array.basename!r} is missing from the "
            f"store{effect}. Copy or write the store again.{advice}"
        )

    def _region(self, key: tuple[Any, ...]) -> list[range]:
        picked = [range(length)[part] for part, length in zip(key, self.shape, strict=True)]
        return [part if isinstance(part, range) else range(part, part + 1) for part in picked]

    def _damaged(self, chunk: Index, cause: object) -> ValueError:
        return ValueError(
            f"Chunk {self.key(chunk)!r} of {self._array.basename!r} is damaged "
            f"({without_credentials(cause)}). Copy or write the store again."
        )

    def _fetch(self, chunks: Sequence[Index], length: int | None = None) -> list[Any]:
        return _request(self._array, [self.key(chunk) for chunk in chunks], "chunk", length)

    def _check(self, chunks: list[Index]) -> None:
        self._excuse(self._checked(chunks, self._fetch(chunks, length=1)))

    def _checked(self, chunks: list[Index], answers: list[Any]) -> list[Index]:
        """Refuse answers that are another write's or empty, and return the absent chunks."""
        self._check_same_write()
        absent = []
        for chunk, answer in zip(chunks, answers, strict=True):
            if answer is None:
                absent.append(chunk)
            elif not len(answer):
                raise self._damaged(chunk, "it is empty")
        return absent

    def _excuse(self, absent: list[Index]) -> None:
        """Refuse chunks that are absent without reason."""
        if absent and self._all_stored:
            raise self.missing(absent[0])
        if absent and self.judge:
            self.judge(absent)

    def _check_same_write(self) -> None:
        """A write removes an array's documents before its chunks, so ask after fetching those."""
        if not self._of_result:
            return
        array = self._array
        file = ".zattrs" if _format(array) == 2 else "zarr.json"
        (found,) = _request(array, [f"{array.path}/{file}".lstrip("/")], "the attributes")
        if found is not None:
            document = json.loads(bytes(found))
            attrs = document if _format(array) == 2 else document.get("attributes", {})
            if attrs.get(WRITE_ID) == self._write_id:
                return
        raise ValueError(
            f"The stored result was replaced or removed after this Dataset was opened, so its "
            f"{array.basename!r} is gone. Open the store again. To keep a result while its store "
            "is overwritten, call .load() on it first."
        )

    def _read_with_zarr(self, region: list[range], parts: list[Overlap], values: Array) -> None:
        """Read shards and rare codecs. Only chunks that look absent are asked for again."""
        try:
            values[...] = self._array[tuple(slice(r.start, r.stop, r.step) for r in region)]
        except MemoryError:
            raise
        except Exception as error:  # Each store and codec has its own exceptions.
            chunks = [part.chunk for part in parts]
            self._check(chunks)
            raise OSError(
                f"Cannot read {self._array.basename!r} in chunks {self.key(chunks[0])!r} to "
                f"{self.key(chunks[-1])!r} ({type(error).__name__}: {without_credentials(error)}). "
                "Try again. If that fails too, copy or write the store again."
            ) from None
        chunks = [p.chunk for p in parts if _all_are(p.of(values), self.fill)]
        self._check(chunks)

    def _decode(self, data: Any, part: Overlap, target: Array) -> None:
        assert self._encoding is not None
        codecs, dtype, order = self._encoding
        chunk, shape = part.chunk, self._array.chunks
        fits = (target.shape, target.dtype) == (shape, dtype) and target.flags[order]
        fits &= dtype.kind in "biufMm" and target.ndim > 0
        try:
            for codec in codecs:
                if codec.codec_id == "blosc":
                    header = bytes(memoryview(data).cast("B")[:16])
                    # Blosc trusts the length in its header, and would read past a truncated chunk.
                    if len(header) < 16 or memoryview(data).nbytes < int.from_bytes(
                        header[12:], "little"
                    ):
                        raise ValueError("it is truncated")
                    unpacked = int.from_bytes(header[4:8], "little")
                    if codec is codecs[-1] and fits and unpacked == target.nbytes:
                        codec.decode(data, out=target)
                        return
                data = codec.decode(data)
            flat = data if dtype.kind in "OT" else ensure_contiguous_ndarray(data).view(dtype)
            target[...] = flat.reshape(shape, order=order)[part.in_chunk]
        except MemoryError:
            raise
        except Exception as error:  # Each codec has its own exceptions.
            raise self._damaged(chunk, error) from None


def lazy_array(reader: ChunkReader) -> Any:
    """Wrap a reader so that an xarray variable indexes it without reading."""
    return indexing.LazilyIndexedArray(reader)


def verified(variable: xr.Variable, array: Any) -> xr.Variable:
    """Add a `ChunkReader`'s checks to xarray's reads of `array`, through its backend interface."""
    data = indexing.LazilyIndexedArray(_Verified(variable, ChunkReader(array, array.dtype)))
    return xr.Variable(variable.dims, data, variable.attrs, variable.encoding)


class _Verified(BackendArray):
    def __init__(self, variable: xr.Variable, reader: ChunkReader) -> None:
        self.variable, self.reader = variable, reader
        self.shape, self.dtype = variable.shape, variable.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> Array:
        try:
            return self.variable[key].values
        finally:
            self.reader.verify(key)


def _request(array: Any, keys: list[str], what: str, length: int | None = None) -> list[Any]:
    """Request keys all at once. Return each one's bytes, or None if the store has none."""
    if _is_zarr_2(array):
        answers = _ask_mapping(array.chunk_store, keys)
    elif _is_on_disk(array) and length is None:
        # A disk has no latency to hide, and zarr's event loop costs more than the reads.
        answers = _read_files(array.store.root, keys)
    else:
        answers = wait_for(_ask_store(array.store, keys, length))
    for key, answer in zip(keys, answers, strict=True):
        if isinstance(answer, BaseException):
            kind = PermissionError if isinstance(answer, PermissionError) else OSError
            raise kind(
                f"The request for {what} {key!r} of {array.basename!r} failed "
                f"({type(answer).__name__}: {without_credentials(answer)}). Check the connection "
                "and your access to the store, and try again."
            ) from None
    return answers


def _all_are(values: Array, fill: Any) -> bool:
    def are_fill(some: Array) -> bool:
        return bool(np.all(some == fill if fill == fill else some != some))

    return are_fill(values[(slice(1),) * values.ndim]) and are_fill(values)


def _is_zarr_2(array: Any) -> bool:
    """Say whether zarr 2 opened an array, as opposed to zarr 3 in either format."""
    return not hasattr(array, "metadata")


def _is_on_disk(array: Any) -> bool:
    return type(array.store).__name__ in ("LocalStore", "DirectoryStore")


def _format(array: Any) -> int:
    return 2 if _is_zarr_2(array) else int(array.metadata.zarr_format)


def _stores_every_chunk(array: Any) -> bool:
    """Say whether xdrifter wrote an array, in which case an absent chunk is a lost one."""
    if _format(array) == 2:
        return ALL_STORED in array.attrs
    return MARK in array.attrs and array.metadata.chunk_key_encoding.to_dict() == FLAT_KEYS


def _encoding(array: Any) -> _Encoding | None:
    described = array if _is_zarr_2(array) else array.metadata
    if _format(array) == 2:
        codecs = [*(described.filters or ()), described.compressor]
        return _Encoding([c for c in codecs[::-1] if c is not None], array.dtype, described.order)
    serializer, *compressors = (codec.to_dict() for codec in described.codecs)
    if serializer["name"] != "bytes" or any(c["name"] not in _COMPRESSORS for c in compressors):
        return None
    endian = serializer.get("configuration", {}).get("endian", "little")
    codecs = [numcodecs.get_codec({"id": codec["name"]}) for codec in compressors[::-1]]
    return _Encoding(codecs, array.dtype.newbyteorder(endian), "C")


def _read_files(root: Path, keys: list[str]) -> list[Any]:
    """Return each key's bytes, None if it is absent, or the exception that it raised."""
    return [_read_file(f"{root}/{key}") for key in keys]


def _read_file(path: str) -> Any:
    try:
        with FileIO(path) as file:
            return file.readall()
    except OSError as error:
        return None if isinstance(error, _ABSENT) else error


async def _ask_store(store: Any, keys: list[str], length: int | None) -> list[Any]:
    """Like `_read_files`, for a store of zarr 3, and for the first `length` bytes if given."""

    async def ask(key: str) -> Any:
        part = None if length is None else RangeByteRequest(0, length)
        found = await store.get(key, default_buffer_prototype(), part)
        return None if found is None else found.as_numpy_array()

    return await asyncio.gather(*map(ask, keys), return_exceptions=True)


def _ask_mapping(store: Any, keys: list[str]) -> list[Any]:
    """Like `_read_files`, for a store of zarr 2."""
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


def _zarr_2_key(array: Any, chunk: Index) -> str:
    try:
        key = array._chunk_key(chunk)
    except AttributeError:
        described = json.loads(array.store[f"{array.path}/.zarray".lstrip("/")])
        separator = described.get("dimension_separator") or "."
        key = f"{array.path}/{separator.join(map(str, chunk))}".lstrip("/")
    return str(getattr(array.chunk_store, "_normalize_key", str)(key))


def wait_for(request: Coroutine[Any, Any, Any]) -> Any:
    """Run a request to a store of zarr 3, on zarr's own event loop if that can be reached."""
    try:
        from zarr.core.sync import sync
    except ImportError:
        from fsspec.asyn import get_loop

        return asyncio.run_coroutine_threadsafe(request, get_loop()).result()
    return sync(request)


def file_systems(kind: Any) -> list[Any]:
    """Return this process's instances of a class of fsspec."""
    try:
        return list(kind._cache.values())
    except AttributeError:
        return [found for found in gc.get_objects() if type(found) is kind]


def cached_store(store: Any) -> Any:
    """Return the store beneath one of Zarr's own caches, or None to use `store` as it is."""
    is_cache = type(store).__name__ in ("CacheStore", "LRUStoreCache")
    return getattr(store, "_store", None) if is_cache else None
