"""Paths and URLs as they may be shown or stored."""

import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import unquote

from packaging.version import Version

_SCHEME = r"(?:\w://|https?:/(?!/))"  # pathlib drops one of the slashes.
_CHAIN = r"(::(?=[\w:+]+://))"


class _Url(NamedTuple):
    """The parts of one URL. `login` and `query` may hold credentials."""

    scheme: str
    login: str
    place: str
    query: str


def _parse(url: str) -> _Url:
    """Split a URL as its writer meant it. urlsplit takes a password with a "/" for a path."""
    if not (start := re.search(_SCHEME, url)):
        return _Url("", "", url, "")
    scheme, rest, login = url[: start.end()], url[start.end() :], ""
    host = rest.partition("/")[0]
    port = "" if re.search(r"\b(s3a?|gc?s|az|abfss?)://", scheme) else r"(:\d+)?"
    if not re.fullmatch(rf"(\[[^@]*\]|[^:@]*){port}", host):
        login, at, rest = rest.rpartition("@")
        login += at
        if re.search(r"@.*[?#;&]|[?#;].*=", unquote(login)):  # That "@" may lie in a query.
            return _Url(scheme, login + rest, "...", "")
    # Away from the web, "#" and ";" may be part of a file's name.
    marks = r"\?|%3F|([#;&]|%23|%3B).*(=|%3D)" + "|[#;]" * ("http" in scheme.lower())
    query = re.search(marks, rest, re.IGNORECASE)
    end = query.start() if query else len(rest)
    return _Url(scheme, login, rest[:end], rest[end:])


def shown(location: str | os.PathLike[str]) -> str:
    """Return a path as it is, and of a URL only the scheme, host and path of each link."""
    links = map(_parse, re.split(_CHAIN, os.fspath(location)))
    return "".join(link.scheme + link.place for link in links)


def without_credentials(text: object, locations: Iterable[object] | None = None) -> str:
    """Clean text that others wrote, such as a library's error about one of `locations`.

    Without `locations`, nothing tells where a URL ends, so the rest of its line may go too.
    """
    cleaned = str(text)
    if locations is None:
        cleaned = re.sub(rf"{_SCHEME}.*?(?=\s\S*://|$)", _shown_match, cleaned, flags=re.MULTILINE)
        return re.sub(r"(?<![^\s'\"])(?!\S*://)[^\s'\":]+:\S+@|\?\S+=.*", "", cleaned)
    urls = [os.fspath(each) for each in locations if isinstance(each, str | os.PathLike)]
    urls = [url for url in urls if shown(url) != url]
    for url in sorted(urls, key=len, reverse=True):
        cleaned = cleaned.replace(url, shown(url))
    cleaned = re.sub(rf"{_SCHEME}\S*", _shown_match, cleaned)
    for url in urls:
        for link in map(_parse, re.split(_CHAIN, url)):
            cleaned = _without_echoes(cleaned, link)
    return cleaned


def _shown_match(match: re.Match[str]) -> str:
    return shown(match[0])


def _without_echoes(text: str, url: _Url) -> str:
    """Remove a URL's secrets word by word, since libraries quote them cut up and encoded."""
    for part in (url.login, url.query):
        text = text.replace(part, "") if len(part) > 1 else text
    values = " ".join(re.findall(r"(?:=|^[?#;](?!.*[=,]))([^&]*)", url.query))
    words = re.findall(r"\w{2,}", f"{url.login} {unquote(url.login)}")
    words += re.findall(r"\w{5,}", f"{values} {unquote(values)}")  # Shorter ones are settings.
    for word in sorted(set(words) - set(re.findall(r"\w+", url.place)), key=len, reverse=True):
        pattern = rf"(\b|(?<=%\w\w)|(?<=%25\w\w)){word}\b"
        text = re.sub(pattern, "...", text, flags=re.IGNORECASE)
    return text


def check_zarr_stack() -> None:
    """Name the fix for a pair of releases that installers allow but that cannot work together."""
    xarray, zarr = version("xarray"), version("zarr")
    if Version(zarr).major < 3 and Version(xarray).release >= (2026, 9):
        raise ImportError(
            f"xarray {xarray} cannot use zarr {zarr}. Run pip install 'zarr>=3' or, if clouddrift "
            "holds zarr back, pip install 'xarray<2026.9'."
        )
