"""Paths and URLs as they may be shown or stored."""

import re
from importlib.metadata import version
from typing import Any

from packaging.version import Version

# An "@" may be part of a path, and a "/" part of a password. What precedes the first "/" decides.
USER_INFO = (
    r"(?<=://)(?=[^\s?/]*@"  # It holds the "@",
    r"|(?!\[|[^\s?/]*::\w+://)[^\s?/]*:(?!\d+/))"  # or a ":" of no IPv6 host, chained URL or port.
    r"[^\s?]*@"
)


def without_credentials(text: Any) -> str:
    """Remove user names, passwords and query strings from every URL in a text."""
    text = re.sub(USER_INFO, "", str(text))
    return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


def check_zarr_stack() -> None:
    """Name the fix for a pair of releases that installers allow but that cannot work together."""
    xarray, zarr = version("xarray"), version("zarr")
    if Version(zarr).major < 3 and Version(xarray).release >= (2026, 9):
        raise ImportError(
            f"xarray {xarray} cannot use zarr {zarr}. Run pip install 'zarr>=3' or, if clouddrift "
            "holds zarr back, pip install 'xarray<2026.9'."
        )
