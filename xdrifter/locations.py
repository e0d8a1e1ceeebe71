"""Paths and URLs as they may be shown or stored."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple
from urllib.parse import unquote

from packaging.version import Version

_SCHEME = r"(?:\w://|https?:/(?!/))"  # pathlib drops one of the slashes.
_CHAIN = r"(::(?=[\w:+]+://))"


type StorageOptions = dict[str, Any] | None


class _Url(NamedTuple):
    """The parts of one URL. `login` and `query` may hold credentials."""

    scheme: str
    login: str
    place: str
    query: str

    @property
    def possible_login(self) -> str:
        """What precedes an "@" in the path of a server, since a login may hold a "/" too."""
        on_server = re.search(r"(https?|ftps?|ssh|smb|davs?|hdfs):/+$", self.scheme, re.IGNORECASE)
        return self.place.rpartition("@")[0] if on_server else ""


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
    return "".join(
        link.scheme + ("..." if link.possible_login else link.place) for link in _links(location)
    )


def address(location: str) -> str:
    """Return what tells one place from another. Unlike `shown`, it may hold part of a login."""
    return "".join(link.scheme + link.place for link in _links(location))


def path_end(location: str) -> str:
    """Return what `shown` does, but of an ambiguous URL the part that cannot be a login."""
    links = _links(location)
    return links[-1].place.rpartition("@")[2] if links[-1].possible_login else shown(location)


def _links(location: str | os.PathLike[str]) -> list[_Url]:
    return [_parse(link) for link in re.split(_CHAIN, os.fspath(location))]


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
        for link in _links(url):
            cleaned = _without_echoes(cleaned, link)
    return cleaned


def _shown_match(match: re.Match[str]) -> str:
    return shown(match[0])


def _without_echoes(text: str, url: _Url) -> str:
    """Remove a URL's secrets word by word, since libraries quote them cut up and encoded."""
    if url.possible_login:
        url = url._replace(login=f"{url.login}{url.possible_login}@", place="")
    for part in (url.login, url.query):
        text = text.replace(part, "") if len(part) > 1 else text
    values = " ".join(re.findall(r"(?:=|^[?#;](?!.*[=,]))([^&]*)", url.query))
    words = re.findall(r"\w{2,}", f"{url.login} {unquote(url.login)}")
    words += re.findall(r"\w{5,}", f"{values} {unquote(values)}")  # Shorter ones are settings.
    for word in sorted(set(words) - set(re.findall(r"\w+", url.place)), key=len, reverse=True):
        pattern = rf"(\b|(?<=%\w\w)|(?<=%25\w\w)){word}\b"
        text = re.sub(pattern, "...", text, flags=re.IGNORECASE)
    return text


@cache
def version(package: str) -> str:
    """Return an installed package's version, which takes a millisecond to look up."""
    return metadata.version(package)


def check_zarr_stack() -> None:
    """Name the fix for a pair of releases that installers allow but that cannot work together."""
    xarray, zarr = version("xarray"), version("zarr")
    if Version(zarr).major < 3 and Version(xarray).release >= (2026, 9):
        raise ImportError(
            f"xarray {xarray} cannot use zarr {zarr}. Run pip install 'zarr>=3' or, if clouddrift "
            "holds zarr back, pip install 'xarray<2026.9'."
        )
