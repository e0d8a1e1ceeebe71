"""Read slices of a Zarr array by decoding its chunks directly.

zarr 2 takes a refused request for an absent chunk, zarr 3 is slower, and neither names the chunk
that failed.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from xdrifter.common import Array
from xdrifter.layout.fetching import (
    Index,
    chunk_key,
    fetch,
    is_zarr_2,
    missing_chunk,
    require_chunks,
    stores_every_chunk,
)

_IN_FLIGHT = 64
_COMPRESSORS = ("blosc", "gzip", "zstd")


class Overlap(NamedTuple):
    """What a chunk shares with a region, as slices of the chunk and as slices of the region."""

    chunk: Index
    in_chunk: tuple[slice, ...]
    in_region: tuple[slice, ...]


def overlaps(region: Sequence[range], widths: Sequence[int]) -> Iterator[Overlap]:
    """Yield the chunks that a region touches, and no others."""
    for axes in product(*map(_overlaps_along, region, widths)):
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
    """Stands in for xarray's wrapper of a Zarr array of numbers."""

    def __init__(self, array: Any, encoding: _Encoding) -> None:
        self._array, self._encoding = array, encoding
        self.shape, self.dtype = array.shape, array.dtype

    @classmethod
    def replacing(cls, wrapper: Any) -> Any:
        """Return a reader for xarray's wrapper, or the wrapper if the encoding is unfamiliar."""
        array = wrapper.get_array()
        encoding = _encoding(array) if array.ndim and array.dtype.kind in "biufMm" else None
        if encoding is None and stores_every_chunk(array):
            region = [range(length) for length in array.shape]
            indices = [part.chunk for part in overlaps(region, array.chunks)] if region else [()]
            require_chunks(array, indices)
        return wrapper if encoding is None else cls(array, encoding)

    def get_array(self) -> Any:
        return self._array

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> Array:
        picked = [range(length)[part] for part, length in zip(key, self.shape, strict=True)]
        region = [part if isinstance(part, range) else range(part, part + 1) for part in picked]
        values = np.empty([len(axis) for axis in region], self.dtype)
        fill = self._array.fill_value
        waiting = overlaps(region, self._array.chunks)
        while batch := list(islice(waiting, _IN_FLIGHT)):
            answers = fetch(self._array, [part.chunk for part in batch])
            for part, answer in zip(batch, answers, strict=True):
                if answer is None:
                    if stores_every_chunk(self._array):
                        raise missing_chunk(self._array, part.chunk)
                    values[part.in_region] = 0 if fill is None else fill
                else:
                    self._decode(answer, part, values[part.in_region])
        return values.reshape([len(part) for part in picked if isinstance(part, range)])

    def _decode(self, data: Any, part: Overlap, target: Array) -> None:
        from numcodecs.compat import ensure_contiguous_ndarray

        codecs, dtype, order = self._encoding
        chunk, shape = part.chunk, self._array.chunks
        fits = (target.shape, target.dtype) == (shape, dtype) and target.flags[order]
        try:
            for codec in codecs:
                if codec.codec_id == "blosc":
                    header = bytes(ensure_contiguous_ndarray(data).view(np.uint8)[:16])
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
            flat: Array = ensure_contiguous_ndarray(data).view(dtype)
            target[...] = flat.reshape(shape, order=order)[part.in_chunk]
        except MemoryError:
            raise
        except Exception as error:  # Each codec has its own exceptions.
            raise ValueError(
                f"Chunk {chunk_key(self._array, chunk)!r} of {self._array.basename!r} is damaged "
                f"({error}). Copy or write the store again."
            ) from None


def _encoding(array: Any) -> _Encoding | None:
    import numcodecs

    described = array if is_zarr_2(array) else array.metadata
    if hasattr(described, "compressor"):
        codecs = [*(described.filters or ()), described.compressor]
        return _Encoding([c for c in codecs[::-1] if c is not None], array.dtype, described.order)
    serializer, *compressors = (codec.to_dict() for codec in described.codecs)
    if serializer["name"] != "bytes" or any(c["name"] not in _COMPRESSORS for c in compressors):
        return None
    endian = serializer.get("configuration", {}).get("endian", "little")
    codecs = [numcodecs.get_codec({"id": codec["name"]}) for codec in compressors[::-1]]
    return _Encoding(codecs, array.dtype.newbyteorder(endian), "C")
