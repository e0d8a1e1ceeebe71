"""Check where an output will go before the long work, so that it costs the user no data."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import xarray as xr
lazy import fsspec

from xdrifter.common import check_type, one_of
from xdrifter.locations import address, shown


def checked_page(label: str, path: Any, sources: Iterable[str], overwrite: bool) -> Path:
    """Return where a Python call may write an HTML page."""
    check_type("path", path, str | os.PathLike, '"page.html"')
    one_of("overwrite", overwrite, True, False)
    name = os.path.expanduser(path)  # noqa: PTH111 (A Path would spoil a URL's slashes.)
    check_file(label, name, sources, (".html", ".htm"), None if overwrite else "overwrite=True")
    return Path(name)


def files_behind(dataset: xr.Dataset) -> list[str]:
    """Return the local files and stores that a Dataset was read from."""
    encodings = [dataset.encoding, *(each.encoding for each in dataset.variables.values())]
    sources = {str(each["source"]) for each in encodings if "source" in each}
    return [source for source in sources if "://" not in source]


def check_file(
    label: str, name: str, sources: Iterable[str], suffixes: Sequence[str], permission: str | None
) -> None:
    """Refuse a file of the wrong kind, or one that exists while a `permission` is lacking."""
    check_local(label, name, sources)
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{label} {path} must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise IsADirectoryError(f"{label} {path} is a folder. Name a file.")
    if path.exists() and permission:
        raise FileExistsError(f"{path} exists. Add {permission} to replace it.")


def check_local(label: str, name: str, sources: Iterable[str]) -> None:
    """Refuse a URL, a missing folder, and the place of an input."""
    if "://" in name:
        raise ValueError(f"{label} {shown(name)} is a URL, but this output is a local file.")
    if not (folder := Path(name).parent).is_dir():
        raise FileNotFoundError(
            f"{label} {name}: the folder {folder} does not exist. Make it first."
        )
    check_spares(label, name, sources)


def check_spares(label: str, name: str, sources: Iterable[str]) -> None:
    """Refuse the place of an input."""
    if any(is_within(name, source) for source in sources):
        raise ValueError(
            f"{label} {shown(name)} is one of the inputs, or lies inside one. Choose another name."
        )


def is_same(output: str, source: str) -> bool:
    """Say whether `output` is `source`, or one of the matches of that pattern."""
    target, pattern = _place(output), _place(source)
    if isinstance(target, Path) and isinstance(pattern, Path):
        return target.exists() and any(map(target.samefile, _matches(pattern)))
    return target == pattern or fnmatchcase(str(target), str(pattern))


def is_within(output: str, source: str) -> bool:
    """Say whether the local `output` is a file of `source`, or would lie in a store of it."""
    pattern, target = _place(source), Path(output).expanduser()
    if not isinstance(pattern, Path):
        return False
    # A link may lead into the store, or out of it.
    around = {target, *target.resolve().parents, *Path(os.path.abspath(target)).parents}  # noqa: PTH100
    return any(
        path.samefile(match) for match in _matches(pattern) for path in around if path.exists()
    )


def _place(location: str) -> Path | str:
    """Return the local path or, in one spelling, the URL where the bytes of a location lie."""
    if os.path.lexists(location):
        return Path(location)
    link = re.split(r"::(?![\da-f:]*\])", location)[-1]  # The last of a chain, sparing IPv6 hosts.
    protocol, remote, _ = link.partition("://")
    if not remote or protocol in ("file", "local"):
        return Path(fsspec.url_to_fs(link)[1])
    kind = fsspec.get_filesystem_class(protocol)  # One class may have several, as s3 and s3a.
    return f"{kind.__name__}:{posixpath.normpath(address(link).partition('://')[2].lstrip('/'))}"


def _matches(pattern: Path) -> list[Path]:
    if pattern.exists():
        return [pattern]
    found = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    return [path for path in found if path.exists()]
