"""Turn variables into Zarr chunks in a staging folder, and documents that are held back."""

import sys
import uuid
import warnings
from dataclasses import dataclass, field
from functools import partial

import dask.array as da
import numcodecs
import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.store.group import Documents, Group
from xdrifter.store.keys import Keys, join, open_keys
from xdrifter.tasks import Plan
from xdrifter.threads import each
from xdrifter.tracks.chunks import ALL_STORED, FLAT_KEYS, WRITE_ID

CHUNK_BYTES = 8 * 2**20
# Labels come in long runs, which the fastest level already shrinks a thousandfold.
ZSTD_LEVEL = 1


@dataclass
class Staged:
    """Arrays whose chunks wait in `folder` of `group`, where no reader looks."""

    group: Group
    folder: str
    documents: dict[str, Documents] = field(default_factory=dict)
    chunks: list[str] = field(default_factory=list)

    def add_loaded(self, variables: dict[str, xr.Variable]) -> None:
        """Stage variables that are in memory."""
        scratch = _encoded(variables, self.group.zarr_format)
        documents = {name: scratch.documents(name) for name in variables}
        chunks = [
            join(name, key)
            for name in variables
            for key in scratch.keys.below(name)
            if key not in documents[name]
        ]

        def stage(key: str) -> None:
            copy(scratch.keys, key, self.group.keys, self.group.key(self.folder, key))

        each(stage, chunks)
        self.documents |= documents
        self.chunks += chunks

    def add_lazy(self, name: str, variable: xr.Variable) -> None:
        """Stage integers of any length, chunk by chunk, on the active Dask scheduler."""
        zarr_format = self.group.zarr_format
        data = (variable if variable.chunks else variable.chunk("auto")).data
        merged = da.core.normalize_chunks(
            "auto", data.shape, CHUNK_BYTES, data.dtype, previous_chunks=data.chunks
        )
        shape = tuple(max(1, *map(int, sizes)) for sizes in merged)
        data = data.rechunk(shape, method="tasks")
        chunks = [join(name, _chunk_key(i, zarr_format)) for i in np.ndindex(data.numblocks)]
        targets = [self.group.key(self.folder, chunk) for chunk in chunks]
        keys, plan = self.group.keys, Plan("Writing the labels")
        # If the store cannot go to the workers, the compressed chunks come to it.
        store = keys.for_workers() if keys.can_travel() else None
        put = partial(_put_chunk, store, shape)
        tasks = [plan.add(put, *pair) for pair in zip(plan.chunks(data), targets, strict=True)]
        for target, returned in zip(targets, plan.run(tasks), strict=True):
            if returned is not None:
                keys.put(target, returned)

        sample = xr.Variable(variable.dims, np.zeros((1,) * data.ndim, data.dtype), variable.attrs)
        documents = _encoded({name: sample}, zarr_format).documents(name)
        _describe_chunks(documents, data.shape, shape)
        self.documents[name] = documents
        self.chunks += chunks


def copy(source: Keys, source_key: str, target: Keys, target_key: str) -> None:
    """Copy one value, which must exist."""
    value = source.get(source_key)
    if value is None:
        raise FileNotFoundError(f"{source_key!r} vanished. Is another process writing here?")
    target.put(target_key, value)


def _encoded(variables: dict[str, xr.Variable], zarr_format: int) -> Group:
    """Have xarray write the variables to a store in memory, where it can harm nothing."""
    scratch, dataset = open_keys({}), xr.Dataset(variables).copy()
    for variable in dataset.variables.values():
        variable.attrs[WRITE_ID] = uuid.uuid4().hex
        if zarr_format == 2:
            variable.attrs[ALL_STORED] = True
        else:
            variable.encoding["chunk_key_encoding"] = FLAT_KEYS
    with warnings.catch_warnings():
        # Text ids keep the dtype that they have in the user's own store.
        warnings.filterwarnings("ignore", ".*does not have a Zarr V3 specification")
        dataset.to_zarr(
            scratch.source, zarr_format=zarr_format, consolidated=False, write_empty_chunks=True
        )
    return Group(scratch, "", zarr_format)


def _chunk_key(index: tuple[int, ...], zarr_format: int) -> str:
    return ".".join(map(str, index if zarr_format == 2 else ("c", *index)))


def _put_chunk(keys: Keys | None, shape: tuple[int, ...], block: Array, key: str) -> bytes | None:
    if block.shape != shape:  # Zarr stores edge chunks at full size.
        block = np.pad(block, [(0, n - m) for n, m in zip(shape, block.shape, strict=True)])
    chunk = bytes(numcodecs.Zstd(ZSTD_LEVEL).encode(np.ascontiguousarray(block)))
    if keys is None:
        return chunk
    keys.put(key, chunk)
    return None


def _describe_chunks(documents: Documents, shape: tuple[int, ...], chunk: tuple[int, ...]) -> None:
    """Make an array's documents describe what `_put_chunk` writes."""
    if ".zarray" in documents:
        documents[".zarray"].update(
            shape=list(map(int, shape)),
            chunks=list(chunk),
            order="C",
            filters=None,
            compressor={"id": "zstd", "level": ZSTD_LEVEL},
            dimension_separator=".",
        )
    else:
        documents["zarr.json"].update(
            shape=list(map(int, shape)),
            chunk_grid={"name": "regular", "configuration": {"chunk_shape": list(chunk)}},
            chunk_key_encoding=FLAT_KEYS,
            codecs=[
                {"name": "bytes", "configuration": {"endian": sys.byteorder}},
                {"name": "zstd", "configuration": {"level": ZSTD_LEVEL, "checksum": False}},
            ],
        )
