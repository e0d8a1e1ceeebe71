"""Per-fix variables as Dask arrays with chunks of a size worth a task."""

import math
import uuid
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate, pairwise, product
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import parse_bytes

from xdrifter.common import Array
from xdrifter.tasks import check_dask
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.sources import in_memory, read_token, stored, unpacked, widened

_WORKING_BYTES_PER_FIX = 54


def fixes_per_task(n_fixes: int) -> int:
    """Return how many fixes a task should hold. Dask's ``array.chunk-size`` sets the ceiling."""
    ceiling = parse_bytes(dask.config.get("array.chunk-size")) // _WORKING_BYTES_PER_FIX
    return max(1, min(ceiling, max(n_fixes // 8, 2**18)))


def read_column(
    variable: xr.Variable, dims: Sequence[Hashable], dtype: Any, whole: bool = False
) -> da.Array:
    """Return a variable as `dtype` (None keeps its own), with dimensions in the order of `dims`."""
    source = unpacked(stored(variable))
    source = widened(source) if dtype == np.float64 else source
    return _read(source, dims, np.asarray, dtype or source.dtype, whole=whole)


def read_sparingly(variable: xr.Variable, dtype: Any) -> da.Array:
    """Like `read_column` for one dimension, but with a task for each stored chunk."""
    source = unpacked(stored(variable))
    width = _stored_widths(source).get(source.dims[0])
    return _read(source, source.dims, np.asarray, dtype, width)


def read_times(variable: xr.Variable, dims: Sequence[Hashable], whole: bool = False) -> da.Array:
    """Return times of any kind on the clock's common scale."""
    source = unpacked(stored(variable, decoded=False))
    return _read(source, dims, Clock.of(source).seconds, np.float64, whole=whole)


def _read(
    source: xr.Variable,
    dims: Sequence[Hashable],
    convert: Callable[[Array], Array],
    dtype: Any,
    target: int | None = None,
    whole: bool = False,
) -> da.Array:
    """Chunk along the stored chunks' edges, so that none of them is fetched twice.

    A `whole` read is one chunk, which no other pass shares.
    """
    check_dask()
    if not source.ndim:
        source = source.set_dims({dims[0]: 1})
    own_dims = tuple(dim for dim in dims if dim in source.dims)
    chunks = _merged_chunks(source, own_dims, target or fixes_per_task(source.size))
    reader = _Reader(source, own_dims, convert, dtype)
    if whole:
        chunks = tuple((size,) for size in reader.shape)
    if source.chunks is not None:
        array = source.transpose(*own_dims).data.rechunk(chunks)
        return array.map_blocks(_finish, convert, dtype, meta=reader.meta)
    # Equal names let a lazy selection and the pass that uses it share one read.
    token = uuid.uuid4().hex if whole else read_token(source, chunks, convert)
    name = f"read-{reader.dtype.name}-{'-'.join(map(str, own_dims))}-{token}"
    # `da.from_array` would take ten times as long to build the same graph.
    origin = f"original-{name}"
    graph: dict[Any, Any] = {origin: DataNode(origin, reader)}
    spans = [enumerate(pairwise(accumulate(sizes, initial=0))) for sizes in chunks]
    for chunk in product(*spans):
        key, region = (name, *(i for i, _ in chunk)), tuple(slice(*span) for _, span in chunk)
        graph[key] = Task(key, _Reader.__getitem__, TaskRef(origin), region)
    return da.Array(graph, name, chunks, meta=reader.meta)


class _Reader:
    """An array-like that reads, transposes and converts one slice at a time."""

    def __init__(
        self,
        source: xr.Variable,
        dims: tuple[Hashable, ...],
        convert: Callable[[Array], Array],
        dtype: Any,
    ) -> None:
        self.source, self.dims, self.convert = source, dims, convert
        self.shape = tuple(source.sizes[dim] for dim in dims)
        self.ndim, self.dtype = len(dims), np.dtype(dtype)
        self.meta = np.empty((0,) * self.ndim, dtype)

    def __getitem__(self, key: tuple[slice, ...]) -> Array:
        values = self.source[dict(zip(self.dims, key, strict=True))].values
        return _finish(
            values.transpose(self.source.get_axis_num(self.dims)), self.convert, self.dtype
        )


def _finish(values: Array, convert: Callable[[Array], Array], dtype: Any) -> Array:
    return np.require(convert(values), dtype, ["C", "W"])


def _stored_widths(source: xr.Variable) -> dict[Hashable, Any]:
    return {} if in_memory(source) else source.encoding.get("preferred_chunks", {})


def _merged_chunks(
    source: xr.Variable, dims: tuple[Hashable, ...], target: int
) -> tuple[tuple[int, ...], ...]:
    """Merge stored chunks up to the task size, along the last dimension first."""
    preferred = _stored_widths(source)
    pieces = [source.chunksizes.get(dim) or preferred.get(dim, 1) for dim in dims]
    widths = [max(1, int(np.max(piece))) for piece in pieces]
    merged: list[tuple[int, ...]] = [()] * len(dims)
    for axis in reversed(range(len(dims))):
        room = target * widths[axis] // math.prod(widths)
        merged[axis] = merge_sizes(pieces[axis], source.sizes[dims[axis]], room)
        widths[axis] = max(1, *merged[axis])
    return tuple(merged)


def merge_sizes(pieces: int | Sequence[int], length: int, target: int) -> tuple[int, ...]:
    """Join consecutive pieces (all of one size, or listed) into runs of about `target`."""
    if isinstance(pieces, int | np.integer):
        size = max(1, target // pieces) * int(pieces)
        return tuple(min(size, length - start) for start in range(0, length, size)) or (0,)
    runs = [0]
    for piece in pieces:
        if runs[-1] and runs[-1] + piece > target:
            runs.append(0)
        runs[-1] += int(piece)
    return tuple(runs)
