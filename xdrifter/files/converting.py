"""Write any input as a contiguous ragged Zarr store, sorting it through scratch files."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal
lazy import fcntl

import dask.array as da
import numpy as np
lazy import zarr

from xdrifter.common import Array, IntArray, check_type
from xdrifter.files.catalogue import ROW, Catalogue, Columns, fix_order
from xdrifter.files.opening import batches, check_options, naming, try_call
from xdrifter.files.readings import one_refusal
from xdrifter.files.source import find_sources
from xdrifter.locations import check_zarr_stack, shown
from xdrifter.threads import in_turn
from xdrifter.tracks.columns import fixes_per_task

_FIXES_PER_CHUNK = 2**19
_LOCK, _WORK = "xdrifter-lock", "work"


def convert(
    sources: Any,
    store: str | os.PathLike[str],
    *,
    id: str | Literal[False] | None = None,
    time: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    depth: str | None = None,
    id_pattern: str | None = None,
    rename: Mapping[str, str] | None = None,
    **reader_options: Any,
) -> None:
    """Write trajectories to a new Zarr store, as a CF contiguous ragged array.

    Memory use depends on the number of trajectories and on the longest one, not on the number of
    fixes or their order. Scratch files of about the data's uncompressed size are kept beside the
    store, which appears only when it is complete. If the process is killed, the next conversion
    to the same path removes them.

    Parameters
    ----------
    sources
        Anything that `xdrifter.open_dataset` takes.
    store : str or path
        A local path that does not exist yet.
    id, time, lon, lat, depth, id_pattern : str, optional
        The roles of the variables, as for `xdrifter.open_dataset`.
    rename : dict, optional
        New names for the input's variables or columns.
    **reader_options
        As for `xdrifter.open_dataset`, including ``group`` and ``storage_options``.

    Raises
    ------
    FileExistsError
        If `store` exists.
    """
    check_zarr_stack()
    check_type("store", store, str | os.PathLike, "'drifters.zarr'")
    check_options(rename, reader_options)
    named = {"id": id, "time": time, "lon": lon, "lat": lat, "depth": depth}
    rename = naming(sources, named | {"id_pattern": id_pattern, "rename": rename} | reader_options)
    target = _new_path(store)
    found = find_sources(sources, reader_options.pop("storage_options", None))
    options = {name: value for name, value in reader_options.items() if value is not None}
    catalogue = Catalogue(several_files=len(found) > 1)
    with scratch_folder(target) as scratch, one_refusal(rename.call, try_call):
        pieces = _spill(catalogue.read(batches(found, rename, **options)), scratch)
        buckets = _distribute(pieces, catalogue, scratch)
        _write(buckets, catalogue, scratch / "store")
        (scratch / "store").rename(_new_path(target))


def _new_path(store: str | os.PathLike[str]) -> Path:
    if "://" in os.fspath(store):
        raise ValueError(
            f"Cannot convert to the URL {shown(store)}. Convert to a local path, "
            "then upload the store."
        )
    path = Path(store).expanduser()
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists already. Choose another path, or remove it first.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist. Create it first.")
    return path


def _spill(pieces: Iterable[Columns], scratch: Path) -> list[tuple[Path, list[str]]]:
    """Put each piece aside until every trajectory's size is known."""
    spilled = []
    for number, piece in enumerate(pieces):
        path = scratch / f"piece-{number}"
        with path.open("wb") as file:
            for values in piece.values():
                np.save(file, values)
        spilled.append((path, list(piece)))
    return spilled


def _distribute(
    pieces: list[tuple[Path, list[str]]], catalogue: Catalogue, scratch: Path
) -> list[Path]:
    """Append each fix to the file for its run of whole trajectories."""
    starts: IntArray = np.cumsum(catalogue.sizes) - catalogue.sizes
    bucket_of_row = starts // fixes_per_task(int(catalogue.sizes.sum()))
    paths = {}
    for path, names in pieces:
        with path.open("rb") as file:
            columns = catalogue.uniform({name: np.load(file) for name in names})
        path.unlink()
        records = np.rec.fromarrays(list(columns.values()), list(catalogue.dtypes.items()))
        buckets = bucket_of_row[columns[ROW]]
        order = np.argsort(buckets, kind="stable")
        sizes = np.bincount(buckets)
        ends = np.cumsum(sizes)
        for number in np.flatnonzero(sizes).tolist():
            members = order[ends[number] - sizes[number] : ends[number]]
            paths[number] = scratch / f"bucket-{number}"
            with paths[number].open("ab") as file:
                records.take(members).tofile(file)
    return [paths[number] for number in sorted(paths)]


def _write(buckets: list[Path], catalogue: Catalogue, store: Path) -> None:
    dtypes = {name: dtype for name, dtype in catalogue.dtypes.items() if name != ROW}
    n_fixes = int(catalogue.sizes.sum())
    empty = {
        name: da.empty(n_fixes, dtype=d, chunks=_FIXES_PER_CHUNK) for name, d in dtypes.items()
    }
    catalogue.dataset(empty).to_zarr(store, zarr_format=2, consolidated=True, compute=False)
    arrays = {name: zarr.open_array(str(store / name), mode="r+") for name in dtypes}

    def in_order(bucket: Path) -> Array:
        records = np.fromfile(bucket, list(catalogue.dtypes.items()))
        bucket.unlink()
        return records.take(fix_order(records[ROW], records["time"] if "time" in dtypes else None))

    start = 0
    for records in in_turn(in_order, buckets, ahead=1):
        for name, array in arrays.items():
            array[start : start + len(records)] = records[name]
        start += len(records)


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a new folder beside `target`, under a lock that dies with the process."""
    prefix = f".{target.name}-"
    for lock in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            _lock(file)
            _remove(lock.parent)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    try:
        with (folder / "claim").open("wb") as claim:
            # It gets its name only once it is held. Where locks do not work, it never does.
            with suppress(OSError):
                _lock(claim)
                (folder / "claim").rename(folder / _LOCK)
            (folder / _WORK).mkdir()
            yield folder / _WORK
    finally:
        _remove(folder)


def _lock(file: BinaryIO) -> None:
    if sys.platform == "win32":
        raise OSError("This system has no flock.")
    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(folder: Path) -> None:
    # The lock goes last, so that a removal that is cut short is taken up again.
    for path in (folder / _WORK, folder):
        shutil.rmtree(path, ignore_errors=True)
