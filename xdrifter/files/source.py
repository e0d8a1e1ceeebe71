"""Turn what the user names into a list of sources, each with its format."""

import glob
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import unquote

import pandas as pd
lazy from fsspec import url_to_fs

from xdrifter.common import check_type
from xdrifter.locations import StorageOptions, address, path_end, shown, without_credentials
from xdrifter.tracks.conventions import FOLDER_PATTERNS
from xdrifter.tracks.refusal import reworded
lazy from xdrifter.files.tables import looks_like_aoml

Format = Literal["zarr", "netcdf", "parquet", "aoml", "csv", "dataframe"]

_HEAD_BYTES = 4096
_ZARR_KEYS = (".zmetadata", "zarr.json", ".zgroup")
_SIGNATURES: dict[Format, tuple[bytes, ...]] = {
    "netcdf": (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"),
    "parquet": (b"PAR1",),
}
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys([".nc", ".nc4", ".nccf", ".netcdf", ".cdf"], "netcdf"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}
_PACKED_TEXT = (".gz", ".bz2", ".xz", ".zip", ".zst")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_AS_TABLE = "Save the fixes as CSV, with the columns id, time, lon and lat."
# How files that have no reader begin, and what to say of them.
_UNREAD = {
    rb"(?i)\s*<(!doctype|html)": "it holds a web page, not data. Download it again.",
    rb"(?s)\s*<\?xml.*<(gpx|kml)": f"it is GPX or KML, which is not read. {_AS_TABLE}",
    rb"(?i)\s*<\?xml": "it holds a web page, not data. Download it again.",
    rb'\s*(\[\s*)?\{\s*"': f"it is JSON or GeoJSON, which is not read. {_AS_TABLE}",
    rb"MATLAB \d": f"it is a MATLAB file, which is not read. {_AS_TABLE}",
    rb"(?s)[\s\d]+\n.*\n *\d+ +(FORWARD|BACKWARD) +[A-Z]+": (
        f"it is a HYSPLIT trajectory dump, which is not read. {_AS_TABLE}"
    ),
}


@dataclass
class Source:
    """One path, URL, Zarr store object or DataFrame."""

    location: Any = field(repr=False)
    storage_options: StorageOptions = field(default=None, repr=False)
    _zipped_root: str | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        """What messages call the source."""
        if isinstance(self.location, str):
            return shown(self.location)
        return f"the {type(self.location).__name__}"

    @property
    def path(self) -> PurePosixPath:
        """The name as a path, which keeps the file's own even if messages show only a scheme."""
        return PurePosixPath(path_end(self.location) if self.remote else self.name)

    @property
    def remote(self) -> bool:
        return isinstance(self.location, str) and "://" in self.location

    @cached_property
    def format(self) -> Format:
        if isinstance(self.location, pd.DataFrame):
            return "dataframe"
        if not isinstance(self.location, str):
            return "zarr"
        with self.named_in_errors():
            return self._remote_format() if self.remote else self._local_format()

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Make every failure name the source, and none show its credentials."""
        try:
            yield
        except ImportError, MemoryError, Warning:
            raise
        except Exception as error:  # Each file system and codec has its own exceptions.
            cause = without_credentials(error, [self.location]) or type(error).__name__
            if isinstance(error, FileNotFoundError) and cause.rstrip("/").endswith(self.name):
                cause = f"{self.name} does not exist or cannot be reached."
            kinds = (FileNotFoundError, PermissionError, TypeError)
            kind = next((kind for kind in kinds if isinstance(error, kind)), None)
            message = cause if self.name in cause else f"Cannot read {self.name}: {cause}"
            raise kind(message) if kind else reworded(error, message, self) from None

    @contextmanager
    def clean_warnings(self) -> Iterator[None]:
        """Take the credentials out of warnings, in which zarr quotes the URL."""
        if not self._has_secrets:
            yield
            return
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                yield
        finally:
            for each in caught:
                message = without_credentials(each.message, [self.location])
                warnings.warn_explicit(message, each.category, each.filename, each.lineno)

    def clean_attributes(self, attrs: dict[Any, Any]) -> dict[Any, Any]:
        """Take credentials out of attributes that quote the request, as ERDDAP's history does."""
        file = self.path.name
        return attrs | {
            key: without_credentials(text, [self.location])
            for key, text in attrs.items()
            if self._has_secrets and isinstance(text, str) and file in unquote(text)
        }

    @contextmanager
    def stream(self) -> Iterator[Any]:
        """Open a remote file to be read once from its start."""
        files, path = self.file_system()
        # A server that makes its answer on demand, as ERDDAP does, cannot serve ranges.
        options = {"block_size": 0} if "http" in files.protocol else {}
        with files.open(path, "rb", **options) as file:
            yield file

    def file_system(self) -> tuple[Any, str]:
        files, path = url_to_fs(self.location, **self.storage_options or {})
        return files, path

    def unzipped(self) -> Source:
        """Return the Zarr store inside, if this is a zip file of one, and otherwise itself."""
        if self._zipped_root is None:
            return self
        url = self.location if self.remote else f"file://{Path(self.location).absolute()}"
        options = self.storage_options if self.remote else None
        if options and "::" not in url:  # In a chain, options go by protocol.
            options = {url.partition("://")[0]: options}
        return Source(f"zip://{self._zipped_root}::{url}", options)

    def _find_zipped_root(self) -> str | None:
        files, path = self.file_system()
        try:
            with files.open(path, "rb") as file, zipfile.ZipFile(file) as archive:
                keys = [name.rpartition("/") for name in archive.namelist()]
        except (zipfile.BadZipFile, ValueError) as error:
            if not self.name.lower().endswith(".zarr.zip"):
                return None  # Zipped text is fetched whole, and its reader reports damage.
            raise ValueError(
                f"it is damaged, or its server cannot send parts of it ({error}). Download it."
            ) from None
        groups = {folder for folder, _, key in keys if key in _ZARR_KEYS}
        roots = sorted(groups - {g for g in groups if g and g.rpartition("/")[0] in groups})
        if len(roots) > 1:
            raise ValueError(
                f"it holds {len(roots)} Zarr stores. Name one, as in "
                f"'zip://{roots[0]}::{self.name}'."
            )
        return roots[0] if roots else None

    @property
    def _has_secrets(self) -> bool:
        return self.remote and self.name != self.location

    @property
    def _suffix(self) -> str:
        return self.path.suffix.lower()

    def _local_format(self) -> Format:
        path = Path(self.location)
        if not path.exists():
            raise FileNotFoundError(f"{self.name} does not exist.")
        if not path.is_dir():
            with path.open("rb") as file:
                return self._format_of(file.read(_HEAD_BYTES))
        if any((path / key).exists() for key in _ZARR_KEYS):
            return "zarr"
        raise ValueError(
            "it is a folder but not a Zarr store. To open the files in it, use a pattern such as "
            f"{str(Path(path.name, '*.nc'))!r}."
        )

    def _remote_format(self) -> Format:
        if self._suffix == ".zarr":
            return "zarr"
        if self._suffix in _SUFFIXES:
            return _SUFFIXES[self._suffix]
        if self._suffix.startswith((".csv", ".tsv")):
            return "csv"
        files, path = self.file_system()
        if "?" not in path and any(files.exists(f"{path.rstrip('/')}/{k}") for k in _ZARR_KEYS):
            return "zarr"
        with self.stream() as file:
            return self._format_of(file.read(_HEAD_BYTES))

    def _format_of(self, head: bytes) -> Format:
        if not head:
            raise ValueError("the file is empty. Download or write it again.")
        for format, signatures in _SIGNATURES.items():
            if head.startswith(signatures):
                return format
        if head.startswith(b"PK\x03\x04"):
            self._zipped_root = self._find_zipped_root()
            if self._zipped_root is not None:
                return "zarr"
        for beginning, cause in _UNREAD.items():
            if re.match(beginning, head):
                raise ValueError(cause)
        if self._suffix in _SUFFIXES:
            raise ValueError(f"its content is not that of a {self._suffix} file. Check its type.")
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
            if head.startswith(_SIGNATURES["netcdf"]):
                raise ValueError("it is a compressed netCDF file. Unpack it first, with gunzip.")
        elif b"\0" in head and not (
            self._suffix in (*_PACKED_TEXT, ".csv", ".tsv", ".txt")
            or head.startswith(_BYTE_ORDER_MARKS)
        ):
            raise ValueError("it is not Zarr, netCDF, Parquet or text. Save it as one of these.")
        return "aoml" if looks_like_aoml(self.path.name, head) else "csv"


def find_sources(given: Any, storage_options: StorageOptions) -> list[Source]:
    """Expand lists and patterns. A file that is named twice is read once."""
    check_type("storage_options", storage_options, Mapping | None, "{'anon': True}")
    items = list(given) if isinstance(given, list | tuple | Iterator) else [given]
    if not items:
        raise ValueError("The list of files is empty.")
    locations = [location for item in items for location in _expand(item, storage_options)]
    unique = {item if isinstance(item, str) else id(item): item for item in locations}
    return [Source(location, storage_options) for location in unique.values()]


def short_names(sources: list[Source]) -> list[str]:
    """Return each file's name without its suffix, or with its folder where two are alike."""
    stems = [source.path.stem for source in sources]
    if len(set(stems)) == len(stems):
        return stems
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        return [f"{stem}-{number}" for number, stem in enumerate(stems)]
    folders = [f"{folder}/" for folder in PurePosixPath(names[0]).parents]
    shared = next((f for f in folders if all(name.startswith(f) for name in names)), "")
    return [name.removeprefix(shared) for name in names]


def _expand(item: Any, storage_options: StorageOptions) -> list[Any]:
    if not isinstance(item, str | os.PathLike):
        is_store = isinstance(item, Mapping) or type(item).__module__.startswith("zarr")
        is_store |= hasattr(item, "supports_listing")
        if isinstance(item, pd.DataFrame) or (is_store and not hasattr(item, "data_vars")):
            return [item]
        raise TypeError(
            f"Cannot open a {type(item).__name__}. Give a path, a pattern, a URL, a Zarr store, "
            "a pandas DataFrame, or a list of these."
        )
    source = Source(os.fspath(item), storage_options)
    if source.remote:
        if "*" not in address(source.location):
            return [source.location]
        with source.named_in_errors():
            files, pattern = source.file_system()
            found = [files.unstrip_protocol(path) for path in files.glob(pattern)]
    else:
        path = Path(item).expanduser()
        if path.is_dir() and not any((path / key).exists() for key in _ZARR_KEYS):
            inside = (sorted(map(str, path.glob(pattern))) for pattern in FOLDER_PATTERNS)
            return next(filter(None, inside), [str(path)])
        if path.exists() or not glob.has_magic(str(path)):
            return [str(path)]
        found = glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not found:
        raise FileNotFoundError(f"No file matches {source.name}.")
    return sorted(found)
