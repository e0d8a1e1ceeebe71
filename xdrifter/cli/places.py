"""Compare what places are, however they are spelled."""

import glob
import os
import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path

from xdrifter.locations import address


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
    import fsspec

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
